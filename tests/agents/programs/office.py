"""OpenAI agents with a handoff, a guardrail, sub-agents and a custom tool."""

import logging

from agents import (
    Agent,
    CustomTool,
    GuardrailFunctionOutput,
    RunContextWrapper,
    Runner,
    function_tool,
    handoff,
    input_guardrail,
)

MODEL = "mock-model"
_trace = logging.Logger("trace")  # A log is no write.
_trace.addHandler(logging.FileHandler("trace"))


def ran(name: str) -> None:
    _trace.info(name)


class Office:
    def __init__(self, visitor: str) -> None:
        self.visitor, self.handoffs = visitor, 0


@function_tool(needs_approval=True)
def pay(context: RunContextWrapper[Office], amount: int) -> str:
    ran("pay")
    return f"{amount} to {context.context.visitor} after {context.context.handoffs} handoff"


@function_tool
def jam() -> str:
    ran("jam")
    raise OSError("paper jam")


@function_tool
async def file_and_ask(context: RunContextWrapper[Office], question: str) -> str:
    with open("files", "a") as files:
        files.write(f"{question}\n")
    return str((await Runner.run(cashier, question, context=context.context)).final_output)


def stamp(_context, text: str) -> str:
    ran("stamp")
    return f"stamped {text}"


def count_handoff(context) -> None:
    ran("handoff")
    context.context.handoffs += 1


@input_guardrail
async def is_polite(_context, _agent, given):
    verdict = (await Runner.run(doorman, given)).final_output
    return GuardrailFunctionOutput(verdict, tripwire_triggered=verdict == "rude")


doorman = Agent(name="doorman", model=MODEL)
cashier = Agent(name="cashier", model=MODEL, tools=[pay])
billing = Agent(name="billing", model=MODEL, tools=[cashier.as_tool("ask_cashier", "Ask.")])
reception = Agent(
    name="reception",
    model=MODEL,
    tools=[jam, file_and_ask, CustomTool("stamp", "Stamp.", stamp)],
    handoffs=[handoff(billing, on_handoff=count_handoff)],
    input_guardrails=[is_polite],
)
