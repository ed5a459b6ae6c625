"""What a project brings with its graph: a checkpointer, a store, a config, a context, a model."""

import sqlite3

import pytest

from tests.langgraph_engine.flows import answer, events_of, write_flow
from tests.support.controllers import decision_at, edges_taken, refused
from tests.support.policies import options_with

long = pytest.mark.long


@long
async def test_its_checkpointer_is_never_written_and_its_options_arrive(project, run_flow):
    source = """
        import sqlite3
        from langgraph.checkpoint.sqlite import SqliteSaver

        @dataclasses.dataclass
        class Context:
            tier: str = "free"
            region: str = "north"

        def look(state, config, runtime):
            context = runtime.context
            return {"log": [config["configurable"]["user"], context.tier, context.region]}

        saver = SqliteSaver(sqlite3.connect("theirs.db", check_same_thread=False))
        inner = chain(gate=gate).compile(checkpointer=saver)
        builder = StateGraph(State, Context).add_sequence([("inner", inner), look])
        app = builder.add_edge(START, "inner").compile(checkpointer=saver)
    """
    controller = await run_flow(source, config={"user": "ada"}, context={"tier": "gold"})
    assert await answer(controller, "yes") == {"log": ["yes", "ada", "gold", "north"]}
    assert (
        not sqlite3.connect(project.folder / "theirs.db")
        .execute("SELECT * FROM sqlite_master")
        .fetchall()
    )


@long
async def test_an_in_memory_store_follows_its_branch_into_a_new_process(project, open_controller):
    source = """
        from langgraph.store.base import BaseStore

        def remember(state, store: BaseStore):
            said = interrupt("What?")
            store.put(("notes",), said, {"text": said})

        def recall(state, store: BaseStore):
            interrupt("Ready?")
            return {"log": [item.key for item in store.search(("notes",))]}

        graph = chain(remember=remember, recall=recall).compile()
    """
    write_flow(project, source)
    project.write("langgraph.json", '{"graphs": {"agent": "./flow.py:graph"}}')
    first = await open_controller(".")
    await first.start({"log": []})
    await first.run()
    await answer(first, "tea")
    second = await open_controller(first.ref)
    assert await answer(second, "yes") == {"log": ["tea"]}
    step, _ = await decision_at(second, 1)
    await second.seek(1, step)
    assert await answer(second, "coffee", "yes") == {"log": ["coffee"]}


@long
async def test_with_stream_a_structured_reply_is_still_not_streamed(run_flow, mock_model):
    source = """
        from langchain_openai import ChatOpenAI
        from pydantic import BaseModel

        class Verdict(BaseModel):
            ok: bool

        model = ChatOpenAI(model="mock-model")
        graph = chain(
            chat=lambda s: {"log": [model.invoke("Hi").content]},
            judge=lambda s: {"log": [model.with_structured_output(Verdict).invoke("Hi").ok]},
        ).compile()
    """
    mock_model.script("Hello there", '{"ok": true}')
    controller = await run_flow(source, options=options_with(stream=True))
    assert controller.head.state == {"log": ["Hello there", True]}
    assert [bool(request.get("stream")) for request in mock_model.requests] == [True, False]
    assert await events_of(controller, "print") == []


@long
async def test_tool_calls_custom_events_and_routes_that_are_only_seen(run_flow):
    source = """
        from langchain_core.tools import tool
        from langgraph.config import get_stream_writer

        @tool
        def double(number: int) -> int:
            "Doubles."
            return number * 2

        def work(state):
            get_stream_writer()({"progress": 1})
            return Command(goto="last", update={"log": [double.invoke({"number": 2})]})

        graph = chain(work=work).add_node("last", says("last"))
    """
    controller = await run_flow(source)
    [(node, call)] = await events_of(controller, "tool")
    assert (node, call["name"], call["args"], call["result"]) == (
        "work",
        "double",
        {"number": 2},
        4,
    )
    assert await events_of(controller, "custom") == [("work", {"value": {"progress": 1}})]
    graph = await controller.load()
    assert graph.node("work").open_ended
    assert ("work", "last") not in {(edge.source, edge.target) for edge in graph.edges}
    assert ("work", "last") in edges_taken(controller)


@long
async def test_a_context_that_does_not_fit(run_flow):
    source = """
        @dataclasses.dataclass
        class Context:
            tier: str

        graph = StateGraph(State, Context).add_node(gate).add_edge(START, "gate")
    """
    with refused(r"--context does not fit Context: .*'teir'"):
        await run_flow(source, context={"teir": "gold"})
