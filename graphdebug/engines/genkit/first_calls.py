"""Reads the call of Genkit at which `--main` takes over a script."""

import inspect
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.text import listing
from graphdebug.engines.first_call import FirstCall
from graphdebug.engines.genkit import private
from graphdebug.engines.genkit.messages import passages, wire_form
from graphdebug.engines.loops.messages import message, shown


def read_call(method: str, arguments: dict[str, Any]) -> FirstCall:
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
    agent = private.agent_of(chat)
    if agent is None or not (isinstance(given, str) or given.message):
        raise UsageError(
            "--main can take over only where a message goes to an agent in this process."
            " Name the agent, and leave out --main"
        )
    earlier = [*chat.messages, *([] if isinstance(given, str) else [given.message])]
    said = shown(passages([wire_form(each) for each in earlier]))
    said += [message("human", given)] if isinstance(given, str) else []
    state = chat.state.model_dump() if hasattr(chat.state, "model_dump") else chat.state
    context = None if state is None else {"state": state}
    return FirstCall(agent, {"messages": said}, context=context, streams=streams)


def _refuse_all_but(given: dict[str, Any], *known: str) -> None:
    if others := [name for name in given if name not in known]:
        raise UsageError(
            f"--main can't take over a call of Genkit that has {listing(others)}."
            " Name an agent, a prompt or the Genkit object, and leave out --main"
        )
