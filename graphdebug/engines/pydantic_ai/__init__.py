"""The engine for Pydantic AI. It uses none of the framework's private names."""

import sys
from typing import Any

from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.first_call import FirstCall
from graphdebug.engines.loops import structure
from graphdebug.engines.loops.engine import LoopEngine
from graphdebug.engines.support.frameworks import Framework

FRAMEWORK = Framework("Pydantic AI", "pydantic-ai-slim", "2.84", ("pydantic_ai",))


def is_graph(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("pydantic_ai"), "Agent", ()))


def parts_of(graph: Any) -> list[object]:
    FRAMEWORK.check_major_version()
    with FRAMEWORK.importing():
        from graphdebug.engines.pydantic_ai.agents import inspect_agent
    return structure.parts_of(graph, inspect_agent)


def create(graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
    FRAMEWORK.check_major_version()
    with FRAMEWORK.importing():
        from graphdebug.engines.pydantic_ai import hooks
        from graphdebug.engines.pydantic_ai.adapter import PydanticAdapter
    if missing := hooks.missing_hook():
        raise FRAMEWORK.unsupported(f"a capability has no {missing}")
    hooks.install()
    return LoopEngine(PydanticAdapter(graph, launch), launch, host)


def first_call(method: str, arguments: dict[str, Any]) -> FirstCall:
    FRAMEWORK.check_major_version()
    with FRAMEWORK.importing():
        from graphdebug.engines.pydantic_ai.script_call import read_call
    return read_call(method, arguments)
