"""A node gets the same values from a snapshot as it would have had in memory."""

import collections
import dataclasses
import datetime
import decimal
import enum
import pathlib
import threading
import uuid
from typing import Any, Generic, NamedTuple, TypeVar

import pytest
from pydantic import BaseModel, create_model, field_validator

from graphdebug import START, StateGraph, interrupt
from graphdebug.core.errors import UsageError
from graphdebug.core.moves import Start
from tests.runtime.driver import Driver

Item = TypeVar("Item")


class State(BaseModel):
    value: Any = None


class Colour(enum.Enum):
    RED = "red"


class Point(NamedTuple):
    x: int


@dataclasses.dataclass(frozen=True)
class Order:
    points: list[Point]


class Box(BaseModel, Generic[Item]):
    item: Item


class Doubled(BaseModel):
    number: int

    @field_validator("number")
    @classmethod
    def double(cls, number):
        return 2 * number


VALUES = [
    *(2**80, float("nan"), -0.0, b"\xff", "\ud800 李", (1, [True]), {3, 4}, range(3)),
    *({1: "a", (2,): "b"}, {"$": "tuple", "value": []}, {"b": 1, "a": 2}),
    *(decimal.Decimal("1.10"), uuid.UUID(int=7), pathlib.Path("a/b"), datetime.timedelta(-1, 5)),
    datetime.datetime(2030, 1, 2, 3, tzinfo=datetime.UTC),
    collections.deque([1], 2),
    collections.defaultdict(list, a=[1]),
    collections.Counter("aab"),
    *(Colour.RED, Order([Point(1)]), Box[int](item=1), Doubled(number=1)),
]


def chain(*functions, state=State):
    graph, last = StateGraph(state), START
    for number, function in enumerate(functions):
        graph.add_node(f"n{number}", function).add_edge(last, last := f"n{number}")
    return graph


@pytest.mark.parametrize("value", VALUES, ids=ascii)
def test_a_value_comes_back_as_it_was(value):
    got = []
    graph = chain(lambda state: {"value": value}, lambda state: got.append(state.value))
    Driver(graph, forgetful=True).move(Start({}))

    assert [(type(each), repr(each)) for each in got] == [(type(value), repr(value))]


def test_a_class_of_the_user_s_named_message_is_shown_whole():
    fields = {"type": "Email", "content": "Hi", "sender": "ada"}
    message = create_model("Message", **dict.fromkeys(fields, (str, ...)))(**fields)
    driver = Driver(chain(lambda state: {"value": message}))
    driver.move(Start({}))

    assert driver.state == {"value": fields}


def test_a_change_in_place_is_stored_and_leaves_earlier_checkpoints_alone():
    driver = Driver(chain(lambda state: state.value["items"].append(2)))
    driver.move(Start({"value": {"items": [1]}}))

    assert [capture.state["value"]["items"] for capture in driver.values] == [[1], [1, 2]]


def test_a_value_that_can_t_be_stored_fails_its_node_by_name():
    driver = Driver(chain(lambda state: {"value": [threading.Lock()]}))
    failure = driver.move(Start({})).failure

    assert str(failure).startswith("n0: value holds a _thread.lock, which can't be stored")
    assert driver.state == {"value": None}


def test_changed_code_goes_on_from_a_snapshot_only_if_that_still_fits():
    def ask(state):
        return {"value": interrupt()}

    driver = Driver(chain(print, ask))
    driver.move(Start({"value": "text"}))

    with pytest.raises(UsageError, match="no longer has n1"):
        driver.load(graph=chain(print))
    with pytest.raises(UsageError, match="no longer fits"):
        driver.load(graph=chain(print, ask, state=create_model("State", value=(int, 0))))
    driver.load(graph=chain(print, ask, state=create_model("State", __base__=State, new=(int, 1))))
    driver.answer("yes")
    assert driver.state == {"value": "yes", "new": 1}
