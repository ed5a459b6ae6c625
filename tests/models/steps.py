"""What these tests do with a session."""

from pathlib import Path

from graphdebug.debugger.queries.replays import find_decision
from graphdebug.debugger.queries.report import branch_report

GRAPHS = Path(__file__).parent / "graphs"


def graph(name: str) -> str:
    return str(GRAPHS / name)


async def begin(session, given, *answers):
    await session.start(given)
    return await go(session, *answers)


async def go(session, *answers):
    """Go on with these answers, and return the branch's report."""
    if session.head.checkpoint.status != "paused":
        await session.go()
    for answer in answers:
        await session.answer(session.waiting().id, answer)
        await session.go()
    return await branch_report(session.history, session.branch, session.head, session.model_calls)


async def replay(session, *answers, branch=1):
    """From the branch's first decision."""
    step, _ = await find_decision(session.history, branch, 1)
    await session.seek(branch, step, fork=True)
    return await go(session, *answers)


async def rerun(session, *answers, branch=1):
    """From the branch's input."""
    await session.seek(branch, 0, fork=True)
    return await go(session, *answers)


async def events(session, kind):
    """The branch's stored events of one kind, each as its data and `node`."""
    stored = await session.history.events(session.branch)
    return [{"node": event.node, **event.data} for _, event in stored if event.kind == kind]


def line_of(file: str, text: str) -> int:
    lines = (GRAPHS / file).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return number
