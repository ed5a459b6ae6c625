"""Stops the import of a module that is really a script: one that prompts or runs its graph."""

import builtins
import contextlib
import linecache
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType

from graphdebug.core.errors import UsageError
from graphdebug.core.limits import LOAD_SECONDS
from graphdebug.engines.support.sources import user_frames

NO_TERMINAL = "input() has no terminal under graphdebug. Ask with interrupt() instead"
_FIRST_NOTICE_SECONDS = 5

_read_input: Callable[[object], str] = input


class ScriptStarted(BaseException):
    """Cuts an import short. It is not an Exception, so that the script can't catch it."""

    def __init__(self, action: str, frame: FrameType | None) -> None:
        super().__init__(f"{_where(frame)} {action} while it is imported")
        self.place = _where(frame)
        self.prompts = action.endswith("input()")


@contextlib.contextmanager
def guarded_import(
    name: str, notify: Callable[[str], None], report: Callable[[str], None]
) -> Iterator[Callable[[], None]]:
    """Stops an import that prompts or runs its graph, and reports one that is slow.

    Yields a function for the engines to call when a graph starts to run.
    """
    finished = threading.Event()

    def no_input(_prompt: object = "") -> str:
        if not finished.is_set():
            raise ScriptStarted("calls input()", next(user_frames(), None))
        raise EOFError(NO_TERMINAL)

    def graph_started() -> None:
        frames = [] if finished.is_set() else list(user_frames())
        module = next((frame for frame in frames if frame.f_code.co_name == "<module>"), None)
        if module and _has_made_its_graph(module, name) and module is frames[-1]:
            raise ScriptStarted("runs its graph", module)
        if module:
            notify(f"{_where(module)} runs a graph while it is imported, outside the debugger")

    replace_input(no_input)
    report_delay(finished, report)
    try:
        yield graph_started
    except ScriptStarted as script:
        raise needs_main_guard(script) from None
    finally:
        finished.set()


def replace_input(read: Callable[[object], str]) -> None:
    """Has `input` call `read`, also in a library such as click, which keeps the first it sees."""
    global _read_input
    _read_input, builtins.input = read, _input


def _input(prompt: object = "") -> str:
    return _read_input(prompt)


def report_delay(finished: threading.Event, report: Callable[[str], None]) -> threading.Thread:
    """Says now and then where the calling thread is, until `finished` is set."""
    importing = threading.get_ident()

    def watch() -> None:
        started = time.monotonic()
        wait = _FIRST_NOTICE_SECONDS
        while not finished.wait(wait):
            frame = next(user_frames(sys._current_frames()[importing]), None)
            seconds, wait = time.monotonic() - started, min(wait * 2, LOAD_SECONDS // 5)
            report(f"still importing after {seconds:.0f} s, in {_where(frame)}{_line_of(frame)}")

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    return watcher


def needs_main_guard(script: ScriptStarted) -> UsageError:
    option = "--script" if script.prompts else "--main"
    return UsageError(
        f'{script}. Move that under `if __name__ == "__main__":`,'
        f" or give {option}, which runs the file as python would"
    )


def _has_made_its_graph(module: FrameType, name: str) -> bool:
    return not name or name.partition(".")[0] in module.f_globals


def _where(frame: FrameType | None) -> str:
    if frame is None:
        return "a library"
    return f"{os.path.basename(frame.f_code.co_filename)} line {frame.f_lineno}"


def _line_of(frame: FrameType | None) -> str:
    line = frame and linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
    return f": {line}" if line else ""
