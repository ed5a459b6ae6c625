"""Guards what a program does outside any step: a script's start-up, and the program's end."""

import atexit
import contextlib
import ctypes
import gc
import io
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import NoReturn

from graphdebug.core.boundary import Io
from graphdebug.core.calls import START_UP, START_UP_NODE, DryChoice
from graphdebug.core.events import NoticeEvent
from graphdebug.core.protocol import CallReply, CallStarted
from graphdebug.engines.base import TaskLocation
from graphdebug.engines.support.failures import message_of
from graphdebug.worker.call_runner import HeldByDebugger
from graphdebug.worker.output import Output
from graphdebug.worker.watching.open_calls import outside_calls
from graphdebug.worker.watching.open_files import flush_open_files
from graphdebug.worker.watching.sink import CallSink

START_UP_LOCATION = TaskLocation(START_UP_NODE, START_UP_NODE, START_UP_NODE)


class StartUp:
    """What a script does before its first call of a graph. It is watched as a node is.

    It makes live objects, so no recorded result can stand in for it.
    """

    def __init__(self, ask: Callable[[CallStarted], CallReply]) -> None:
        self.is_running = self._may_write = False
        self._ask = ask

    def before_write(self, effect: str, io: Io | None) -> DryChoice:
        """Asks the debugger about the first write. To hold it, the debugger ends this worker."""
        if not self._may_write:
            asked = CallStarted(
                START_UP_NODE,
                slot=START_UP_NODE,
                fingerprint="",
                request=None,
                type="node",
                name=START_UP,
                effect=effect,
                io=io,
            )
            if choice := self._ask(asked).choice:
                return choice
            self._may_write = True
        return ""


class ProgramEnd:
    """The program's last `with` and `finally` blocks, which run once nobody can be asked."""

    def __init__(self, sink: CallSink, output: Output) -> None:
        self.has_come = False
        self._sink, self._output = sink, output

    def before_write(self, effect: str) -> None:
        """Holds the write, unless the last step's writes went out unasked."""
        guard = self._sink.guard
        # A worker that is still restoring only repeats a program that another worker has ended.
        if guard.holds_writes or guard.is_restoring:
            text = f"held a write at the program's end, as its last step was not live: {effect}"
            self._sink.emit(NoticeEvent("", text))
            raise HeldByDebugger

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        """Turns a failure of the block into a notice."""
        try:
            yield
            outside_calls.settle()
        except* (HeldByDebugger, SystemExit):
            pass
        except* Exception as errors:
            text = f"the program failed as it ended: {message_of(errors.exceptions[0])}"
            self._sink.emit(NoticeEvent("", text))
        self._output.flush()

    def exit(self) -> NoReturn:
        """Ends as Python would, but without freeing the libraries, which takes most of a second."""
        try:
            threading._shutdown()  # type: ignore[attr-defined]
            atexit._run_exitfuncs()
            self.flush_files()
            for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
                stream.flush()
            ctypes.CDLL(None).fflush(None)
        finally:
            os._exit(0)

    def flush_files(self) -> None:
        """Writes out the files that the program has left open."""
        with self.reporting():
            flush_open_files()
            for each in gc.get_objects():
                if type(each) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
                    with contextlib.suppress(OSError, ValueError):
                        each.flush()
