"""A node that writes, and a tool that does not. FEE, RATE and `Tax` decide their values."""

from typing import TypedDict

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

FEE = 1
RATE = 2


class Order(TypedDict, total=False):
    total: int


class Tax:
    def on(self, amount):
        return amount * 3


TAX = Tax()


def bill(state: Order):
    with open("ledger.txt", "a") as ledger:
        ledger.write("billed\n")
    return {"total": 40 + FEE}


@tool
def quote(amount: int) -> int:
    """Converts an amount."""
    return TAX.on(amount) * RATE


def plan(state: MessagesState):
    return {
        "messages": AIMessage("", tool_calls=[{"name": "quote", "args": {"amount": 5}, "id": "c"}])
    }


writer = StateGraph(Order).add_node(bill).add_edge(START, "bill")
pure = StateGraph(MessagesState).add_node(plan).add_node("tools", ToolNode([quote]))
pure.add_edge(START, "plan").add_edge("plan", "tools")
