"""What the engines report about parallel tasks, retries, caches, reducers and the store."""

from pathlib import Path

import pytest

from graphdebug.debugger.queries.totals import totals_of
from graphdebug.engines.langgraph.tasks import labels_for, own_inputs

PROPOSAL = str(Path(__file__).with_name("proposal.py"))

BUSY = """
from typing import Annotated, TypedDict

from langgraph.cache.memory import InMemoryCache
from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import CachePolicy, RetryPolicy, Send

tries = []

def add_new(seen, word):
    if word not in seen:
        seen.append(word)
    return seen

class State(TypedDict):
    seen: Annotated[list, add_new]
    rounds: int

{kind}def score(given):
    print("scoring")
    if given["name"] == "b" and len(tries) < 2:
        tries.append(1)
        raise ConnectionError("reset")
    return {{"seen": given["word"]}}

def remember(state):
    get_store().put(("users", "ada"), "taste", {{"likes": "tea"}})
    return {{"rounds": state.get("rounds", 0) + 1}}

builder = StateGraph(State).add_node(score, retry_policy=RetryPolicy(0.01, jitter=False))
builder.add_node(remember).add_edge("score", "remember").add_edge("price", "remember")
builder.add_node("price", lambda _: {{}}, cache_policy=CachePolicy(key_func=lambda _: "all"))
builder.add_conditional_edges("remember", lambda s: "price" if s["rounds"] < 3 else "__end__")
words = {{"a": "x", "b": "y", "c": "x"}}
builder.add_conditional_edges(
    START, lambda _: [Send("score", {{"name": n, "word": w, "all": 1}}) for n, w in words.items()]
)
graph = builder.compile(cache=InMemoryCache(), store=InMemoryStore())
"""

NATIVE = """
from typing import Annotated

from pydantic import BaseModel

from graphdebug import START, StateGraph

class State(BaseModel):
    best: Annotated[int, max] = 0

graph = StateGraph(State)
for name, bid in {"high": 7, "low": 3, "equal": 7}.items():
    graph.add_node(name, lambda state, bid=bid: {"best": bid}).add_edge(START, name)
"""


async def events_of(controller, kind):
    return [e for _, e in await controller.history.events(controller.branch) if e.kind == kind]


@pytest.mark.long
@pytest.mark.parametrize("kind", ["", pytest.param("async ", marks=pytest.mark.long)])
async def test_tasks_retries_cache_hits_and_dropped_writes(project, open_controller, kind):
    controller = await open_controller(str(project.write("busy.py", BUSY.format(kind=kind))))
    await controller.start({})
    await controller.run()
    tasks = await events_of(controller, "task")
    assert [(e.task.number, e.task.label, e.task.path) for e in tasks] == [
        (1, "a", "score#1"),
        (2, "b", "score#2"),
        (3, "c", "score#3"),
    ]
    assert tasks[1].input == {"name": "b", "word": "y"}
    assert sorted(e.task.label for e in await events_of(controller, "print")) == list("abbbc")
    assert [(e.task.label, e.attempt, e.error) for e in await events_of(controller, "retry")] == [
        ("b", 1, "ConnectionError: reset"),
        ("b", 2, "ConnectionError: reset"),
    ]
    assert [e.node for e in await events_of(controller, "cache")] == ["price"]
    [dropped] = await events_of(controller, "dropped")
    assert (dropped.task.label, dropped.key, dropped.value) == ("c", "seen", "x")
    assert controller.head.store == {"users.ada": {"taste": {"likes": "tea"}}}
    score = totals_of(controller.head).by_node()["score"]
    assert score.runs == 3 and score.ms >= 20


async def test_our_runtime_reports_a_dropped_write(project, open_controller):
    controller = await open_controller(str(project.write("bids.py", NATIVE)))
    await controller.start({})
    await controller.run()
    assert [(e.node, e.value) for e in await events_of(controller, "dropped")] == [("low", 3)]


@pytest.mark.long
def test_questions_and_states_are_numbered_by_the_order_of_sending(project):
    report = project.report("run", PROPOSAL, "--input", "{}", status=3)
    assert [each["task"]["number"] for each in report["interrupts"]] == list(range(1, 13))
    assert report["interrupts"][3]["task"] == {"number": 4, "label": "Pricing", "path": "write#4"}
    out = project.run("show", "last").out
    assert "State of write#4 (Pricing)\n  title: Pricing" in out
    assert "write/review #4 Pricing asks" in out


@pytest.mark.parametrize(
    ("inputs", "labels"),
    [
        ([{"text": "x", "title": "A"}, {"text": "y", "title": "B"}], ["A", "B"]),
        ([{"n": 0, "doc": "same"}, {"n": 1, "doc": "same"}], ["n=0", "n=1"]),
        ([{"call": {"id": c * 20, "args": {"city": c}}} for c in "ab"], ["a", "b"]),
        (["\x1b[31m", "b"], ["\\x1b[31m", "b"]),
        ([{"same": 1}, {"same": 1}], ["", ""]),
    ],
)
def test_a_label_is_what_tells_the_inputs_apart(inputs, labels):
    assert labels_for(own_inputs(inputs)) == labels
