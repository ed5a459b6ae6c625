"""Makes the debugger's moves on a script. Each step goes from a prompt or model call to the next.

A process can only go forwards. So the debugger starts a new worker for any other checkpoint than
the last, and the script catches up there.
"""

import _thread
import atexit
import contextlib
import json
import logging
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import NoReturn

from graphdebug.core.checkpoints import CheckpointValues, Interrupt, StepReport
from graphdebug.core.errors import UsageError
from graphdebug.core.events import NodeEvent
from graphdebug.core.graph import END, START, Edge, Graph
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.moves import Answer, Continue, Move, Start
from graphdebug.core.records import from_json, to_json
from graphdebug.core.text import listing
from graphdebug.core.values import Json
from graphdebug.engines.base import Abandoned, CannotContinue, TaskLocation
from graphdebug.engines.support.failures import failure_of
from graphdebug.engines.support.sources import is_users
from graphdebug.worker.host import WorkerHost
from graphdebug.worker.loading.loader import as_usage_error, sparing_the_collector
from graphdebug.worker.loading.main_module import MainModule
from graphdebug.worker.loading.versions import SourceTracker
from graphdebug.worker.script.gates import Gates, Position, Stop
from graphdebug.worker.script.listings import watch_listings
from graphdebug.worker.script.outline import outline
from graphdebug.worker.script.prompts import watch_prompts
from graphdebug.worker.script.stacks import function_in
from graphdebug.worker.watching import callers
from graphdebug.worker.watching.kernel import kernel

_DRIVERS_BASE = "graphdebug.worker.watching.drivers.base"


def watch_script(host: WorkerHost) -> None:
    """Call it before any library is imported, as one may keep `sys.stdin` or `getpass`."""

    def ask(argument: str, **more: Json) -> Json:
        assert isinstance(host.script, Gates), "a template refuses an import that asks"
        return host.script.ask(argument, **more)

    watch_prompts(ask)
    watch_listings(host.boundary)


