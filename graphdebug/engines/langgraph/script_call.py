"""Reads a script's call of `stream` or `astream`, through which `invoke` and the rest go too."""

from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from graphdebug.engines.first_call import FirstCall


def read_call(method: str, arguments: dict[str, Any]) -> FirstCall:
    graph, given = arguments["self"], arguments.get("input")
    config = dict(arguments.get("config") or {})
    configurable = config["configurable"] = dict(config.get("configurable") or {})
    configurable.pop("checkpoint_id", None)
    own = (graph.config or {}).get("configurable", {})
    pauses = {
        f"{name}_nodes": arguments[name]
        for name in ("interrupt_before", "interrupt_after")
        if arguments.get(name)
    }
    notices, saver = [], graph.checkpointer
    if continues := given is None or isinstance(given, Command):
        given = None
    elif isinstance(saver, BaseCheckpointSaver) and not isinstance(saver, InMemorySaver):
        notices.append(f"the run starts on an empty thread, without its {type(saver).__name__}")
    modes = arguments.get("stream_mode") or ()
    return FirstCall(
        graph.copy(pauses) if pauses else graph,
        given,
        config,
        arguments.get("context"),
        str(configurable.get("thread_id", own.get("thread_id", ""))),
        "async" if method == "astream" else "sync",
        streams="messages" in modes,
        notices=tuple(notices),
        called=graph,
        continues="a saved thread" if continues else "",
    )
