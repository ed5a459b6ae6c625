"""Graphs that are easy to get wrong end as they do on LangGraph with its SQLite saver."""

import runpy

import pytest
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from graphdebug.engines.support.plain import plain
from tests.langgraph_engine.cases import restoring_each_step, stepwise, straight
from tests.langgraph_engine.flows import answer, write_flow

TURNS = 2

FLOWS = {
    "a subgraph that keeps its memory": """
        class Inner(TypedDict, total=False):
            calls: Annotated[int, operator.add]
            said: str

        inner = chain(
            Inner, count=lambda s: {"calls": 1}, ask=lambda s: {"said": interrupt("Say?")}
        ).compile(checkpointer=True)

        def call(state):
            return {"log": [inner.invoke({})]}

        builder = chain(call=call)
        builder.add_conditional_edges("call", lambda s: "call" if len(s["log"]) % 2 else END)
        graph = builder.compile()
    """,
    "a subgraph with no checkpoints": """
        inner = chain(a=says("a"), b=says("b")).compile(checkpointer=False)
        graph = chain(first=inner, gate=gate, second=inner).compile()
    """,
    "a command for the parent": """
        def hand_over(state):
            update = {"log": [interrupt("Where to?")]}
            return Command(graph=Command.PARENT, goto="other", update=update)

        inner = chain(a=says("a"), hand_over=hand_over, never=says("never")).compile()
        graph = chain(inner=inner).add_node("other", says("other")).compile()
    """,
    "async nodes and subgraphs in parallel": """
        async def ask(state):
            await asyncio.sleep(0.01)
            return {"note": interrupt(state["note"])}

        inner = chain(a=says("a"), ask=ask).compile()

        async def call(state):
            return {"log": [(await inner.ainvoke(state))["note"]]}

        builder = StateGraph(State).add_sequence([call, ("last", says("last"))])
        builder.add_conditional_edges(START, lambda s: [Send("call", {"note": n}) for n in "xy"])
        graph = builder.compile()
    """,
    "an untracked value beside a question": """
        class Held(State):
            lock: Annotated[Any, UntrackedValue]

        builder = StateGraph(Held).add_node(gate).add_node("last", lambda s: {"log": ["lock" in s]})
        builder.add_node("hold", lambda s: {"lock": threading.Lock()})
        builder.add_edge(["gate", "hold"], "last")
        graph = builder.add_edge(START, "gate").add_edge(START, "hold").compile()
    """,
    "an untracked value that is sent to a node": """
        class Held(State):
            lock: Annotated[Any, UntrackedValue]

        builder = chain(Held, hold=lambda s: {"lock": threading.Lock(), "note": "held"})
        builder.add_node("ask", lambda s: {"log": [interrupt("Go on?"), sorted(s)]})
        graph = builder.add_conditional_edges("hold", lambda s: [Send("ask", s)]).compile()
    """,
    "two subgraph calls in one node": """
        inner = chain(a=says("a"), gate=gate).compile()

        def twice(state):
            return {"log": [inner.invoke({})["log"], interrupt("And?"), inner.invoke({})["log"]]}

        graph = chain(twice=twice).compile()
    """,
    "a subgraph that keeps its memory, as a node": """
        inner = chain(a=says("a"), gate=gate).compile(checkpointer=True)
        graph = chain(inner=inner, gate=gate).compile()
    """,
    "a dataclass with input and output schemas": """
        @dataclasses.dataclass
        class Whole:
            log: Annotated[list, operator.add]
            note: str = "none"

        builder = StateGraph(Whole, input_schema=State, output_schema=State)
        builder.add_sequence([("ask", lambda s: {"note": interrupt(s.note)})])
        builder.add_node("keep", lambda s: {"log": [s.note]}).add_edge("ask", "keep")
        graph = builder.add_edge(START, "ask").compile()
    """,
    "a deferred node": """
        builder = chain(a=says("a"), gate=gate, b=says("b"))
        builder.add_node("last", says("last"), defer=True).add_edge("a", "last")
        graph = builder.compile()
    """,
    "remaining steps": """
        from langgraph.managed import RemainingSteps

        class Counted(State):
            left: RemainingSteps

        def note(state):
            return {"log": [state["left"]]}

        graph = chain(Counted, a=note, b=note, gate=gate, c=note, d=note).compile()
    """,
    "a retry policy": """
        from langgraph.types import RetryPolicy

        tries = []

        def flaky(state):
            said = interrupt("Go on?")
            tries.append(said)
            if len(tries) % 2:
                raise ConnectionError
            return {"log": [said]}

        policy = RetryPolicy(initial_interval=0.01, jitter=False)
        builder = StateGraph(State).add_node(flaky, retry_policy=policy)
        graph = builder.add_edge(START, "flaky").compile()
    """,
    "an error handler": """
        def broken(state):
            raise ValueError(interrupt("Go on?"))

        builder = StateGraph(State).add_node(broken, error_handler=says("handled"))
        graph = builder.add_edge(START, "broken").compile()
    """,
    "a cached node": """
        from langgraph.cache.memory import InMemoryCache
        from langgraph.types import CachePolicy

        builder = StateGraph(State).add_node(gate).add_edge("a", "gate").add_edge(START, "a")
        builder.add_node("a", says("a"), cache_policy=CachePolicy(key_func=lambda state: "a"))
        graph = builder.compile(cache=InMemoryCache())
    """,
    "an overwritten list": """
        from langgraph.types import Overwrite

        builder = StateGraph(State).add_node("clear", lambda s: {"log": Overwrite(["cleared"])})
        builder.add_node("ask", lambda s: {"note": interrupt("Note?")})
        graph = builder.add_edge(START, "clear").add_edge(START, "ask").compile()
    """,
    "static pauses in a subgraph": """
        inner = chain(a=says("a"), b=says("b"), c=says("c"))
        inner = inner.compile(interrupt_after=["a"], interrupt_before=["c"])
        graph = chain(inner=inner, gate=gate).compile(interrupt_before=["inner"])
    """,
    "async tasks that ask, and a saved value": """
        @task
        async def ask(name):
            return name + interrupt(name)

        @entrypoint()
        async def graph(given, *, previous=None):
            said = await asyncio.gather(ask("x"), ask("y"))
            return entrypoint.final(value=[previous, said], save=said[0])
    """,
    "tasks inside a node": """
        @task
        def double(text):
            return text * 2

        def node(state):
            first = double("a").result()
            return {"log": [first, double(interrupt("Say?")).result()]}

        graph = chain(node=node, gate=gate).compile()
    """,
    "an entrypoint that calls a graph": """
        inner = chain(a=says("a"), gate=gate).compile()

        @entrypoint()
        def graph(given):
            return [inner.invoke({}), interrupt("And?")]
    """,
    "messages that are removed": """
        from langchain_core.messages import AIMessage, RemoveMessage

        class Chat(MessagesState):
            log: list

        def trim(state):
            return {"messages": [RemoveMessage(state["messages"][0].id), AIMessage(interrupt("?"))]}

        graph = chain(Chat, hello=lambda s: {"messages": ["a", "b"]}, trim=trim).compile()
    """,
    "a list that is changed in place": """
        def change(state):
            state["log"].append("in place")
            return {"note": "changed"}

        graph = chain(a=says("a"), change=change, gate=gate, b=says("b")).compile()
    """,
    "the node's own config": """
        def where(state, config):
            return {"log": [config["metadata"]["langgraph_step"], config["recursion_limit"]]}

        graph = chain(a=where, gate=gate, b=where).compile().with_config(recursion_limit=7)
    """,
}
QUICK = {"an untracked value beside a question"}