class ScriptEngine:
    """Implements Engine for `--script`."""

    def __init__(
        self, launch: Launch, location: GraphLocation, host: WorkerHost, sources: SourceTracker
    ) -> None:
        """Compiles the script, and runs none of it."""
        self._host, self._location = host, location
        self._program = program = _Program(launch, location, host, sources)
        self._graph = outline(program.path, launch.forced_model)
        self._name = self._graph.name
        self._gates = host.script = Gates(host, self._name)
        self._position = Position()
        self._stop: Stop | None = None
        """Where the script waits, once it has started."""
        self._lanes: dict[str, int] = {}

    def run_script(self, serve: Callable[[], None]) -> NoReturn:
        """Calls `serve` on a hidden thread, and runs the script on this one at the first move."""
        gates = self._gates

        def serve_as_engine() -> None:
            gates.engines_thread = threading.get_ident()
            serve()

        callers.keeps_stacks = True
        self._host.output.on_stdout = gates.note_output
        _thread.start_new_thread(serve_as_engine, ())
        gates.wait_while_stopped()
        gates.end(self._program.run(), self._program.variables)
        raise AssertionError("a script that has ended takes no step")

    def describe(self) -> Graph:
        return self._graph

    def restore(self, snapshot: Json) -> None:
        self._position = from_json(Position, snapshot or {})

    def has_running_nodes(self) -> bool:
        return False

    def locate(self) -> TaskLocation | None:
        self._gates.wait_while_stopped()
        if self._program.is_importing_library:
            return None
        node = function_in(callers.users_line().stack) or self._name
        return TaskLocation(node, node, node)

    def move(self, move: Move) -> None:
        is_plain_answer = isinstance(move, Answer) and not (move.goto or move.update)
        if isinstance(move, Start):
            self._start(move)
        elif not (isinstance(move, Continue) or is_plain_answer):
            raise UsageError(
                "a script's variables can't be edited, and it takes no goto or update."
                " Change an answer, a model's reply or the code"
            )
        elif self._stop is None:
            self._gates.transcript.restore(self._host.state)
            if self._position.node and not self._catch_up():
                return
        if isinstance(move, Answer):
            self._answer(move.value)
        while self._step():
            pass

    def _start(self, move: Start) -> None:
        if self._position.node or move.input not in (None, {}):
            raise UsageError(
                f"{self._name} is run as a script, which takes no input. Answer its prompts with"
                f" --answer. To load only a graph in it, name that, as in {self._name}:graph"
            )
        report = StepReport("input", next=(self._name,), edges=(Edge(START, self._name),))
        self._report(report, {})

    def _catch_up(self) -> bool:
        """Runs the script up to the checkpoint. Returns False if that has ended the move."""
        position, gates = self._position, self._gates
        may_write = not self._host.guard.is_dry or self._host.guard.allowed
        if position.uncommitted and may_write:
            raise CannotContinue(
                f"the script had an open transaction in {listing(position.uncommitted)} here, and"
                " that ended with its process. Replay from a step before its first write, with"
                " --yes and the answers up to its commit"
            )
        gates.catch_up_with(position)
        stop = self._stop = gates.run_on()
        if stop.kind == ("prompt" if position.is_asking else "call"):
            return True
        # The code has changed, and makes no model call here.
        return self._report_stop(stop, None)

    def _answer(self, answer: Json) -> None:
        assert self._stop
        self._stop.answer = answer
        self._position = replace(self._position, is_answered=True)
        is_secret = self._stop.payload.get("password")
        self._gates.transcript.add_answer("(a password)" if is_secret else _as_text(answer))
        self._report(StepReport("decision", next=(self._stop.node,)), self._stop.locals)

    def _step(self) -> bool:
        """Runs the script to its next stop, and reports it. Returns True if the move goes on."""
        position, stop = self._position, self._stop
        if stop and position.is_asking and not position.is_answered:
            return self._report_stop(stop, None)
        if stop:
            stop.answer = _as_text(stop.answer)
        started = time.perf_counter()
        self._stop = self._gates.run_on()
        return self._report_stop(self._stop, round((time.perf_counter() - started) * 1000, 1))

    def _report_stop(self, stop: Stop, ms: float | None) -> bool:
        """Makes a checkpoint of a stop. Returns True if the move goes on.

        `ms` is how long the step took, or None if the script has only got back to its place.
        """
        before, gates = self._position, self._gates
        node = before.node or self._name
        if stop.kind == "halt":  # The host knows why, and reports that in place of this.
            self._host.checkpoint(StepReport("step"), CheckpointValues({}, None))
            raise Abandoned
        if stop.error and not isinstance(stop.error, SystemExit):
            self._fail(stop.error)
            return False
        overlaps = bool(gates.open_calls)
        self._position = now = Position(
            stop.node,
            gates.prompts,
            is_asking=stop.kind == "prompt",
            failures=dict(gates.failures),
            uncommitted=_open_writes(before.uncommitted),
            forks=before.forks + 1 if overlaps and not before.is_in_fork else before.forks,
            is_in_fork=overlaps,
            has_forked=overlaps or (before.has_forked and stop.kind == "call"),
        )
        report = StepReport("step", next=(stop.node,))
        if ms is not None:
            self._host.emit(NodeEvent(node, ms, {}))
            # Functions whose calls overlap may finish in any order.
            lane = f"{now.forks}.{self._lanes.setdefault(node, len(self._lanes))}"
            lanes = (lane,) if overlaps or before.is_in_fork else ()
            edge = Edge(node, END if stop.kind == "end" else stop.node)
            report = replace(report, finished=(node,), edges=(edge,), lanes=lanes)
        if stop.kind == "prompt":
            if ms is not None or not before.is_asking:
                gates.transcript.add_prompt(stop.payload["prompt"])
            asked = Interrupt(str(gates.prompts + 1), stop.node, stop.payload, stack=stop.stack)
            report = replace(report, kind="interrupt", status="paused", interrupts=(asked,))
        elif stop.kind == "end":
            report = replace(report, status="done", next=())
        self._report(report, stop.locals, self._exit_status(stop.error))
        return not report.ends_move

    def _exit_status(self, error: BaseException | None) -> int:
        code = error.code if isinstance(error, SystemExit) else None
        status = code if isinstance(code, int) else int(code is not None)
        if status:
            said = "" if isinstance(code, int) else f": {code}"
            self._host.notify(f"the script exited with status {status}{said}")
        return status

    def _fail(self, error: BaseException) -> None:
        failure = failure_of(error)
        source = failure.source
        node = source.name if source and not source.name.startswith("<") else self._name
        if isinstance(error, ModuleNotFoundError):
            failure = replace(failure, message=as_usage_error(error, self._location).message)
        self._host.fail(replace(failure, node=node))

    def _report(self, report: StepReport, variables: dict[str, Json], status: int = 0) -> None:
        state = self._gates.transcript.state() | {"locals": variables}
        if status:
            state["exit_status"] = status
        self._host.checkpoint(report, CheckpointValues(state, to_json(self._position)))


