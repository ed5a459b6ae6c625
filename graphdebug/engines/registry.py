"""Which engine takes which object. A new engine is one more line in `_ENGINES`."""

import importlib
import sys
from collections.abc import Iterator
from typing import Any, Protocol, cast

from graphdebug.core.launch import Launch, Location
from graphdebug.engines.base import Engine, Host

# An engine is imported only once the user's code has imported its framework.
_ENGINES = {
    "graphdebug.runtime": "graphdebug.engines.native",
    "langgraph": "graphdebug.engines.langgraph",
}


class EngineModule(Protocol):
    """What each engine's package exports."""

    def is_graph(self, value: object) -> bool:
        """Whether `value` is a graph of this framework, compiled or not."""

    def parts_of(self, graph: Any) -> list[object]:
        """What `graph` was made from, at any depth: its builder, and its subgraphs and theirs."""

    def create(self, graph: Any, launch: Launch, location: Location, host: Host) -> Engine:
        """An engine for `graph`. It raises UsageError if the graph is not sound."""


def engines_in_use() -> Iterator[EngineModule]:
    for framework, engine in _ENGINES.items():
        if framework in sys.modules:
            yield cast(EngineModule, importlib.import_module(engine))


def engine_for(value: object) -> EngineModule | None:
    return next((engine for engine in engines_in_use() if engine.is_graph(value)), None)
