"""Runs a script or a notebook as `__main__`, and makes an engine from its first call of a graph."""

import asyncio
import atexit
import contextlib
import contextvars
import dataclasses
import functools
import importlib
import inspect
import os
import sys
import threading
import uuid
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from graphdebug.core.engine_specs import EngineSpec
from graphdebug.core.errors import UsageError
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.prompting import Prompts
from graphdebug.core.references import map_text
from graphdebug.core.secrets import names_credential
from graphdebug.core.syntax import parse_file
from graphdebug.engines.first_call import FirstCall, TakesOver
from graphdebug.engines.registry import engine_for, wrap_run_methods
from graphdebug.engines.support.event_loop import adopting_running_loop, run_on_loop
from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.plain import plain
from graphdebug.worker.compiling import rewrites
from graphdebug.worker.host import WorkerHost
from graphdebug.worker.loading.contexts import context_from
from graphdebug.worker.loading.finding import NoGraph, find_graph
from graphdebug.worker.loading.import_guard import (
    NO_TERMINAL,
    ScriptStarted,
    replace_input,
    report_delay,
)
from graphdebug.worker.loading.loader import LoadedGraph, as_usage_error, target_name
from graphdebug.worker.loading.main_module import MainModule
from graphdebug.worker.loading.unwinding import CallDropped, Unwinding, make_endable
from graphdebug.worker.loading.versions import SourceTracker
from graphdebug.worker.watching.callers import users_threads

_Serve = Callable[[Callable[[], LoadedGraph]], None]
"""Loads a graph with the function that it is given, and serves requests until the last."""


_ReadCall = Callable[[], FirstCall]
"""Describes the call. Raises UsageError if it can't be debugged."""

_is_script = contextvars.ContextVar[bool]("graphdebug_is_script")
"""True in the script's own tasks, and False in those that serving starts."""


class _Takeover:
    """Intercepts a script's first call of a graph, which then ends the script and never returns."""

    def __init__(
        self,
        serve: Callable[[_ReadCall], BaseException],
        is_wanted: Callable[[_ReadCall], bool],
        is_in_a_node: Callable[[], bool],
        unwinding: Unwinding,
    ) -> None:
        """`serve` runs inside the first call that `is_wanted`, and returns the error to raise."""
        self._serve, self._is_wanted, self._is_in_a_node = serve, is_wanted, is_in_a_node
        self._unwinding = unwinding
        self._first = threading.Lock()
        self._thread: threading.Thread | None = None
        self.earlier_threads: set[threading.Thread] = set()
        """The threads that were running at that call."""

    def watch(self) -> None:
        _is_script.set(True)
        # Only asyncio's own loop can be taken over, and a framework may pick uvloop by itself.
        when_imported("uvloop", lambda uvloop: setattr(uvloop, "run", asyncio.run))
        wrap_run_methods(self._watched)

    def take(self, read: _ReadCall) -> None:
        """Serves requests from here, and then raises. Returns only if another call was first."""
        if self._first.acquire(blocking=False):
            self._thread = threading.current_thread()
            self.earlier_threads = set(threading.enumerate())
            _is_script.set(False)
            raise self._serve(read)

    def park_if_taken(self) -> None:
        """Blocks a thread of the script until the script ends, if another thread serves."""
        if self._first.locked():
            if threading.current_thread() is not self._thread:
                self._unwinding.has_begun.wait()
            elif not self._unwinding.has_begun.is_set():
                raise RuntimeError("graphdebug has taken over this script at an earlier call")
            raise CallDropped

    def _watched(self, spec: EngineSpec, method: str, run: Callable[..., Any]) -> Any:
        async def awaited(read: _ReadCall) -> None:
            self.take(read)
            await asyncio.Event().wait()

        async def iterated(read: _ReadCall) -> AsyncIterator[None]:
            await awaited(read)
            yield

        @functools.wraps(run)
        def watched(*arguments: Any, **options: Any) -> Any:
            if self._unwinding.has_begun.is_set():
                raise CallDropped
            is_other_thread = threading.current_thread() is not self._thread
            if self._is_in_a_node() or not _is_script.get(is_other_thread):
                return run(*arguments, **options)
            given = inspect.signature(run).bind(*arguments, **options).arguments
            read = functools.cache(lambda: _read_call(spec, method, given))
            if not (self._first.locked() or self._is_wanted(read)):
                return run(*arguments, **options)
            # An async call begins where it is awaited, which may be on a loop that is not made yet.
            if inspect.iscoroutinefunction(run):
                return awaited(read)
            if inspect.isasyncgenfunction(run):
                return iterated(read)
            if inspect.isasyncgenfunction(inspect.unwrap(run)):
                return contextlib.asynccontextmanager(iterated)(read)
            self.take(read)
            return self.park_if_taken()

        return watched