def _as_text(answer: Json) -> str:
    return answer if isinstance(answer, str) else json.dumps(answer)


def _open_writes(earlier: tuple[str, ...]) -> tuple[str, ...]:
    """Names the databases with uncommitted writes. There are none if no driver is imported."""
    drivers = sys.modules.get(_DRIVERS_BASE)
    return tuple(drivers.with_open_writes(earlier)) if drivers else ()


class _Imports(threading.local):
    is_in_library = False


class _Program:
    """Runs a script's file from its first line to its exit, as `python` would."""

    def __init__(
        self, launch: Launch, location: GraphLocation, host: WorkerHost, sources: SourceTracker
    ) -> None:
        """Raises UsageError if the file does not compile."""
        assert launch.script
        self._host = host
        self._imports = _Imports()
        try:
            self._main = MainModule(launch.script, location, sources, host.notify)
        except Exception as error:
            raise as_usage_error(error, location) from None
        self.path = self._main.path
        self.variables = vars(self._main.module)

    @property
    def is_importing_library(self) -> bool:
        """True while this thread imports a library. That belongs to no step, as for a graph."""
        return self._imports.is_in_library

    def run(self) -> BaseException | None:
        """Returns the exception that has ended the script, if one has."""
        self._watch_imports()
        self._skip_past_log_lines()
        try:
            self._main.run()
        except BaseException as error:
            return error
        finally:
            threading._shutdown()  # type: ignore[attr-defined]
            atexit._run_exitfuncs()
            if not self._host.guard.is_dry:  # It looks at every object.
                self._host.end.flush_files()
        return None

    def _skip_past_log_lines(self) -> None:
        """Keeps a script that catches up from adding the same lines to its log files again."""
        emit = logging.FileHandler.emit

        def emit_unless_past(handler: logging.FileHandler, record: logging.LogRecord) -> None:
            if not (self._host.is_catching_up and "a" in handler.mode):
                emit(handler, record)

        logging.FileHandler.emit = emit_unless_past  # type: ignore[method-assign, assignment]

    def _watch_imports(self) -> None:
        run, imports = SourceFileLoader.exec_module, self._imports

        def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
            was_in_library = imports.is_in_library
            imports.is_in_library = not is_users(loader.path)
            with contextlib.ExitStack() as stack:
                stack.callback(setattr, imports, "is_in_library", was_in_library)
                if imports.is_in_library and not was_in_library:
                    stack.enter_context(kernel.passing_thread())
                    if threading.current_thread() is threading.main_thread():
                        stack.enter_context(sparing_the_collector())
                run(loader, module)

        SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]
