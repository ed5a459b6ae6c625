"""Keeps templates: processes that have imported a graph's libraries, and fork its workers.

They outlive any event loop, so everything here blocks. `worker/template` is the other side.
"""

import atexit
import contextlib
import functools
import json
import os
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from graphdebug.core.log import log
from graphdebug.core.protocol import BECAME, FORKED, PROGRESS, REFUSED, STALE, TEST_VARIABLE
from graphdebug.debugger.options import import_group
from graphdebug.debugger.remote.spawning import Child, Interpreter, dying_with_us, kill_group

SWITCH = "GRAPHDEBUG_SHARE_IMPORTS"
_MAX_KEPT = 2
_MAX_TRIES = 3
_EXIT_SECONDS = 1


class _Template:
    def __init__(self, interpreter: Interpreter, load: bytes, refused: list[str]) -> None:
        self._control, theirs = socket.socketpair()
        self._has_answered = self.is_retired = False
        self._turn = threading.Lock()
        output, writer = os.pipe()  # It reads its own output, to repeat it in each worker.
        os.set_blocking(writer, False)
        stdin, given = os.pipe()
        with contextlib.ExitStack() as stack, theirs, open(given, "wb") as request:
            with stack:
                for each in (stdin, writer, output):
                    stack.callback(os.close, each)
                self._process = interpreter.boot([stdin, writer, writer, output, theirs.fileno()])
            self.reaper = threading.Thread(target=self._reap, daemon=True)
            self.reaper.start()
            with contextlib.suppress(BrokenPipeError):
                request.raw.write(json.dumps([load.decode(), refused]).encode())
        log.info("started template %d in %s", self._process.pid, interpreter.folder)

    def ask(
        self, descriptors: Sequence[int], test: str | None, on_message: Callable[[bytes], None]
    ) -> tuple[bytes, bytes]:
        """Asks for a worker, and returns the answer. It is empty if the template has died."""
        with self._turn, contextlib.suppress(OSError), self._control.makefile("rb") as answers:
            with contextlib.suppress(OSError):  # One that has ended may have said why.
                socket.send_fds(self._control, [b" "], descriptors)
                self._control.sendall(json.dumps(test).encode() + b"\n")
            for line in answers:
                word, _, detail = line.rstrip(b"\n").partition(b" ")
                if word != PROGRESS:
                    self._has_answered |= word in (FORKED, BECAME)
                    return word, detail
                on_message(detail)
        return b"", b""

    def exit_status(self, pipe: int) -> int:
        """Waits for a worker's exit status. If the template reports none, it returns its own."""
        with open(pipe, "rb") as status:
            return int(status.read() or self._process.wait())

    def stop_importing(self) -> None:
        if not self._has_answered:
            self.retire()

    def retire(self) -> None:
        """Ends it, once the workers that it has forked have ended."""
        self.is_retired = True
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)
        if not self._has_answered and self.reaper.is_alive():
            kill_group(self._process.pid)

    def __del__(self) -> None:
        self._control.close()

    def _reap(self) -> None:
        with dying_with_us(self._process.pid):
            self._process.wait()


@dataclass
class _Recipe:
    """All that a library's import can depend on, apart from files."""

    interpreter: Interpreter
    load: bytes
    group: int
    refused: list[str] = field(default_factory=list, compare=False)
    template: _Template | None = field(default=None, compare=False)


_recipes: list[_Recipe] = []
"""The last ones used, oldest first."""
_lock = threading.Lock()


class PendingWorker:
    """A worker that is being started, from a template if possible. It may raise UsageError."""

    def __init__(self, interpreter: Interpreter, load: bytes, descriptors: Sequence[int]) -> None:
        """`load` is what a template prepares for, or empty if a new process is needed."""
        self._interpreter, self._descriptors = interpreter, descriptors
        self._is_cancelled = False
        self._recipe = _recipe_for(interpreter, load)
        self._template = self._recipe and _template_of(self._recipe)
        self._child = None if self._recipe else interpreter.boot(descriptors)

    def wait(self, on_message: Callable[[bytes], None]) -> Child | None:
        """Returns the worker, or None if this was cancelled before there was one."""
        for _ in range(_MAX_TRIES):
            if not self._recipe or self._is_cancelled:
                break
            template = self._template = _template_of(self._recipe)
            if self._is_cancelled:
                template.stop_importing()
            status, writer = os.pipe()
            test = self._interpreter.environment.get(TEST_VARIABLE)
            word, detail = template.ask([*self._descriptors, writer], test, on_message)
            os.close(writer)
            log.info("the template answered: %s", word.decode() or "nothing")
            if word != FORKED:
                template.retire()
            if word == BECAME:
                # If the spare fails, the next worker's start will say what is wrong.
                with contextlib.suppress(Exception):
                    _template_of(self._recipe)  # The spare.
            if word in (FORKED, BECAME):
                return Child(int(detail), functools.partial(template.exit_status, status))
            os.close(status)
            if word == REFUSED:
                self._recipe.refused.append(detail.decode())
            elif word != STALE:
                break
        if self._child or self._is_cancelled:
            return self._child
        return self._interpreter.boot(self._descriptors)

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._template:
            self._template.stop_importing()


def _recipe_for(interpreter: Interpreter, load: bytes) -> _Recipe | None:
    """Returns how to make the worker's template, or None if no second worker is likely."""
    if not load or os.environ.get(SWITCH) == "0":
        return None
    wanted = _Recipe(interpreter, load, import_group.get() or 1)
    with _lock:
        known = next((each for each in _recipes if _is_same(each, wanted)), None)
        _recipes[:] = [*(each for each in _recipes if each is not known), known or wanted]
        if len(_recipes) > _MAX_KEPT and (oldest := _recipes.pop(0).template):
            oldest.retire()
    return known or (wanted if import_group.get() else None)


def _is_same(one: _Recipe, other: _Recipe) -> bool:
    def without_test(recipe: _Recipe) -> _Recipe:
        environment = recipe.interpreter.environment | {TEST_VARIABLE: ""}
        return replace(recipe, interpreter=replace(recipe.interpreter, environment=environment))

    return without_test(one) == without_test(other)


def _template_of(recipe: _Recipe) -> _Template:
    with _lock:
        if not recipe.template or recipe.template.is_retired:
            recipe.template = _Template(recipe.interpreter, recipe.load, recipe.refused)
        return recipe.template


@atexit.register
def _end_templates() -> None:
    templates = [each.template for each in _recipes if each.template]
    for template in templates:
        template.retire()
    for template in templates:
        template.reaper.join(_EXIT_SECONDS)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_recipes.clear)
