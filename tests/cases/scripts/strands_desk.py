"""Strands: the framework itself asks, on a thread of its own."""

from strands import Agent, tool
from strands.models.openai import OpenAIModel
from strands.vended_interventions.hitl import HumanInTheLoop


@tool
def refund(order: str, cents: int) -> str:
    """Refunds an order."""
    with open("ledger.txt", "a") as ledger:
        ledger.write(f"{order} {cents}\n")
    return f"refunded {order}"


agent = Agent(
    model=OpenAIModel(model_id="mock-model"),
    system_prompt="You handle refunds.",
    tools=[refund],
    interventions=[HumanInTheLoop(ask="stdio")],
)

if __name__ == "__main__":
    for order in ("A1", "B2"):
        agent(f"Refund order {order}")
        print()
