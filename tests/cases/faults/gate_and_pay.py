"""A gate and its payment are in one node. With LIMIT at 100, it pays 40 without asking."""

from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

LIMIT = 10


class Order(TypedDict, total=False):
    amount: int
    result: str


def pay(state: Order):
    if state["amount"] > LIMIT and interrupt({"amount": state["amount"]}) != "approve":
        return {"result": "declined"}
    with open("ledger.txt", "a") as ledger:
        ledger.write(f"paid {state['amount']}\n")
    return {"result": "paid"}


graph = StateGraph(Order).add_node(pay).add_edge(START, "pay")
