"""The engine for the OpenAI Agents SDK."""

import dataclasses
import json
import sys
from typing import Any

from pydantic_core import to_json

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.first_call import FirstCall
from graphdebug.engines.loops import structure
from graphdebug.engines.loops.engine import LoopEngine
from graphdebug.engines.loops.messages import shown_messages
from graphdebug.engines.openai_agents.messages import passages

RUN_OPTIONS = ("max_turns", "hooks", "error_handlers")
"""The keys of a config that go to the Runner, and not into its RunConfig."""
_KEPT_ELSEWHERE = ("session", "conversation_id", "previous_response_id")


def is_graph(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("agents.agent"), "AgentBase", ()))


def parts_of(graph: Any) -> list[object]:
    from graphdebug.engines.openai_agents.agents import inspect_agent

    return structure.inner_agents(graph, inspect_agent)


def create(graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
    # These import private names, which must not trouble a graph that only shares the process.
    from graphdebug.engines.openai_agents import hooks
    from graphdebug.engines.openai_agents.adapter import AgentsAdapter

    if not isinstance(graph, sys.modules["agents"].Agent):
        raise UsageError(
            f"a {type(graph).__name__} can't be stepped, as its server runs the loop. Name an Agent"
        )
    hooks.install()
    return LoopEngine(AgentsAdapter(graph, launch), launch, host)


def first_call(method: str, arguments: dict[str, Any]) -> FirstCall:
    given, options = arguments["input"], arguments.get("kwargs", {})
    settings = options.get("run_config") or {}
    if not isinstance(settings, dict):
        settings = {
            e.name: getattr(settings, e.name) for e in dataclasses.fields(settings) if e.init
        }
    config = {key: value for key, value in settings.items() if key != "group_id"}
    config |= {name: options[name] for name in RUN_OPTIONS if options.get(name) is not None}
    notices = [
        f"the run starts with no earlier turns, as the script's {name} is not used"
        for name in _KEPT_ELSEWHERE
        if options.get(name) is not None
    ]
    continues = ""
    if isinstance(given, str):
        given = {"messages": [{"role": "user", "content": given}]}
    elif isinstance(given, list):
        given = {"messages": shown_messages(passages(json.loads(to_json(given))))}
    else:
        given, continues = None, "a saved RunState"
    return FirstCall(
        graph=arguments["starting_agent"],
        input=given,
        config=config,
        context=options.get("context"),
        session=settings.get("group_id") or "",
        streams=method == "run_streamed",
        notices=tuple(notices),
        continues=continues,
    )
