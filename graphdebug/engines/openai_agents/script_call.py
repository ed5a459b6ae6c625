"""Reads a script's call of the Runner."""

import dataclasses
import json
from typing import Any

from pydantic_core import to_json

from graphdebug.engines.first_call import FirstCall
from graphdebug.engines.loops.messages import shown
from graphdebug.engines.openai_agents import items

RUN_OPTIONS = ("max_turns", "hooks", "error_handlers")
"""The keys of a config that go to the Runner, and not into its RunConfig."""

_KEPT_ELSEWHERE = ("session", "conversation_id", "previous_response_id")


def read_call(method: str, arguments: dict[str, Any]) -> FirstCall:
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
        given = {"messages": shown(items.passages(json.loads(to_json(given))))}
    else:
        given, continues = None, "a saved RunState"
    agent, session = arguments["starting_agent"], settings.get("group_id") or ""
    context, streams = options.get("context"), method == "run_streamed"
    return FirstCall(
        agent,
        given,
        config,
        context,
        session,
        streams=streams,
        notices=(*notices,),
        continues=continues,
    )
