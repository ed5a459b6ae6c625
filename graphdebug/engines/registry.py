"""Which engine takes which object. A new engine is one more line in `_ENGINES`."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, Protocol, cast

from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.support.imports import when_imported

# An engine is imported only once the user's code has imported its framework.
_ENGINES = {
    "graphdebug.runtime": "graphdebug.engines.native",
    "langgraph": "graphdebug.engines.langgraph",
    "trpc_agent_sdk.dsl.graph": "graphdebug.engines.trpc",
}

# The methods through which each framework runs a graph: module, class, methods.
_RUNNERS = [
    ("graphdebug.runtime.run", "Run", ("start", "astart")),
    ("langgraph.pregel.main", "Pregel", ("stream", "astream")),
    ("trpc_agent_sdk.runners", "Runner", ("run_async",)),
]
MESSAGE_CLASSES = {
    "Message": "graphdebug.runtime.messages",
    "BaseMessage": "langchain_core.messages.base",
}
"""The classes that a state shows as messages, each with its module."""


class EngineModule(Protocol):
    """What each engine's package exports."""

    def is_graph(self, value: object) -> bool:
        """Whether `value` is a graph of this framework, compiled or not."""

    def parts_of(self, graph: Any) -> list[object]:
        """What `graph` was made from, at any depth: its builder, and its subgraphs and theirs."""

    def create(self, graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
        """An engine for `graph`. It raises UsageError if the graph is not sound."""


def engines_in_use() -> Iterator[EngineModule]:
    for framework, engine in _ENGINES.items():
        if framework in sys.modules:
            yield cast(EngineModule, importlib.import_module(engine))


def engine_for(value: object) -> EngineModule | None:
    return next((engine for engine in engines_in_use() if engine.is_graph(value)), None)


@contextlib.contextmanager
def on_graph_start(started: Callable[[], None]) -> Iterator[None]:
    """Within this block, call `started` whenever the user's code starts to run a graph."""

    def announced(run: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(run)
        def announce_and_run(*arguments: Any, **options: Any) -> Any:
            started()
            return run(*arguments, **options)

        return announce_and_run

    def wrap(name: str, methods: tuple[str, ...], module: ModuleType) -> None:
        runner = getattr(module, name, None)
        for method in methods:
            if run := getattr(runner, method, None):
                setattr(runner, method, announced(run))
                undo.callback(setattr, runner, method, run)

    with contextlib.ExitStack() as undo:
        for module, name, methods in _RUNNERS:
            when_imported(module, functools.partial(wrap, name, methods))
        yield
