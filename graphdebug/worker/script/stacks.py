"""Reads a script's place from the user's frames: its function, their source and their locals."""

import linecache
import os
import sys
import threading
from collections.abc import Callable, Sequence
from types import FrameType

from graphdebug.core.graph import Source
from graphdebug.core.limits import MAX_SHOWN_VALUES
from graphdebug.core.values import Json
from graphdebug.engines.support.sources import source_of_frame, user_frames
from graphdebug.worker.lines.copying import ValueCopier, is_code, is_data
from graphdebug.worker.watching.callers import users_line

_MODULE = "<module>"
_LIBRARY_VALUES = 100
"""How much is shown of a library's object, such as a reply or an agent."""


def users_stack() -> Sequence[FrameType]:
    """Returns the user's frames that led here, or on a library's own thread the main thread's."""
    main = threading.main_thread().ident or 0
    return users_line().stack or list(user_frames(sys._current_frames()[main]))


def function_in(stack: Sequence[FrameType]) -> str:
    """Names the innermost function. A module's own lines go by the name of its file."""
    for code in (frame.f_code for frame in stack):
        if code.co_name == _MODULE:
            return os.path.basename(code.co_filename)
        if not code.co_name.startswith("<"):
            return code.co_qualname.replace(".<locals>", "")
    return ""


def stack_sources(stack: Sequence[FrameType]) -> tuple[Source, ...]:
    def source(frame: FrameType) -> Source:
        if frame.f_code.co_name != _MODULE:
            return source_of_frame(frame)
        file = frame.f_code.co_filename
        return Source(_MODULE, file, 1, "".join(linecache.getlines(file)), frame.f_lineno)

    return tuple(map(source, stack))


def locals_in(
    scopes: Sequence[dict[str, object]], conceal: Callable[[str, str], None]
) -> dict[str, Json]:
    """Copies the variables of some scopes, innermost first. `conceal` gets each credential."""
    variables: dict[str, object] = {}
    for scope in scopes:
        variables |= {name: value for name, value in dict(scope).items() if name not in variables}
    secrets: dict[str, str] = {}
    shown = {}
    for name, value in variables.items():
        if name.isidentifier() and not name.startswith("__") and not is_code(value):
            budget = MAX_SHOWN_VALUES if is_data(value) else _LIBRARY_VALUES
            shown[name] = ValueCopier(budget, secrets).copy(value, name)
    for secret, name in secrets.items():
        conceal(name, secret)
    return shown
