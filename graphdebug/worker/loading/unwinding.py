"""Ends a `--main` script from inside the call that was taken over, on any thread or task.

Only an exception can leave a call that has no result. A transaction's `with` would see that
exception and roll back, and a bare `except` would go on to the lines that follow. So `make_endable`
rewrites the script's blocks, and they are left as a `return` would leave them.
"""

import ast
import asyncio
import builtins
import re
import signal
import sys
import threading
import time
import weakref
from typing import Any

from graphdebug.engines.support.event_loop import running_task
from graphdebug.engines.support.sources import user_frames
from graphdebug.worker.call_runner import HeldByDebugger

_WAKE_UP = signal.SIGURG
_PATIENCE_SECONDS = 3
"""How long the rest of the script waits for the end to reach it by itself."""
_POLL_SECONDS = 0.01


class ScriptEnded(BaseException):
    """Raised by the call that was taken over."""


class CallDropped(BaseException):
    """Raised by any other call of a graph. That has not run, so its blocks see a failure."""


class _LeavesTheLoop(ScriptEnded, SystemExit):
    """asyncio lets only this kind of exception out of a callback."""


class Unwinding:
    """Takes the script's end from the call that was taken over to its other tasks and threads."""

    def __init__(self) -> None:
        self.has_begun = threading.Event()
        self._has_failed = False
        self._thread = threading.main_thread()
        self._makers: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
        """For each task, the task that made it."""
        self._tasks: set[Any] = set()
        """The call's task, and each task above it that the end has reached."""

    def prepare(self) -> None:
        """Call it on the main thread, before the script starts."""
        vars(builtins).update({_ENDS: self._ends, _ENDS_WELL: self._ends_well})
        signal.signal(_WAKE_UP, self._end_main_thread)
        create = asyncio.BaseEventLoop.create_task

        def create_task(loop: Any, *arguments: Any, **options: Any) -> Any:
            task = create(loop, *arguments, **options)
            self._makers[task] = asyncio.current_task(loop)
            task.add_done_callback(self._end_maker_of)  # It runs before any waiter wakes.
            return task

        asyncio.BaseEventLoop.create_task = create_task  # type: ignore[method-assign, assignment]

    def begin(self, *, has_failed: bool) -> ScriptEnded:
        """Starts to end the script. Returns the exception that the call must raise."""
        self._has_failed = has_failed
        self._thread = threading.current_thread()
        self._tasks.add(running_task())
        report = threading.excepthook
        threading.excepthook = lambda it: None if self.is_end(it.exc_value) else report(it)
        self.has_begun.set()
        if self._thread is not threading.main_thread():
            signal.pthread_kill(threading.main_thread().ident or 0, _WAKE_UP)
        return ScriptEnded()

    def is_end(self, error: BaseException | None) -> bool:
        """Returns True for an exception that only unwinds the script."""
        if isinstance(error, BaseExceptionGroup):
            return all(map(self.is_end, error.exceptions))
        kinds = ScriptEnded | CallDropped | HeldByDebugger | asyncio.CancelledError
        return self.has_begun.is_set() and isinstance(error, kinds)

    def _ends(self) -> tuple[type[BaseException], ...]:
        """Returns the types for a rewritten `except`: all if the script is ending, else none."""
        error = sys.exception()
        if isinstance(error, asyncio.CancelledError):
            task = running_task()
            if task is not None and task not in self._tasks:
                return ()  # Another task is cancelled as it is when any script ends.
        return (BaseException,) if self.is_end(error) else ()

    def _ends_well(self) -> tuple[type[BaseException], ...]:
        """As `_ends`, unless the blocks must see a failure and roll back."""
        return () if self._has_failed or isinstance(sys.exception(), CallDropped) else self._ends()

    def _end_maker_of(self, task: Any) -> None:
        """Cancels the task that made an ended one, as it might catch the end and go on."""
        if task not in self._tasks:
            return
        if not task.cancelled() and self.is_end(task._exception):
            task.exception()  # Or asyncio would log that nobody has seen it.
        maker = self._makers.get(task)
        while maker and maker.done():
            maker = self._makers.get(maker)
        if maker:
            self._tasks.add(maker)
            maker.cancel()
        else:
            task.get_loop().call_later(_PATIENCE_SECONDS, _leave_the_loop)

    def _end_main_thread(self, *_: object) -> None:
        """Ends the main thread, which may be waiting for the call's thread and would go on."""
        if not self.has_begun.is_set():
            return
        if loop := asyncio._get_running_loop():
            loop.call_soon_threadsafe(loop.call_later, _PATIENCE_SECONDS, _leave_the_loop)
            return
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline and _runs_users_code(self._thread):
            time.sleep(_POLL_SECONDS)
        raise ScriptEnded


