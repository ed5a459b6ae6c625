"""The graphs that the LangGraph server runs."""

import operator
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Send, interrupt
from pydantic import BaseModel


class Refund(TypedDict, total=False):
    amount: int
    status: str
    log: Annotated[list, operator.add]


def check(state):
    if state["amount"] < 0:
        raise ValueError("a negative amount")
    return {"log": ["checked"]}


def review(state):
    answer = interrupt({"amount": state["amount"]})
    return {"status": "paid" if answer == "approve" else "refused", "log": ["reviewed"]}


def close(state):
    return {"log": [f"closed as {state['status']}"]}


refund = StateGraph(Refund).add_sequence([check, review, close]).add_edge(START, "check").compile()


def draft(state):
    return {"messages": [AIMessage(f"Draft {len(state['messages'])}")]}


def confirm(state):
    return {"messages": [AIMessage(f"{interrupt('Send?')}: {state['messages'][-1].text}")]}


chat = StateGraph(MessagesState).add_sequence([draft, confirm]).add_edge(START, "draft").compile()

nested = StateGraph(Refund).add_node("inner", refund).add_edge(START, "inner").compile()


def vote(state):
    return {"log": [f"{state['who']}: {interrupt(state['who'])}"]}


votes = StateGraph(Refund).add_node(vote)
votes.add_conditional_edges(START, lambda _: [Send("vote", {"who": w}) for w in ("ann", "bob")])
votes = votes.compile()


def ask_twice(state):
    return {"log": [interrupt("first"), interrupt("second")]}


twice = StateGraph(Refund).add_node(ask_twice).add_edge(START, "ask_twice").compile()


class Order(BaseModel):
    price: int


class Basket(TypedDict, total=False):
    order: Order
    total: int


def fill(state):
    return {"order": Order(price=4)}


def buy(state):
    return {"total": interrupt("How many?") * state["order"].price}


basket = StateGraph(Basket).add_sequence([fill, buy]).add_edge(START, "fill").compile()


def count(state):
    return {"amount": state["amount"] + 1}


counter = StateGraph(Refund).add_node(count).add_node(review).add_edge(START, "count")
counter.add_conditional_edges("count", lambda state: "count" if state["amount"] < 120 else "review")
counter = counter.compile()

joined = StateGraph(Refund).add_node(check).add_node(count).add_node(review).add_node(close)
joined.add_edge(START, "check").add_edge(START, "count").add_edge("count", "review")
joined = joined.add_edge(["check", "review"], "close").compile()
