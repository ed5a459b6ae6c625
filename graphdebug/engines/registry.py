"""Finds the engine for a graph, and imports it when it is first needed."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, Protocol, cast, runtime_checkable

from graphdebug.core.engine_specs import ENGINE_SPECS, EngineSpec
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.support.imports import when_imported


class EngineModule(Protocol):
    """What each engine's package exports."""

    def is_graph(self, value: object) -> bool:
        """Returns True if `value` is a graph of this framework, compiled or not."""

    def parts_of(self, graph: Any) -> list[object]:
        """Returns the builder and the subgraphs that `graph` was made from, at any depth."""

    def create(self, graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
        """Returns an engine for `graph`. Raises UsageError if the graph is invalid."""


@runtime_checkable
class CallsFactories(Protocol):
    """An engine's package, if its framework has a server that gives factories their arguments."""

    def calling_factory(
        self, factory: Callable[..., Any], launch: Launch, location: GraphLocation
    ) -> contextlib.AbstractContextManager[dict[str, Any]]:
        """Yields the arguments that the server would give. Call `factory` within the block."""


@runtime_checkable
class RanksGraphs(Protocol):
    """An engine's package, if some of its graphs are seldom the one that a module is about."""

    def rank_of(self, graph: object) -> int:
        """Returns 0 for a usual graph. Of the graphs in a module, the lowest rank is chosen."""


def rank_of(graph: object) -> int:
    engine = engine_for(graph)
    return engine.rank_of(graph) if isinstance(engine, RanksGraphs) else 0


def engines_in_use() -> Iterator[EngineModule]:
    for spec in ENGINE_SPECS:
        if spec.framework in sys.modules:
            yield cast(EngineModule, importlib.import_module(spec.package))


def engine_for(value: object) -> EngineModule | None:
    return next((engine for engine in engines_in_use() if engine.is_graph(value)), None)


def calling_factory(
    factory: Callable[..., Any], launch: Launch, location: GraphLocation
) -> contextlib.AbstractContextManager[dict[str, Any]]:
    for engine in engines_in_use():
        if isinstance(engine, CallsFactories):
            return engine.calling_factory(factory, launch, location)
    return contextlib.nullcontext({})


@contextlib.contextmanager
def on_graph_start(started: Callable[[], None]) -> Iterator[None]:
    """Calls `started` whenever the user's code starts to run a graph within this block."""

    def announced(_spec: EngineSpec, _method: str, run: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(run)
        def announce_and_run(*arguments: Any, **options: Any) -> Any:
            started()
            return run(*arguments, **options)

        return announce_and_run

    with wrap_run_methods(announced):
        yield


def wrap_run_methods(
    wrapped: Callable[[EngineSpec, str, Callable[..., Any]], object],
) -> contextlib.ExitStack:
    """Replaces each framework's run methods once it is imported. Closing the result undoes that."""
    undo = contextlib.ExitStack()

    def wrap(spec: EngineSpec, name: str, methods: tuple[str, ...], module: ModuleType) -> None:
        runner = getattr(module, name, None)
        for method in methods:
            if run := getattr(runner, method, None):
                setattr(runner, method, wrapped(spec, method, run))
                undo.callback(setattr, runner, method, run)

    for spec in ENGINE_SPECS:
        for path, methods in spec.runners():
            when_imported(path.module, functools.partial(wrap, spec, path.name, methods))
    return undo
