"""Holds an imported case to what plain LangGraph does from scratch."""

from pathlib import Path

from graphdebug.debugger.replays import find_decision
from graphdebug.debugger.session import Session
from tests.importing.service import EXPECTED, fits


async def finish(session: Session, script: dict, first: int, trace: Path) -> None:
    """Give the answers from number `first` on. Nothing may run that a plain run would not."""
    for answer, ran in zip(script["answers"][first:], script["ran"][first + 1 :], strict=True):
        trace.write_text("")
        waiting = session.head.checkpoint.interrupts
        [asked] = [i for i in waiting if fits(answer.get("payload", i.payload), i.payload)]
        await session.answer(asked.id, answer["answer"])
        while (await session.go()).reason == "static pause":
            continue
        assert sorted(trace.read_text().splitlines()) == ran
    assert session.head.checkpoint.status == "done"
    assert fits(script["outcome"], session.head.state), session.head.state


async def replay_each_script(session: Session, name: str, trace: Path) -> None:
    original, *others = EXPECTED[name]["scripts"]
    assert fits(original["outcome"], session.head.state)
    for script in others:
        shared = next(
            n for n, each in enumerate(script["answers"]) if each != original["answers"][n]
        )
        step, _ = await find_decision(session.history, 1, shared + 1)
        await session.seek(1, step, fork=True)
        await finish(session, script, shared, trace)
