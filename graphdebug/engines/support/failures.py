"""Describes an exception for the user: the cause in one line, and only their own frames."""

import re
import traceback

from graphdebug.core.checkpoints import Failure
from graphdebug.core.errors import UsageError
from graphdebug.core.log import log_internal_error
from graphdebug.core.text import brief, one_line
from graphdebug.engines.base import Unstorable
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.sources import is_users, source_of_frame

_MAX_FRAMES = 50
_MAX_ERROR_TEXT = 100_000
_INTERNAL_PACKAGES = ("graphdebug.core", "graphdebug.engines", "graphdebug.worker")
_WRONG_ARGUMENTS = re.compile(r"\S+\(\) (takes|got|missing) ")
"""Python raises this in the caller's frame, so it is how the user's wrong signature looks."""


def failure_of(error: BaseException, node: str = "") -> Failure:
    frames = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_users(frame.f_code.co_filename)
    ]
    if not frames:
        return Failure(unexpected_message(error), node)
    frame, line = frames[-1]
    variables = {
        name: brief(plain(value), 2_000)
        for name, value in frame.f_locals.items()
        if not name.startswith("__")
    }
    source = source_of_frame(frame, line)
    return Failure(message_of(error), node, traceback_of(error), source, variables)


def unexpected_message(error: BaseException) -> str:
    """Words an error that no code expected, and logs it if it looks like our own fault."""
    message = message_of(error)
    return f"{message}. {log_internal_error(error)}" if _is_internal(error) else message


def message_of(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"it exited with sys.exit({error.code!r})"
    if isinstance(error, UsageError | Unstorable):
        return _cut(str(error))
    text = one_line(" ".join(_cut(_text_of(error)).split()), 2_000)
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def traceback_of(error: BaseException) -> str:
    """Returns the traceback without library frames, or "" if the user's code is not in it."""
    report = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in report.stack if is_users(frame.filename)][-_MAX_FRAMES:]
    if not frames and not isinstance(error, SyntaxError):
        return ""
    report.__notes__ = None
    lines = [*traceback.format_list(frames), _cut("".join(report.format_exception_only()))]
    return "".join(["Traceback (most recent call last):\n", *lines]).rstrip()


def _cut(text: str) -> str:
    if len(text) <= _MAX_ERROR_TEXT:
        return text
    return f"{text[:_MAX_ERROR_TEXT]}… [cut: the error had {len(text):,} characters]"


def _is_internal(error: BaseException) -> bool:
    """Returns True if the worker or an engine raised `error`, with no user code on the stack."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return (
        isinstance(error, AssertionError | AttributeError | LookupError | NameError | TypeError)
        and bool(frames)
        and not _WRONG_ARGUMENTS.match(_text_of(error))
        and frames[-1].f_globals.get("__name__", "").startswith(_INTERNAL_PACKAGES)
        and not any(is_users(frame.f_code.co_filename) for frame in frames)
    )


def _text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""
