"""A move can be abandoned at any checkpoint, and leaves nothing in the next one."""

import asyncio

import pytest

from tests.langgraph_engine.flows import events_of, write_flow
from tests.support.controllers import edit
from tests.support.screen import PATIENCE

WAITING_THREADS = """
@task
def fetch(i):
    return i

def work(state):
    return {"log": [fetch(state["i"]).result()]}

async def last(state):
    return {}

graph = StateGraph(State).add_node(work).add_node(last).add_edge("work", "last")
graph.add_conditional_edges(START, lambda _: [Send("work", {"i": i}) for i in range(3)], ["work"])
"""
# The sibling ends only after the subgraph's last node has run.
BLOCKED_SIBLING = """
released = threading.Event()

def wait(state):
    released.wait()
    released.clear()
    return {"log": ["waited"]}

inner = chain(one=lambda state: {}, two=lambda state: released.set()).compile()
graph = StateGraph(State).add_node("inner", inner).add_node(wait)
graph.add_edge(START, "inner").add_edge(START, "wait")
"""
SWALLOWS_EVERYTHING = """
inner = chain(one=says("one"), two=says("two")).compile()

def stubborn(state):
    while True:
        try:
            return inner.invoke(state)
        except BaseException as error:
            print("caught", repr(error))

graph = chain(stubborn=stubborn)
"""
NESTED = "graph = chain(inner=chain(one=says('one'), two=says('two')).compile())\n"
ASYNC_END = """
async def idle(state):
    return {}

graph.add_node(idle).add_edge(START, "idle")
"""
ASYNC_TASKS = """
@task
async def fetch(i):
    return i

async def work(state):
    return {"log": await asyncio.gather(fetch(0), fetch(1))}

graph = chain(work=work)
"""
TRPC = """
from trpc_agent_sdk.dsl import graph as dsl

class Logged(dsl.State):
    log: Annotated[list, operator.add]

async def one(state):
    return {"log": ["one"]}

builder = dsl.StateGraph(Logged)
for name, after in (("a", START), ("b", "a"), ("c", "a"), ("d", "b")):
    builder.add_node(name, one)
    builder.add_edge(after, name)
graph = dsl.GraphAgent(name="desk", graph=builder.compile())
"""
CASES = {
    "threads wait for tasks": (WAITING_THREADS, [0, 1, 2]),
    "async tasks": (ASYNC_TASKS, [0, 1]),
    "blocked sibling": (BLOCKED_SIBLING, ["waited"]),
    "blocked sibling, async": (BLOCKED_SIBLING + ASYNC_END, ["waited"]),
    "a node swallows everything": (SWALLOWS_EVERYTHING, ["one", "two"]),
    "subgraph": (NESTED, ["one", "two"]),
    "subgraph, async": (NESTED + ASYNC_END.replace("START", '"inner"'), ["one", "two"]),
    "trpc": (TRPC, ["one"] * 4),
}


async def finished_nodes(controller):
    return sorted(node for node, _ in await events_of(controller, "node"))


@pytest.mark.sampled("threads wait")
@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
async def test_going_back_from_each_checkpoint(case, project, open_controller):
    source, log = CASES[case]
    controller = await open_controller(write_flow(project, source) + ":graph")
    await controller.start({"log": []})
    await controller.run()
    expected = await finished_nodes(controller)
    for steps in range(1, min(controller.head.checkpoint.step, 4)):
        async with asyncio.timeout(PATIENCE):
            await controller.seek(1, 0, fork=True)
            await controller.run(steps)
            await controller.seek(1, 0, fork=True)
            assert (await controller.run()).reason == "done"
        assert controller.head.state["log"] == log
        assert await finished_nodes(controller) == expected
        assert await events_of(controller, "print") == []


@pytest.mark.long
async def test_an_edit_while_a_sibling_is_blocked(project, open_controller):
    controller = await open_controller(write_flow(project, BLOCKED_SIBLING) + ":graph")
    await controller.start({"log": []})
    await controller.run(1)
    async with asyncio.timeout(PATIENCE):
        await edit(controller, "note=edited")
        assert (await controller.run()).reason == "done"
    assert controller.head.state == {"log": ["waited"], "note": "edited"}


OUTLIVES_A_FAILURE = """
import os
started, retried = threading.Event(), threading.Event()

async def flaky(state):
    if not os.path.exists("failed"):
        await asyncio.to_thread(started.wait)
        open("failed", "w")
        raise ValueError("once")
    retried.set()

def slow(state):
    started.set()
    retried.wait()
    print("slow ran")

graph = StateGraph(State).add_node(flaky).add_node(slow)
graph.add_edge(START, "flaky").add_edge(START, "slow")
"""


@pytest.mark.long
async def test_a_thread_of_a_failed_step_does_not_join_the_retry(run_flow):
    controller = await run_flow(OUTLIVES_A_FAILURE)
    assert controller.head.checkpoint.status == "failed"
    assert (await controller.run()).reason == "done"
    assert [event["text"] for _, event in await events_of(controller, "print")] == ["slow ran"]
