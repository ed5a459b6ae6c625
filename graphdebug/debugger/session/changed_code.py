"""Tells whether changed code still asks the question that the user is answering."""

from graphdebug.core.checkpoints import Checkpoint, Interrupt
from graphdebug.core.errors import UsageError
from graphdebug.core.text import brief
from graphdebug.core.values import same
from graphdebug.debugger.queries.volatile import Tolerance
from graphdebug.debugger.replay.questions import find_same_question
from graphdebug.store.history import History

_STEPS_LOOKED_BACK = 50
_STEP_KINDS = ("step", "failure", "held")


class QuestionChanged(UsageError):
    """The code has changed, and no longer asks what was answered. The answer was not sent."""


def asked_again(
    asked: Interrupt, waiting: list[Interrupt], now: Checkpoint, tolerance: Tolerance
) -> Interrupt:
    """Returns the waiting interrupt that repeats `asked`. Raises QuestionChanged if none does."""
    found = find_same_question(asked, waiting, tolerance)
    if found and same(found.schema, asked.schema):
        return found
    again = [each for each in waiting if each.path == asked.path]
    change = "no longer asks that"
    if now.held:
        change = f"has not asked again, as the step was held ({now.held})"
    elif now.failure:
        change = "has not asked again, as the step failed"
    elif found:
        change = "now takes an answer of another form"
    elif again:
        change = f"now asks {brief(again[0].payload, 120)}"
    raise QuestionChanged(f"the code has changed, and {asked.node} {change}. No answer was sent")


async def skipped_question(history: History, branch: int, head: Checkpoint) -> Interrupt | None:
    """Returns the question that changed code has just gone past without an answer, if any."""
    if head.kind not in _STEP_KINDS or head.status == "done":
        return None
    earlier = await history.checkpoints(branch, head.step - _STEPS_LOOKED_BACK, head.step - 1)
    pause = next((e for e in reversed(earlier) if e.kind not in _STEP_KINDS), None)
    if not (pause and pause.interrupts and pause.code != head.code):
        return None
    # Asking again may take several steps. Once one was past, the user has chosen to continue.
    steps = (each for each in earlier if each.step > pause.step and each.kind == "step")
    return None if any(is_past(pause, each) for each in steps) else pause.interrupts[0]


def is_past(pause: Checkpoint, later: Checkpoint) -> bool:
    """Returns True if the nodes that waited at `pause` have finished by `later`."""
    return bool(later.finished or later.next_tools or not set(pause.next).issuperset(later.next))
