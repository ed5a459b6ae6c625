"""OpenAI agents with hooks of each shape. Each notes that it ran."""

import asyncio
import functools

from agents import (
    Agent,
    GuardrailFunctionOutput,
    Handoff,
    RunContextWrapper,
    Runner,
    ToolGuardrailFunctionOutput,
    ToolsToFinalOutputResult,
    function_tool,
    handoff,
    input_guardrail,
    tool_output_guardrail,
)
from traced import ran


class Brief:
    def __init__(self, plan):
        self.plan = plan

    async def __call__(self, context, agent):
        return ran("instructions", f"{len(agent.tools)} tools. do: {self.plan}")


async def over(limit, context, arguments, call_id):
    await asyncio.sleep(0.1 / arguments["amount"])
    return ran("rule", arguments["amount"] > limit)


@tool_output_guardrail
def redact(data):
    return ran("redact", ToolGuardrailFunctionOutput.reject_content(f"<{data.output}>"))


@function_tool(needs_approval=functools.partial(over, 5), tool_output_guardrails=[redact])
def pay(amount: int) -> str:
    return ran("pay", f"paid {amount}")


@function_tool
def look() -> str:
    return ran("look", "seen")


@input_guardrail
async def screen(context, agent, given):
    verdict = await Runner.run(doorman, given)
    return ran("screen", GuardrailFunctionOutput(verdict.final_output, False))


def forget(data):
    return ran("filter", data.clone(pre_handoff_items=(), new_items=(), input_history="Hello"))


async def route(context: RunContextWrapper, arguments: str):
    cashier.tools.append(look)
    return ran("route", cashier)


def go_on(context, results):
    return ran("behaviour", ToolsToFinalOutputResult(False))


async def extract(result):
    return ran("extract", result.final_output.upper())


doorman = Agent("doorman", model="m", instructions="do: look()", tools=[look])
helper = Agent("helper", model="m", instructions=Brief("look()"), tools=[look])
ask = helper.as_tool("ask", "Ask.", custom_output_extractor=extract)
cashier = Agent("cashier", model="m", instructions=Brief("0; look(); pay(amount=8)"), tools=[pay])
to_cashier = Handoff("to_cashier", "Hand over.", {}, route, "cashier")
clerk = Agent("clerk", model="m", instructions=Brief("to_cashier()"), handoffs=[to_cashier])
agent = Agent(
    "desk",
    model="m",
    instructions=Brief("(pay(amount=1), pay(amount=9)); ask(input='Hm'); transfer_to_clerk()"),
    tools=[pay, ask],
    handoffs=[handoff(clerk, input_filter=forget, is_enabled=lambda *_: ran("enabled", True))],
    input_guardrails=[screen],
    tool_use_behavior=go_on,
)

if __name__ == "__main__":
    result = Runner.run_sync(agent, "go")
    while result.interruptions:
        state = result.to_state()
        state.approve(result.interruptions[0])
        result = Runner.run_sync(agent, state)
    print(result.final_output)
