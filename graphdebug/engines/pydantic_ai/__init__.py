"""The engine for Pydantic AI. It uses none of the framework's private names."""

import sys
from typing import Any

from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.first_call import FirstCall
from graphdebug.engines.loops import structure
from graphdebug.engines.loops.engine import LoopEngine
from graphdebug.engines.loops.messages import shown_messages
from graphdebug.engines.support.frameworks import Framework

FRAMEWORK = Framework("Pydantic AI", "pydantic-ai-slim", "2.84", ("pydantic_ai",))
RUN_OPTIONS = ("model", "instructions", "model_settings", "usage_limits", "metadata", "retries")
SCRIPT_OPTIONS = ("output_type", "toolsets", "capabilities")
"""The options of `run` that only a script can give, as they are not JSON."""
_NOT_USED = ("conversation", "workspace", "spec", "timeout")


def is_graph(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("pydantic_ai"), "Agent", ()))


def parts_of(graph: Any) -> list[object]:
    FRAMEWORK.check_major_version()
    with FRAMEWORK.importing():
        from graphdebug.engines.pydantic_ai.agents import inspect_agent
    return structure.inner_agents(graph, inspect_agent)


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
    """Reads a script's call of an agent. `run` and `run_sync` go through `iter`."""
    FRAMEWORK.check_major_version()
    with FRAMEWORK.importing():
        from graphdebug.engines.pydantic_ai.messages import dump, passages

    given = {name: value for name, value in arguments.items() if value is not None}
    history = [dump(each) for each in given.get("message_history", ())]
    messages = shown_messages(passages(history))
    if "user_prompt" in given:
        messages.append({"role": "user", "content": given["user_prompt"]})
    return FirstCall(
        graph=given["self"],
        input={"messages": messages} if messages else None,
        config={name: given[name] for name in (*RUN_OPTIONS, *SCRIPT_OPTIONS) if name in given},
        context=given.get("deps"),
        streams="stream" in method,
        notices=tuple(f"the script's {name} is not used" for name in _NOT_USED if name in given),
        continues="deferred tool calls" if "deferred_tool_results" in given else "",
    )