class MainScript:
    """Loads a target that has `--main`, or is a notebook."""

    def __init__(
        self,
        launch: Launch,
        location: GraphLocation,
        host: WorkerHost,
        sources: SourceTracker,
    ) -> None:
        assert launch.script
        self._launch, self._script, self._location = launch, launch.script, location
        self._host, self._sources = host, sources
        self._label = target_name(location)

        self._has_read_input = False
        self._finished = threading.Event()
        self._while_serving = contextlib.ExitStack()

    def run(self, serve: _Serve) -> None:
        """Runs the script, and exits. Raises UsageError if it ends without a graph."""
        host = self._host
        unwinding = Unwinding()

        def serve_from(read: _ReadCall) -> BaseException:
            with self._while_serving:
                serve(lambda: self._load(read))
            return unwinding.begin(has_failed=host.has_failed)

        takeover = _Takeover(
            serve_from, self._is_wanted, lambda: bool(host.engine and host.locate()), unwinding
        )
        unwinding.prepare()
        try:
            self._run_until_taken(takeover, unwinding)
        except BaseException as error:
            if not unwinding.has_begun.is_set():
                raise
            with host.end.reporting():
                if not unwinding.is_end(error):
                    raise
        # Python's own exit would also wait for threads that only the script's later lines stop.
        try:
            _join_threads(but={*takeover.earlier_threads, threading.current_thread()})
            atexit._run_exitfuncs()
            host.end.flush_files()
        finally:
            os._exit(0)

    def _run_until_taken(self, takeover: _Takeover, unwinding: Unwinding) -> None:
        host = self._host
        takeover.watch()
        replace_input(self._input)
        report_delay(self._finished, lambda text: self._host.notify(text, is_progress=True))
        error = self._run_to_its_end()
        if error and unwinding.has_begun.is_set():
            raise error
        takeover.park_if_taken()
        self._finished.set()
        host.end_start_up()
        if isinstance(error, ScriptStarted):
            raise UsageError(
                f"{error.place} calls input() before any graph."
                " Give --script in place of --main, and each prompt is a question"
            )
        has_exited_well = isinstance(error, SystemExit) and not error.code
        if error and not has_exited_well:
            raise as_usage_error(error, self._location)
        graph = self._graph_left_behind()
        takeover.take(lambda: FirstCall(graph))

    def _run_to_its_end(self) -> BaseException | None:
        try:
            rewrites.insert(0, lambda tree, _: make_endable(tree))
            self._main = MainModule(self._script, self._location, self._sources, self._host.notify)
            self._host.start_up.is_running = True
            self._main.run()
            # A thread of the script's may still be on its way to the graph.
            _join_threads(but={threading.current_thread()})
        except (Exception, SystemExit, ScriptStarted) as error:
            return error
        return None

    def _is_wanted(self, read: _ReadCall) -> bool:
        """Returns True to take over at this call: any call, or one of the target's named graph."""
        if not self._location.name:
            return True
        named: Any = self._main.module
        for part in self._location.name.split("."):
            named = getattr(named, part, None)
        try:
            return named is not None and named is (read().called or read().graph)
        except UsageError:
            return False

    def _graph_left_behind(self) -> object:
        """Returns the graph that a notebook has defined and never called. Raises for a script."""
        cause = f"{self._label} ended without calling a graph or an agent"
        if self._location.name:
            cause = f"{self._label} ended without calling {self._location.name}"
        if not self._location.is_notebook:
            raise UsageError(
                f"{cause}. Give its arguments after --, or --script in place of --main"
            )
        try:
            return find_graph(self._main.module, self._location, self._label, self._launch)
        except NoGraph:
            raise UsageError(f"{cause}, and has none. Add a cell that calls one") from None

    def _load(self, read: _ReadCall) -> LoadedGraph:
        self._finished.set()
        self._host.end_start_up()
        try:
            return self._engine_from(read())
        except Exception as error:
            raise as_usage_error(error, self._location) from None

    def _engine_from(self, call: FirstCall) -> LoadedGraph:
        launch = self._launch
        mode = call.mode if launch.mode == "auto" else launch.mode
        if mode != "sync" or call.mode == "async":
            self._while_serving.enter_context(adopting_running_loop())
        given = run_on_loop(call.input()) if inspect.iscoroutinefunction(call.input) else call.input
        context = call.context if launch.context is None else launch.context
        if launch.context_from:
            context = context_from(launch, self._location, self._host.notify)
        session = launch.session or call.session or str(uuid.uuid4())
        config = _merged(call.config, launch.config, session)
        launch = dataclasses.replace(
            launch, session=session, mode=mode, config=config, context=context
        )
        map_text(plain([config, context]), self._note_credential)
        for notice in call.notices:
            self._host.notify(notice)
        self._host.always_streams = call.streams
        if not (engine := engine_for(call.graph)):
            raise UsageError(
                f"{self._label} first calls a {type(call.graph).__name__}, which graphdebug can't"
                f" run. Name the graph to take over at, as in {self._label}:graph"
            )
        made = engine.create(call.graph, launch, self._location, self._host)
        return LoadedGraph(
            made, launch, given, self._has_read_input, call.continues, self._left_out()
        )

    def _left_out(self) -> str:
        """Returns the sentence for `Graph.left_out`."""
        text = "the script's lines after its first call of a graph do not run"
        tree = parse_file(Path(self._main.path))
        if tree and Prompts(tree).count() > int(self._has_read_input):
            return f"{text}, and they prompt: --script runs them"
        return text

    def _input(self, _prompt: object = "") -> str:
        if self._finished.is_set():
            raise EOFError(NO_TERMINAL)
        if self._script.line is None or self._has_read_input:
            raise ScriptStarted("calls input()", sys._getframe(2))
        self._has_read_input = True
        return self._script.line

    def _note_credential(self, text: str, key: str) -> str:
        if key and names_credential(key):
            self._host.note_variable(key, text)
        return text


def _merged(own: dict[str, Any], given: dict[str, Any], session: str) -> dict[str, Any]:
    """Returns the script's config with `--config` over it, and with the run's thread id."""
    configurable = dict(own.get("configurable", {}))
    if str(configurable.get("thread_id", session)) != session:
        configurable["thread_id"] = session
    configurable |= given.get("configurable", {})
    return own | given | ({"configurable": configurable} if configurable else {})


def _read_call(spec: EngineSpec, method: str, arguments: dict[str, Any]) -> FirstCall:
    engine: object = importlib.import_module(spec.package)
    if not isinstance(engine, TakesOver):
        raise UsageError(f"--main can't take over a call of {spec.framework}. Name a factory")
    return engine.first_call(method, arguments)


def _join_threads(but: set[threading.Thread]) -> None:
    """Waits for the user's threads. A library's idle pool would end only with the script."""
    for thread in set(threading.enumerate()) - but:
        if thread in users_threads and not thread.daemon:
            thread.join()
