"""Reads a script's call of an agent. `run` and `run_sync` go through `iter`."""

from typing import Any

from graphdebug.engines.first_call import FirstCall
from graphdebug.engines.loops.messages import shown
from graphdebug.engines.pydantic_ai import parts

RUN_OPTIONS = ("model", "instructions", "model_settings", "usage_limits", "metadata", "retries")
SCRIPT_OPTIONS = ("output_type", "toolsets", "capabilities")
"""The options of `run` that only a script can give, as they are not JSON."""

_NOT_USED = ("conversation", "workspace", "spec", "timeout")


def read_call(method: str, arguments: dict[str, Any]) -> FirstCall:
    given = {name: value for name, value in arguments.items() if value is not None}
    messages = shown(parts.passages(list(map(parts.dump, given.get("message_history", ())))))
    if "user_prompt" in given:
        messages.append({"role": "user", "content": given["user_prompt"]})
    return FirstCall(
        given["self"],
        {"messages": messages} if messages else None,
        {name: given[name] for name in (*RUN_OPTIONS, *SCRIPT_OPTIONS) if name in given},
        given.get("deps"),
        streams="stream" in method,
        notices=tuple(f"the script's {name} is not used" for name in _NOT_USED if name in given),
        continues="deferred tool calls" if "deferred_tool_results" in given else "",
    )
