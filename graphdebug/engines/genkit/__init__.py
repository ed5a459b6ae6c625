"""The engine for Genkit's agents and prompts."""

import inspect
import sys
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.text import listing
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.first_call import FirstCall
from graphdebug.engines.genkit.messages import passages, wire_form
from graphdebug.engines.loops import structure
from graphdebug.engines.loops.engine import LoopEngine
from graphdebug.engines.loops.messages import message, shown_messages

# A module's graph is the value whose class comes first here.
_CLASSES = (
    ("genkit.exp", "Agent"),
    ("genkit", "ExecutablePrompt"),
    ("genkit", "Action"),
    ("genkit", "Genkit"),
)
_AGENT, _PROMPT, _ACTION, _GENKIT, _OTHER = range(5)


def is_graph(value: object) -> bool:
    rank = rank_of(value)
    if rank == _ACTION:
        return getattr(value, "kind", "") == "flow"
    return rank != _OTHER


def rank_of(graph: object) -> int:
    """Implements `RanksGraphs`."""
    for rank, (module, name) in enumerate(_CLASSES):
        if isinstance(graph, getattr(sys.modules.get(module), name, ())):
            return rank
    return _OTHER


def parts_of(graph: Any) -> list[object]:
    from graphdebug.engines.genkit.agents import inspect_agent

    if rank_of(graph) not in (_AGENT, _PROMPT):
        return []
    return structure.inner_agents(graph, inspect_agent)


def create(graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
    # These import private names, which must not trouble a graph that only shares the process.
    from graphdebug.engines.genkit import hooks
    from graphdebug.engines.genkit.adapter import adapter_for

    hooks.install()
    return LoopEngine(adapter_for(graph, launch, host), launch, host)


def first_call(method: str, arguments: dict[str, Any]) -> FirstCall:
    given = {name: value for name, value in arguments.items() if value is not None}
    called, streams = given.pop("self"), "stream" in method
    if method.startswith("send"):
        return _message_to(called, given["input"], streams=streams)
    if method.startswith("generate"):
        context = given.pop("context", None)
        _refuse_all_but(given, *inspect.signature(called.define_prompt).parameters)
        return FirstCall(
            called.define_prompt(**given), {}, context=context, streams=streams, called=called
        )
    options = given.get("opts", {})
    _refuse_all_but(options, "context", "on_chunk")
    variables = given.get("input", {})
    return FirstCall(
        called,
        variables if isinstance(variables, dict) else variables.model_dump(),
        context=options.get("context"),
        streams=streams or "on_chunk" in options,
    )


def _message_to(chat: Any, given: Any, *, streams: bool) -> FirstCall:
    from graphdebug.engines.genkit import private

    agent = private.agent_of(chat)
    if agent is None or not (isinstance(given, str) or given.message):
        raise UsageError(
            "--main can take over only where a message goes to an agent in this process."
            " Name the agent, and leave out --main"
        )
    earlier = chat.messages if isinstance(given, str) else [*chat.messages, given.message]
    said = shown_messages(passages([wire_form(each) for each in earlier]))
    if isinstance(given, str):
        said.append(message("human", given))
    state = chat.state.model_dump() if hasattr(chat.state, "model_dump") else chat.state
    context = None if state is None else {"state": state}
    return FirstCall(agent, {"messages": said}, context=context, streams=streams)


def _refuse_all_but(given: dict[str, Any], *known: str) -> None:
    if others := [name for name in given if name not in known]:
        raise UsageError(
            f"--main can't take over a call of Genkit that has {listing(others)}."
            " Name an agent, a prompt or the Genkit object, and leave out --main"
        )
