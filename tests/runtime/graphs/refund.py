import operator
from typing import Annotated, Literal

from pydantic import BaseModel

from graphdebug import END, START, StateGraph, interrupt


class Refund(BaseModel):
    amount: int = 0
    status: str = ""
    log: Annotated[list[str], operator.add] = []


class Review(BaseModel):
    status: Literal["approved", "rejected"]
    note: str = ""


def review(state: Refund) -> dict:
    decision = interrupt({"amount": state.amount}, response_schema=Review)
    return {"status": decision.status, "log": ["reviewed"]}


graph = StateGraph(Refund)
graph.add_node("review", review)
graph.add_node("pay", lambda state: {"log": ["paid"]})
graph.add_edge(START, "review")
graph.add_conditional_edges("review", lambda s: s.status, {"approved": "pay", "rejected": END})
graph.add_edge("pay", END)
