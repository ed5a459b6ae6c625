"""CrewAI: a hook asks before each tool call, and the crew keeps a database of its own."""

from crewai import LLM, Agent, Crew, Task
from crewai.hooks import before_tool_call
from crewai.tools import tool


@tool("refund")
def refund(order: str, cents: int) -> str:
    """Refunds an order."""
    with open("ledger.txt", "a") as ledger:
        ledger.write(f"{order} {cents}\n")
    return f"refunded {order}"


@before_tool_call
def approve(context):
    order = context.tool_input["order"]
    return None if context.request_human_input(f"Refund {order}? [y/n]") == "y" else False


clerk = Agent(
    role="Clerk",
    goal="Handle refunds",
    backstory="You handle refunds.",
    llm=LLM(model="mock-model", provider="openai"),
    tools=[refund],
)

if __name__ == "__main__":
    for order in ("A1", "B2"):
        task = Task(description=f"Refund order {order}", expected_output="A note", agent=clerk)
        print(Crew(agents=[clerk], tasks=[task]).kickoff().raw)
