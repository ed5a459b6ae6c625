"""What these tests do with a controller."""

from pathlib import Path

from tests.support.controllers import back_to_decision, report_of, stored_events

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
    return await report_of(controller, dict(controller.session.recorder.model_calls))


async def replay(controller, *answers, branch=1):
    """From the branch's first decision."""
    await back_to_decision(controller, 1, branch)
    return await go(controller, *answers)


async def rerun(controller, *answers, branch=1):
    """From the branch's input."""
    await controller.seek(branch, 0, fork=True)
    return await go(controller, *answers)


async def events(controller, kind):
    """The branch's stored events of one kind, each as its data and `node`."""
    return await stored_events(controller, kind)


def line_of(file: str, text: str) -> int:
    lines = (GRAPHS / file).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return number
