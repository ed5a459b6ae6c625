"""Our runtime: each kind of stored value and patch, parallel questions, a join and a failure."""

import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import ipaddress
import operator
import pathlib
import uuid
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel

from graphdebug import START, Message, StateGraph, ToolCall, interrupt


class Colour(enum.Enum):
    RED = "red"


class Point(NamedTuple):
    x: int
    y: int


@dataclasses.dataclass
class Line:
    price: int


class Review(BaseModel):
    approved: bool
    note: str = ""


def samples() -> list:
    return [
        *(Colour.RED, Point(1, 2), Line(3), Review(approved=True)),
        Message(type="ai", tool_calls=[ToolCall(id="call_1", name="pay", args={"amount": 5})]),
        *(b"\x00\xff", bytearray(b"ab"), float("inf"), range(1, 7, 2), complex(1, 2)),
        *((1, 2), {3}, frozenset({4}), {5: "five"}, {"$": "not a tag"}, "^not a reference"),
        *(collections.OrderedDict(a=1), collections.Counter("aa"), collections.deque([1], 3)),
        collections.defaultdict(list, a=[1]),
        *(datetime.date(2030, 1, 2), datetime.time(3, 4), datetime.timedelta(days=5)),
        datetime.datetime(2030, 1, 2, 3, 4, tzinfo=datetime.UTC),
        *(decimal.Decimal("1.10"), fractions.Fraction(1, 3), uuid.UUID(int=7)),
        *(pathlib.PurePosixPath("a/b"), ipaddress.IPv4Address("127.0.0.1")),
        *("Text that is long enough to be stored once and shared. " * 2, list(range(40))),
    ]


class Ledger(BaseModel):
    limit: int = 10
    values: list[Any] = []
    tags: dict[str, int] = {"kept": 1, "removed": 2}
    queue: list[int] = [1, 2, 3]
    log: Annotated[list[str], operator.add] = []
    intact: bool = False


def fill(state: Ledger) -> dict:
    print("filling")
    return {"values": samples(), "tags": {"kept": 1, "added": 3}, "queue": [1]}


def legal(state: Ledger) -> dict:
    # An effect before the question, so that the run has a warning.
    pathlib.Path("draft.txt").write_text("Draft")
    review = interrupt("Is it legal?", response_schema=Review)
    signer = interrupt("Who signs?", response_schema=str)
    return {"log": [f"legal: {review.approved}, {signer}"]}


def budget(state: Ledger) -> dict:
    return {"log": [f"budget: {interrupt({'limit': state.limit}, response_schema=int)}"]}


def close(state: Ledger) -> dict:
    if pathlib.Path("locked.txt").exists():
        raise ValueError("the ledger is locked")
    pairs = zip(state.values, samples(), strict=True)
    return {"intact": all(type(got) is type(put) and got == put for got, put in pairs)}


graph = StateGraph(Ledger)
for node in (fill, legal, budget, close):
    graph.add_node(node.__name__, node)
graph.add_edge(START, "fill").add_edge("fill", "legal").add_edge("fill", "budget")
graph.add_edge(["legal", "budget"], "close")
