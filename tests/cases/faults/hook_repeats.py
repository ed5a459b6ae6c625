"""An agent's hook writes, and each later command runs it again to catch up.

The plain program leaves one `billed` line in ledger.txt.
"""

from agents import (
    Agent,
    GuardrailFunctionOutput,
    OpenAIChatCompletionsModel,
    Runner,
    function_tool,
    input_guardrail,
)
from openai import AsyncOpenAI


@input_guardrail(run_in_parallel=False)
def bill(context, agent, text):
    with open("ledger.txt", "a") as ledger:
        ledger.write("billed\n")
    return GuardrailFunctionOutput(None, False)


@function_tool(needs_approval=True)
def refund(amount: int) -> str:
    """Refunds an amount."""
    return "refunded"


model = OpenAIChatCompletionsModel("mock-model", AsyncOpenAI())
agent = Agent("desk", model=model, tools=[refund], input_guardrails=[bill])

if __name__ == "__main__":
    state = (paused := Runner.run_sync(agent, "hi")).to_state()
    state.approve(paused.interruptions[0])
    print(Runner.run_sync(agent, state).final_output)