def _runs_users_code(thread: threading.Thread) -> bool:
    frame = sys._current_frames().get(thread.ident or 0)
    return bool(frame and next(user_frames(frame), None))


def _leave_the_loop() -> None:
    """Ends a loop that would run on, as a server's does."""
    raise _LeavesTheLoop


# Rewriting the script's blocks.

# The rewritten `except` clauses call these built-in names, which give the types to catch.
_ENDS, _ENDS_WELL = "__graphdebug_ends__", "__graphdebug_ends_well__"
_CAUGHT = "__graphdebug_caught__"
# These wait for their other tasks, unless an exception has those cancelled.
_TASK_GROUP = re.compile(r"TaskGroup|task_group")
_CATCHES_ALL = re.compile(r"BaseException|Cancelled|SystemExit")
_COMMIT = re.compile(r"(?:await )?(\w+)[\w.]*\.commit\(\)")
_TURNS_BACK = (ast.Return, ast.Raise, ast.Assert, ast.Break, ast.Continue)


# Until a script is taken over, they catch nothing.
vars(builtins).update({_ENDS: tuple, _ENDS_WELL: tuple})


def make_endable(node: ast.AST) -> None:
    """Rewrites a tree in place. Its lines keep their numbers."""
    if isinstance(node, ast.With | ast.AsyncWith) and node.items[1:]:
        # The end may come while an inner item is left, as when a pool waits for its threads.
        inner = ast.copy_location(type(node)(items=node.items[1:], body=node.body), node)
        node.items, node.body = node.items[:1], [inner]
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            make_endable(child)
    if isinstance(node, ast.Try):
        if any(not h.type or _CATCHES_ALL.search(ast.unparse(h.type)) for h in node.handlers):
            node.handlers[:0] = _try([], _ENDS, "raise", node).handlers
        if node.orelse and (commit := _commit_in(node.orelse[0])):
            node.handlers[:0] = _try([], _ENDS_WELL, f"{commit[0]}; raise", node).handlers
    for field in ("body", "orelse"):
        if isinstance(block := getattr(node, field, None), list):
            block[:] = [new for old in _committing(block) for new in _ending_quietly(old)]


def _ending_quietly(node: ast.stmt) -> list[ast.stmt]:
    """Has a `with` catch the script's end inside itself, and raise it again once it has ended."""
    if not isinstance(node, ast.With | ast.AsyncWith):
        return [node]
    if any(_TASK_GROUP.search(ast.unparse(item)) for item in node.items):
        return [node]
    node.body = [_try(node.body, _ENDS_WELL, f"{_CAUGHT} = {_CAUGHT}error__", node)]
    return [_parse(f"{_CAUGHT} = None", node), node, _parse(f"if {_CAUGHT}: raise {_CAUGHT}", node)]


def _committing(block: list[ast.stmt]) -> list[ast.stmt]:
    """Has a `commit()` still run if the script ends in the statements that lead straight to it."""
    result: list[ast.stmt] = []
    for statement in block:
        if commit := _commit_in(statement):
            start = len(result)
            while start and _leads_on(result[start - 1], commit[1]):
                start -= 1
            if leading := [new for old in result[start:] for new in _ending_quietly(old)]:
                result[start:] = [_try(leading, _ENDS_WELL, f"{commit[0]}; raise", statement)]
        result.append(statement)
    return result


def _commit_in(statement: ast.stmt) -> re.Match[str] | None:
    return _COMMIT.fullmatch(ast.unparse(statement)) if isinstance(statement, ast.Expr) else None


def _leads_on(statement: ast.stmt, connection: str) -> bool:
    """Returns False if a statement makes the connection, or may keep it from being committed."""
    match statement:
        case ast.ImportFrom() | ast.Import() | ast.Expr(ast.Constant()):
            return False  # Some of these must stay at the top.
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return True
    for node in ast.walk(statement):
        match node:
            case ast.Name(name, ast.Store()) if name == connection:
                return False
            case ast.Attribute(attr="commit" | "rollback" | "exit") | ast.Name("exit"):
                return False
        # Those of `_try` have no column.
        if isinstance(node, _TURNS_BACK) and node.end_col_offset:
            return False
    return True


def _try(body: list[ast.stmt], catches: str, handler: str, place: ast.stmt) -> ast.Try:
    made = _parse(f"try: pass\nexcept {catches}() as {_CAUGHT}error__: {handler}", place)
    assert isinstance(made, ast.Try)
    made.body = body
    return made


def _parse(text: str, place: ast.stmt) -> ast.stmt:
    [statement] = ast.parse(text).body
    for node in ast.walk(statement):
        vars(node).update(lineno=place.lineno, end_lineno=place.lineno)
        vars(node).update(col_offset=0, end_col_offset=0)
    return statement
