from pydantic import BaseModel
from till import pay_order

from graphdebug import START, StateGraph, interrupt


class Order(BaseModel):
    order: int = 0
    verdict: str = ""
    result: str = ""


def review(state: Order):
    return {"verdict": interrupt({"order": state.order})}


def pay(state: Order):
    return {"result": pay_order(state.order) if state.verdict == "approve" else "declined"}


graph = StateGraph(Order).add_node("review", review).add_node("pay", pay)
graph.add_edge(START, "review").add_edge("review", "pay")
