"""LangGraph: typed values, a store, `Send` to a subgraph, a custom event and a static pause."""

import dataclasses
import datetime
import decimal
import operator
from typing import Annotated, TypedDict

from langgraph.config import get_store, get_stream_writer
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Send, interrupt
from pydantic import BaseModel


class Customer(BaseModel):
    name: str


@dataclasses.dataclass
class Line:
    price: int


def samples() -> list:
    return [
        *(Customer(name="Ada"), Line(3), datetime.date(2030, 1, 2), decimal.Decimal("1.10")),
        *({3}, b"\x00\xff", float("inf"), {5: "five"}, {"$": "not a tag"}),
    ]


class Verdicts(TypedDict, total=False):
    verdicts: Annotated[list[str], operator.add]


class Claim(Verdicts):
    item: str


class Claims(Verdicts, total=False):
    values: list
    intact: bool
    policy: str


def intake(state: Claims) -> Claims:
    get_stream_writer()({"progress": 1})
    get_store().put(("policies",), "current", {"name": "generous"})
    return {"values": samples()}


def review(state: Claim) -> Verdicts:
    return {"verdicts": [f"{state['item']}: {interrupt({'item': state['item']})}"]}


def settle(state: Claims) -> Claims:
    policy = get_store().get(("policies",), "current").value["name"]
    return {"intact": state["values"] == samples(), "policy": policy}


claim = StateGraph(Claim, output_schema=Verdicts).add_node(review).add_edge(START, "review")
builder = StateGraph(Claims).add_node(intake).add_node("claim", claim.compile()).add_node(settle)
builder.add_edge(START, "intake").add_edge("claim", "settle")
builder.add_conditional_edges(
    "intake", lambda state: [Send("claim", {"item": item}) for item in ("lamp", "desk")], ["claim"]
)
graph = builder.compile(store=InMemoryStore(), interrupt_before=["settle"])


@task
def double(amount: int) -> int:
    return amount * 2


@entrypoint()
def functional(claim: dict) -> dict:
    doubled = double(claim["amount"]).result()
    return {"amount": doubled, "verdict": interrupt({"amount": doubled})}
