import json

import world
from agents import (
    Agent,
    AgentHooks,
    GuardrailFunctionOutput,
    RunContextWrapper,
    Runner,
    ToolGuardrailFunctionOutput,
    function_tool,
    handoff,
    input_guardrail,
    output_guardrail,
    tool_input_guardrail,
)
from world import Desk, Receipt, act


class Watcher(AgentHooks):
    async def on_start(self, context, agent):
        act("start", context.context)

    async def on_llm_start(self, context, agent, system_prompt, input_items):
        act("before_model", context.context, context.usage.requests)

    async def on_tool_start(self, context, agent, tool):
        act("before_tool", context.context, tool.name)

    async def on_tool_end(self, context, agent, tool, result):
        act("after_tool", context.context, getattr(result, "lines", result))


def instructions(context, agent):
    return f"{act('instructions', context.context)} {world.view(context.context)}"


@input_guardrail(run_in_parallel=False)
async def screen(context, agent, given):
    verdict = await Runner.run(doorman, "Screen this.")
    return GuardrailFunctionOutput(act("guardrail", context.context, verdict.final_output), False)


@output_guardrail
def review(context, agent, output):
    return GuardrailFunctionOutput(act("output", context.context), False)


@tool_input_guardrail
def vet(data):
    if (number := act("validator", data.context.context)) % 5:
        return ToolGuardrailFunctionOutput.allow()
    return ToolGuardrailFunctionOutput.reject_content(f"Not {number}.")


async def rule(context, arguments, call_id):
    return act("rule", context.context) % 2 == 0


@function_tool(needs_approval=rule, tool_input_guardrails=[vet])
async def buy(context: RunContextWrapper[Desk], item: int):
    return Receipt(f"bought {act('buy', context.context, item)}")


@function_tool(needs_approval=True)
def pay(context: RunContextWrapper[Desk], item: int) -> str:
    return f"paid {act('pay', context.context, item)}"


@function_tool(is_enabled=lambda context, agent: act("prepare", context.context) >= 0)
def look(context: RunContextWrapper[Desk], item: int) -> str:
    return f"saw {act('look', context.context, item)}"


def hand_over(context):
    clerk.model_settings.temperature = act("handoff", context.context) / 1000


doorman = Agent("doorman", model=world.MODEL)
COMMON = {"model": world.MODEL, "instructions": instructions, "output_guardrails": [review]}
clerk = Agent("clerk", tools=[buy, pay, look], hooks=Watcher(), **COMMON)
agent = Agent[Desk](
    "desk",
    tools=[buy, pay, look],
    hooks=Watcher(),
    input_guardrails=[screen],
    handoffs=[handoff(clerk, tool_name_override="delegate", on_handoff=hand_over)],
    **COMMON,
)

if __name__ == "__main__":
    result, answers = Runner.run_sync(agent, "Go", context=Desk()), world.answers()
    while result.interruptions:
        state = result.to_state()
        if next(answers):
            state.approve(result.interruptions[0])
        else:
            state.reject(result.interruptions[0])
        result = Runner.run_sync(agent, state)
    print(json.dumps(result.final_output))
