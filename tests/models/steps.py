"""What these tests do with a controller."""

from pathlib import Path

from graphdebug.core.records import to_json
from graphdebug.debugger.queries.replays import find_decision
from graphdebug.debugger.queries.report import branch_report

GRAPHS = Path(__file__).parent / "graphs"


def graph(name: str) -> str:
    return str(GRAPHS / name)


async def begin(controller, given, *answers):
    await controller.start(given)
    return await go(controller, *answers)


async def go(controller, *answers):
    """Continues with these answers, and returns the branch's report."""
    if controller.head.checkpoint.status != "paused":
        await controller.run()
    for answer in answers:
        await controller.answer(controller.waiting().id, answer)
        await controller.run()
    return await branch_report(
        controller.history,
        controller.branch,
        controller.head,
        dict(controller.session.recorder.model_calls),
    )


async def replay(controller, *answers, branch=1):
    """From the branch's first decision."""
    step, _ = await find_decision(controller.history, branch, 1)
    await controller.seek(branch, step, fork=True)
    return await go(controller, *answers)


async def rerun(controller, *answers, branch=1):
    """From the branch's input."""
    await controller.seek(branch, 0, fork=True)
    return await go(controller, *answers)


async def events(controller, kind):
    """The branch's stored events of one kind, each as its data and `node`."""
    stored = await controller.history.events(controller.branch)
    return [to_json(event) for _, event in stored if event.kind == kind]


def line_of(file: str, text: str) -> int:
    lines = (GRAPHS / file).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return number
