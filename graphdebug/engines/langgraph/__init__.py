"""The engine for LangGraph.

It watches LangGraph's own loop: after each step it copies every running graph's channels, and
those copies are the snapshot. To continue, it hands them back through a saver of its own.
"""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.metadata import version
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.installing import install_command
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.first_call import FirstCall
from graphdebug.engines.support.frameworks import Framework, derives_from

FRAMEWORK = Framework("LangGraph", "langgraph", "1.3", ("langgraph", "langchain_core"))
_MAJOR = 1


def is_graph(value: object) -> bool:
    return derives_from(value, "langgraph", "Pregel", "StateGraph")


def parts_of(graph: Any) -> list[object]:
    check_version()
    with FRAMEWORK.importing():
        from graphdebug.engines.langgraph.structure import parts_of

    return parts_of(graph)


def create(graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
    check_version()
    with FRAMEWORK.importing():
        from graphdebug.engines.langgraph.engine import LangGraphEngine

    return LangGraphEngine(graph, launch, location, host)


def first_call(method: str, arguments: dict[str, Any]) -> FirstCall:
    check_version()
    from graphdebug.engines.langgraph.script_call import read_call

    return read_call(method, arguments)


def calling_factory(
    factory: Callable[..., Any], launch: Launch, location: GraphLocation
) -> AbstractContextManager[dict[str, Any]]:
    check_version()
    with FRAMEWORK.importing():
        from graphdebug.engines.langgraph.server import server_for

    return server_for(launch, location).calling(factory)


def check_version() -> None:
    """Refuses another major version. Call it before importing any private name."""
    installed = version("langgraph")
    if not installed.startswith(f"{_MAJOR}."):
        tested = f'"langgraph>={_MAJOR},<{_MAJOR + 1}"'
        raise UsageError(
            f"{sys.executable} has LangGraph {installed}, and graphdebug is tested with"
            f" {_MAJOR}.x only. Install that: {install_command(tested)}"
        )
