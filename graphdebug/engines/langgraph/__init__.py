"""The engine for LangGraph.

It watches LangGraph's own loop: after each step it copies every running graph's channels, and
those copies are the snapshot. To continue, it hands them back through a saver of its own.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.first_call import FirstCall
from graphdebug.engines.support.frameworks import Framework, derives_from

FRAMEWORK = Framework("LangGraph", "langgraph", "1.3", ("langgraph", "langchain_core"))


def is_graph(value: object) -> bool:
    return derives_from(value, "langgraph", "Pregel", "StateGraph")


def parts_of(graph: Any) -> list[object]:
    FRAMEWORK.check_major_version()
    with FRAMEWORK.importing():
        from graphdebug.engines.langgraph.structure import graphs_in

    return graphs_in(graph)


def create(graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
    FRAMEWORK.check_major_version()
    with FRAMEWORK.importing():
        from graphdebug.engines.langgraph.engine import LangGraphEngine

    return LangGraphEngine(graph, launch, location, host)


def first_call(method: str, arguments: dict[str, Any]) -> FirstCall:
    """Reads a script's call of `stream` or `astream`, through which `invoke` goes too."""
    FRAMEWORK.check_major_version()
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command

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
    notices = []
    saver = graph.checkpointer
    continues = given is None or isinstance(given, Command)
    if continues:
        given = None
    elif isinstance(saver, BaseCheckpointSaver) and not isinstance(saver, InMemorySaver):
        notices.append(f"the run starts on an empty thread, without its {type(saver).__name__}")
    modes = arguments.get("stream_mode") or ()
    return FirstCall(
        graph=graph.copy(pauses) if pauses else graph,
        input=given,
        config=config,
        context=arguments.get("context"),
        session=str(configurable.get("thread_id", own.get("thread_id", ""))),
        mode="async" if method == "astream" else "sync",
        streams="messages" in modes,
        notices=tuple(notices),
        called=graph,
        continues="a saved thread" if continues else "",
    )


def calling_factory(
    factory: Callable[..., Any], launch: Launch, location: GraphLocation
) -> AbstractContextManager[dict[str, Any]]:
    FRAMEWORK.check_major_version()
    with FRAMEWORK.importing():
        from graphdebug.engines.langgraph.dev_server import server_for

    return server_for(launch, location).calling(factory)
