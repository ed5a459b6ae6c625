"""Errors that the user can fix."""

from typing import Literal

ErrorCode = Literal[
    "no_such_run",
    "no_runs",
    "no_input_yet",
    "input_does_not_fit",
    "turn_unfinished",
    "turn_finished",
    "tip_has_moved",
    "needs_edit",
    "question_skipped",
    "busy",
    "running",
    "past_differs",
]
"""An error whose way out differs between front ends: a command to run, or a key to press."""


class UsageError(Exception):
    """A bad target, answer, edit or database. What was refused is not stored.

    `message` is one line that names the cause. It also names the way out, unless the error has a
    `code`: then the front end adds that, from the code and from the `ref` and `step` of the
    checkpoint concerned. `traceback` holds the user's own frames, if their code raised.
    """

    def __init__(
        self,
        message: str,
        traceback: str = "",
        *,
        code: ErrorCode | None = None,
        ref: str = "",
        step: int = 0,
    ) -> None:
        super().__init__(message)
        self.message, self.traceback = message, traceback
        self.code, self.ref, self.step = code, ref, step


class Stopped(UsageError):
    """The user stopped the graph before the move had finished."""

    def __init__(self) -> None:
        super().__init__("stopped")
