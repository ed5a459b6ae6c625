"""The engine for graphdebug's own StateGraph."""

from pathlib import Path
from typing import Any

from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.native.engine import NativeEngine
from graphdebug.runtime import StateGraph


def is_graph(value: object) -> bool:
    return isinstance(value, StateGraph)


def parts_of(graph: Any) -> list[object]:
    return []


def create(graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
    name = Path(location.file).stem or location.module.rpartition(".")[2] or launch.target
    return NativeEngine(graph.compile(), name, launch, host)
