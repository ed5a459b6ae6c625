"""Makes threads as a deployed service would: with plain LangGraph, and no graphdebug."""

import copy
import json

from langgraph.types import Command

from tests.support.commands import CASES

FOLDER = CASES / "langgraph"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def config(thread: str) -> dict:
    return {"configurable": {"thread_id": thread}}


def fits(part, whole) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and fits(item, whole[key]) for key, item in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(fits, part, whole))
    return part == whole


async def serve(graph, thread: str, given, answers: list[dict], **options) -> None:
    """Run a thread until its answers are used up. They have the form of the cases' scripts."""

    async def advance(move):
        result = await graph.ainvoke(copy.deepcopy(move), config(thread), version="v2", **options)
        while not result.interrupts and (await graph.aget_state(config(thread))).next:
            result = await graph.ainvoke(None, config(thread), version="v2", **options)
        return result.interrupts

    waiting = await advance(given)
    for answer in answers:
        [asked] = [
            each for each in waiting if fits(answer.get("payload", {}) or each.value, each.value)
        ]
        waiting = await advance(Command(resume={asked.id: answer["answer"]}))


async def serve_case(case, saver) -> None:
    """The thread `finished`, and `paused-N` for each number of answers short of that."""
    graph, script = case.graph.copy({"checkpointer": saver}), case.SCRIPTS[0]
    for count in range(len(script)):
        await serve(graph, f"paused-{count}", case.INPUT, script[:count])
    await serve(graph, "finished", case.INPUT, script)