def answer_to(payload, number: int) -> str:
    """It follows from the question, so the order in which parallel ones wait can't matter."""
    return f"{payload} {number}"


async def on_plain_langgraph(file, saver):
    graph = runpy.run_path(str(file))["graph"].copy({"checkpointer": saver})
    thread, ends = {"configurable": {"thread_id": "plain"}}, []
    for turn in range(TURNS):
        result = await graph.ainvoke({"log": []}, thread, version="v2")
        while result.interrupts or (await graph.aget_state(thread)).next:
            answers = {each.id: answer_to(each.value, turn) for each in result.interrupts[:1]}
            move = Command(resume=answers) if answers else None
            result = await graph.ainvoke(move, thread, version="v2")
        value = plain(result.value)
        ends.append(value if hasattr(graph, "builder") else {"return": value})
    return ends


@pytest.mark.sampled("a command", "a retry", "an error", "a cached")
@pytest.mark.parametrize(
    "name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.long) for n in FLOWS]
)
async def test_it_ends_the_same(name, project, open_controller):
    file = write_flow(project, FLOWS[name])
    async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
        expected = await on_plain_langgraph(project.folder / file, saver)
    controller = await open_controller(file)
    await controller.start({"log": []})
    # Restored in its middle, a subgraph with no checkpoints starts again, and would never end.
    # An untracked lock can't be restored.
    has_no_middle = name.startswith(("a subgraph with no checkpoints", "an untracked value"))
    careful = stepwise if has_no_middle else restoring_each_step
    for advance in (straight, careful):
        await controller.seek(1, 0)
        for turn in range(TURNS):
            if turn:
                await controller.start({"log": []})
            await advance(controller)
            while controller.head.checkpoint.interrupts:
                await answer(
                    controller, answer_to(controller.waiting().payload, turn), advance=advance
                )
            assert controller.head.checkpoint.failure is None
            assert controller.head.state == expected[turn], advance.__name__
