"""Between two steps values keep their types and what they share, and history is the branch's."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.langgraph_engine.flows import answer, write_flow
from tests.support.controllers import refused

pytestmark = pytest.mark.long

CASES = Path(__file__).parents[1] / "cases" / "faults"
VALUES = """
    import collections, dataclasses, datetime, decimal, enum, sys, zoneinfo
    import numpy
    from langchain_core.messages import ToolMessage
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Send
    from pydantic import BaseModel, PrivateAttr, field_validator

    DEFAULTS = ["a"]

    class Tag(str):
        pass

    class Size(enum.IntEnum):
        BIG = 2

    class Inner(BaseModel):
        n: int

        @field_validator("n")
        @classmethod
        def grow(cls, n):
            return n + 1

    class Outer(BaseModel):
        anything: Any
        _kept: list = PrivateAttr(default_factory=list)

    @dataclasses.dataclass
    class Box:
        inside: Any

    class Kept(State):
        value: Any
        cart: list
        carts: Any
        defaults: list

    def fill(state):
        class Local(BaseModel):
            pair: Any

        outer = Outer(anything=[Inner(n=1), ("a", (1,)), Box({(1, 2): frozenset({3})})])
        outer._kept.append(1)
        value = [
            outer,
            Local(pair=(1, 2)),
            {datetime.date(2031, 5, 4): Tag("x"), Size.BIG: collections.Counter("aa")},
            collections.defaultdict(list, a=[()]),
            collections.deque([(1,)], maxlen=2),
            datetime.datetime(2031, 5, 4, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo")),
            ToolMessage("ok", id="m", tool_call_id="1", artifact=(1, Inner(n=1))),
            Box((numpy.arange(2), decimal.Decimal("1.10"))),
        ]
        cart = []
        return {"value": value, "cart": cart, "carts": Box(({"a": cart},)), "defaults": DEFAULTS}

    def look(state):
        state["cart"].append(1)
        DEFAULTS.append("b")
        value = state["value"]
        seen = [value, type([*value[2].values()][0]), getattr(value[0], "_kept", None)]
        return {"log": [repr([*seen, state["carts"], state["defaults"]])]}

    def look_at_sent(given):
        given["a"].append(1)
        return {"log": [repr(given)]}

    def send(state):
        shared = []
        return [Send("sent", {"pair": (1, (2,)), "a": shared, "b": shared})]

    def wait(state):
        return {"log": [interrupt("Go?")]}

    builder = chain(Kept, fill=fill, look=look).add_node("sent", look_at_sent, input_schema=dict)
    builder.add_conditional_edges("look", send, ["sent"]).add_node(wait, input_schema=Kept)
    builder.add_node("again", look, input_schema=Kept)
    graph = builder.add_edge("sent", "wait").add_edge("wait", "again").compile(InMemorySaver())
"""
HISTORY = """
    from langgraph.checkpoint.memory import InMemorySaver

    def describe(past):
        facts = past.metadata["source"], past.metadata["step"], bool(past.parent_config)
        return [*facts, list(past.next), len(past.values.get("log", ()))]

    def look(state, config):
        thread = {"configurable": {"thread_id": config["configurable"]["thread_id"]}}
        time.sleep(0.1)  # LangGraph saves the latest checkpoint in the background.
        history = list(graph.get_state_history(thread))
        seen = [
            list(map(describe, history)),
            describe(graph.get_state(history[-2].config)),
            list(map(describe, graph.get_state_history(thread, before=history[0].config, limit=2))),
            len(list(saver.list(thread, filter={"source": "input"}))),
            graph.get_state(thread).values["log"][-1:],
            list(graph.get_state_history({"configurable": {"thread_id": "other"}})),
        ]
        return {"log": [repr(seen)]}

    import time
    saver = InMemorySaver()
    wait = lambda state: {"log": [interrupt("Go?")]}
    graph = chain(first=says("a"), wait=wait, look=look).compile(saver)
"""


def log_of_plain(project, *moves):
    """Makes these inputs, and answers given as text, with no debugger."""
    code = f"""if True:
        import json, flow
        from langgraph.types import Command
        for move in {moves!r}:
            given = Command(resume=move) if isinstance(move, str) else move
            state = flow.graph.invoke(given, {{"configurable": {{"thread_id": "1"}}}})
        print(json.dumps(state["log"]))
    """
    return json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=project.folder))


async def test_only_a_real_pause_changes_a_value(project, run_flow, open_controller):
    controller = await run_flow(VALUES)
    expected = log_of_plain(project, {"log": []}, "yes")
    assert expected[0] != expected[-1]
    assert (await answer(controller, "yes"))["log"] == expected
    later = await open_controller(controller.ref)
    for step in (2, 1):
        await later.seek(1, step, fork=True)
        await later.run()
        assert (await answer(later, "yes"))["log"] == expected, step


@pytest.mark.parametrize(
    ("fill", "refusal"),
    [
        (
            '{"counts": collections.defaultdict(lambda: 7)}',
            "counts holds a collections.defaultdict",
        ),
        ('{"lock": threading.Lock()}', "lock holds an object"),
        ('store.put(("a",), "b", {"lock": threading.Lock()})', "store's item 'b' holds an object"),
    ],
    ids=["factory", "untracked", "store"],
)
async def test_what_cannot_be_restored_exactly_is_refused(run_flow, open_controller, fill, refusal):
    source = f"""
        import collections
        from langgraph.store.memory import InMemoryStore

        class Counts(State):
            counts: dict
            lock: Annotated[Any, UntrackedValue]

        store = InMemoryStore()
        graph = chain(Counts, fill=lambda state: {fill}, look=says("a")).compile(store=store)
    """
    later = await open_controller((await run_flow(source)).ref)
    await later.seek(1, 1)
    with refused(refusal):
        await later.run()
    await later.seek(1, 0)
    assert (await later.run()).reason == "done"


@pytest.mark.parametrize("mode", ["sync", "async"])
async def test_a_node_reads_the_history_of_its_branch(project, run_flow, open_controller, mode):
    controller = await run_flow(HISTORY, mode=mode)
    await answer(controller, "yes")
    later = await open_controller(controller.ref)
    await later.seek(1, 2, fork=True)
    await answer(later, "no")
    await later.start({"log": ["b"]})
    await later.run()
    expected = log_of_plain(project, {"log": []}, "no", {"log": ["b"]}, "yes")
    assert (await answer(later, "yes"))["log"] == expected


def test_a_guard_that_reads_history_does_not_pay_twice(project):
    shutil.copy(CASES / "history_guard.py", project.folder)
    given = ("--input", '{"invoice": "A7"}')
    project.run("run", "history_guard.py", *given, status=0)
    assert project.report("resume", "1", *given)["state"]["result"] == "already paid"
    assert (project.folder / "ledger.txt").read_text() == "paid A7\n"


def test_a_tuple_in_a_model_is_a_tuple_in_a_replay(project):
    shutil.copy(CASES / "type_drift.py", project.folder)
    project.run("run", "type_drift.py:nested", "--input", "{}", status=0)
    report = project.report("replay", "last", "--step", "1")
    assert (report["state"]["result"], report["warnings"]) == ("blocked", [])


def test_a_tool_s_result_that_repeats_its_parts_is_refused_at_once(project):
    source = """
        from langchain_core.tools import tool

        @tool
        def build() -> list:
            '''Builds.'''
            value = []
            for _ in range(40):
                value = [value, value]
            return value

        graph = chain(call=lambda state: {"log": build.invoke({})})
    """
    report = project.report("run", write_flow(project, source), "--input", '{"log": []}')
    assert "repeats its own parts" in report["error"]


def test_a_hold_in_a_subgraph_undoes_only_the_held_step_s_change_to_a_global(project):
    source = """
        SEEN = []

        def note(state):
            SEEN.append("noted")

        def pay(state):
            SEEN.append("paid")
            with open("ledger.txt", "a") as ledger:
                ledger.write("paid")
            return {"log": SEEN}

        graph = chain(desk=chain(note=note, pay=pay).compile())
    """
    flow = write_flow(project, source) + ":graph"
    project.run("run", flow, "--input", '{"log": []}', "--dry-run", status=3)
    assert project.report("resume", "1", "--yes")["state"]["log"] == ["noted", "paid"]
