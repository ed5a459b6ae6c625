"""A node writes and then asks, so its program writes twice."""

from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class Order(TypedDict, total=False):
    amount: int
    verdict: str


def review(state: Order):
    with open("ledger.txt", "a") as ledger:
        ledger.write(f"mailed the reviewer about {state['amount']}\n")
    return {"verdict": interrupt({"amount": state["amount"]})}


graph = StateGraph(Order).add_node(review).add_edge(START, "review")
