"""The engine for graphdebug's own StateGraph."""

from pathlib import Path
from typing import Any

from graphdebug.core.launch import GraphLocation, Launch, Mode
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.first_call import FirstCall
from graphdebug.engines.native.engine import NativeEngine
from graphdebug.runtime import StateGraph

_MODES: dict[str, Mode] = {"start": "sync", "astart": "async"}


def is_graph(value: object) -> bool:
    return isinstance(value, StateGraph)


def parts_of(graph: Any) -> list[object]:
    return []


def first_call(method: str, arguments: dict[str, Any]) -> FirstCall:
    run, mode = arguments["self"], _MODES[method]
    context = run._execution.context
    given = arguments.get("input") or {}
    return FirstCall(
        graph=run._graph,
        input=given,
        config=dict(context.config),
        context=context,
        session=context.session,
        mode=mode,
    )


def create(graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
    name = Path(location.file).stem or location.module.rpartition(".")[2] or launch.target
    return NativeEngine(graph.compile(), name, launch, host)
