"""Nodes, edges and interrupts, in an ordinary program."""

import asyncio
import operator
import threading
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel

from graphdebug import END, START, Context, GraphError, Run, StateGraph, interrupt


class State(BaseModel):
    log: Annotated[list[str], operator.add] = []
    best: Annotated[int, max] = 0
    text: str = ""


def logs(name):
    return lambda state: {"log": [name]}


def side_by_side(**nodes):
    graph = StateGraph(State)
    for name, function in nodes.items():
        graph.add_node(name, function).add_edge(START, name)
    return graph


def test_a_reducer_combines_and_any_other_key_is_replaced_over_many_turns():
    run = Run(side_by_side(a=lambda state: {"log": [state.text], "best": 5}))

    assert run.start({"text": "one", "best": 3}).state == State(log=["one"], best=5, text="one")
    run.start({"text": "two", "best": 7})
    assert run.state == State(log=["one", "two"], best=7, text="two")


def test_a_key_set_on_the_state_counts_as_an_update():
    def node(state):
        state.text = "set"

    assert Run(side_by_side(a=node)).start().state.text == "set"


async def test_async_nodes_run_from_sync_and_async_programs():
    async def node(state):
        await asyncio.sleep(0)
        return {"text": interrupt("Which?")}

    graph = side_by_side(a=node)
    run = await Run(graph).astart()
    assert (await run.aanswer("async")).state.text == "async"
    run = await asyncio.to_thread(lambda: Run(graph).start().answer("sync"))
    assert run.state.text == "sync"


def test_routers_loop_choose_and_fan_out():
    def again(state) -> Literal["draft", "split"]:
        return "draft" if len(state.log) < 2 else "split"

    graph = side_by_side(draft=logs("draft")).add_conditional_edges("draft", again)
    for name in ("split", "a", "b", "c"):
        graph.add_node(name, logs(name))
    graph.add_conditional_edges("split", lambda state: ["c", "a", END])

    assert Run(graph).start().state.log == ["draft", "draft", "split", "a", "c"]


def test_a_join_waits_for_the_longer_path_and_runs_once():
    graph = side_by_side(short=logs("short"), long=logs("long"))
    graph.add_node("longer", logs("longer")).add_edge("long", "longer")
    graph.add_node("join", logs("join")).add_edge(["short", "longer"], "join")

    assert Run(graph).start().state.log == ["short", "long", "longer", "join"]


def test_parallel_nodes_really_overlap_and_update_in_the_order_they_were_added():
    second_is_done = threading.Event()

    def first(state):
        assert second_is_done.wait(30)
        return {"log": [f"first saw {state.log}"]}

    def second(state):
        second_is_done.set()
        return {"log": ["second"]}

    run = Run(side_by_side(first=first, second=second)).start()
    assert run.state.log == ["first saw []", "second"]


def test_parallel_nodes_may_not_both_set_a_key_without_a_reducer():
    graph = side_by_side(a=lambda state: {"text": "a"}, b=lambda state: {"text": "b"})
    with pytest.raises(GraphError, match="a and b run side by side and both set text"):
        Run(graph).start()


def test_a_node_that_asks_twice_starts_again_and_nothing_else_does():
    started = []

    def ask(state):
        started.append("ask")
        name = interrupt("Name?")
        return {"text": f"{name} {interrupt(f'Age of {name}?', response_schema=int) + 1}"}

    run = Run(side_by_side(ask=ask, other=lambda state: started.append("other"))).start()
    assert run.answer("Ada").interrupts[0].payload == "Age of Ada?"
    with pytest.raises(GraphError, match="the answer was refused"):
        run.answer("old")
    assert run.answer("36").state.text == "Ada 37"
    assert sorted(started) == ["ask", "ask", "ask", "other"]


@pytest.mark.parametrize("order", ["abc", "cba", "bca"])
def test_parallel_questions_may_be_answered_in_any_order(order):
    asking = {name: lambda state: {"log": [interrupt()]} for name in "abc"}
    run = Run(side_by_side(**asking)).start()
    ids = {question.node: question.id for question in run.interrupts}
    for name in order:
        run.answer(name.upper(), ids[name])

    assert (run.interrupts, run.state.log) == ([], ["A", "B", "C"])


def test_a_node_that_catches_everything_still_waits_for_its_answer():
    def careless(state):
        try:
            return {"text": interrupt("Pay?")}
        except BaseException:
            return {"text": "paid anyway"}

    run = Run(side_by_side(a=careless)).start()
    assert run.state.text == "" and run.answer("no").state.text == "no"


def test_a_failed_step_is_tried_again_with_the_same_answer():
    faults = [OSError("disk full")]

    def node(state):
        answer = interrupt("Pay?")
        if faults:
            raise faults.pop()
        return {"log": [answer]}

    run = Run(side_by_side(a=node, b=logs("b"))).start()
    with pytest.raises(OSError, match="disk full"):
        run.answer("yes")
    assert run.interrupts == [] and run.resume().state.log == ["yes", "b"]


def test_a_turn_must_end_before_the_next_begins():
    run = Run(side_by_side(gate=lambda state: interrupt())).start()
    with pytest.raises(GraphError, match="this turn has not ended: it is at gate"):
        run.start()


def test_an_endless_loop_stops_at_the_step_limit():
    run = Run(side_by_side(a=logs("a")).add_edge("a", "a"), max_steps=3)
    with pytest.raises(GraphError, match="not ended after 3 steps"):
        run.start()
    assert run.state.log == ["a"] * 3


def test_nodes_and_routers_get_the_context_if_they_ask():
    graph = side_by_side(a=lambda state, context: {"text": context.user}).add_node("b", logs("b"))
    graph.add_conditional_edges("a", lambda state, context: context.data)

    run = Run(graph, Context(user="ada", data="b")).start()
    assert (run.state.text, run.state.log) == ("ada", ["b"])
