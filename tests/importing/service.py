"""Makes threads as a deployed service would: with plain LangGraph, and no graphdebug."""

import copy

from langgraph.types import Command

from tests.langgraph_engine.cases import is_subset
from tests.support.commands import CASES

FOLDER = CASES / "langgraph"


def config(thread: str) -> dict:
    return {"configurable": {"thread_id": thread}}


async def serve(graph, thread: str, given, answers: list[dict], **options) -> None:
    """Run a thread until its answers are used up. They have the form of the cases' scripts."""

    async def advance(move):
        while True:
            result = await graph.ainvoke(copy.deepcopy(move), config(thread), **options)
            asked = result.get("__interrupt__", ()) if isinstance(result, dict) else ()
            if asked or not (await graph.aget_state(config(thread))).next:
                return asked
            move = None

    waiting = await advance(given)
    for answer in answers:
        [asked] = [
            each
            for each in waiting
            if is_subset(answer.get("payload", {}) or each.value, each.value)
        ]
        waiting = await advance(Command(resume={asked.id: answer["answer"]}))


async def serve_case(case, saver) -> None:
    """The thread `finished`, and `paused-N` for each number of answers short of that."""
    graph, script = case.graph.copy({"checkpointer": saver}), case.SCRIPTS[0]
    for count in range(len(script)):
        await serve(graph, f"paused-{count}", case.INPUT, script[:count])
    await serve(graph, "finished", case.INPUT, script)
