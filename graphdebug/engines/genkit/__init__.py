"""The engine for Genkit's agents and prompts."""

import sys
from typing import Any

from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.first_call import FirstCall
from graphdebug.engines.loops import structure
from graphdebug.engines.loops.engine import LoopEngine

# In the order in which one is taken for a module's graph.
_CLASSES = (
    ("genkit.exp", "Agent"),
    ("genkit", "ExecutablePrompt"),
    ("genkit", "Action"),
    ("genkit", "Genkit"),
)


def is_graph(value: object) -> bool:
    rank = rank_of(value)
    is_other_action = rank == 2 and getattr(value, "kind", "") != "flow"
    return rank < len(_CLASSES) and not is_other_action


def rank_of(graph: object) -> int:
    """Implements `RanksGraphs`."""
    kinds = (getattr(sys.modules.get(module), name, ()) for module, name in _CLASSES)
    return next((n for n, kind in enumerate(kinds) if isinstance(graph, kind)), len(_CLASSES))


def parts_of(graph: Any) -> list[object]:
    from graphdebug.engines.genkit.agents import inspect_agent

    return structure.parts_of(graph, inspect_agent) if rank_of(graph) < 2 else []


def first_call(method: str, arguments: dict[str, Any]) -> FirstCall:
    from graphdebug.engines.genkit.first_calls import read_call

    return read_call(method, arguments)


def create(graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
    # These import private names, which must not trouble a graph that only shares the process.
    from graphdebug.engines.genkit import hooks
    from graphdebug.engines.genkit.adapter import adapter_for

    hooks.install()
    return LoopEngine(adapter_for(graph, launch, host), launch, host)
