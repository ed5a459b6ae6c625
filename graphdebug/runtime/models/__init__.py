"""Asks a model, real or stand-in, for its next message."""

import re
import time
from collections.abc import Callable, Sequence

from graphdebug.runtime.errors import ModelError
from graphdebug.runtime.messages import Message
from graphdebug.runtime.models.model import Model
from graphdebug.runtime.tasks import Attempt
from graphdebug.runtime.tools import Tool

__all__ = ["Model", "next_message"]


def next_message(
    model: Model, request: list[Message], tools: Sequence[Tool], attempt: Attempt
) -> Message:
    if model.chosen_name():
        # The SDK takes most of a second to import, which a stand-in should not pay for.
        from graphdebug.runtime.models.client import complete

        return _with_call_ids(complete(model, request, tools, attempt), request)
    if model.stand_in:
        return _ask_stand_in(model.stand_in, request, attempt)
    raise ModelError("no model is named. Pass --model NAME, or set OPENAI_MODEL")


def _ask_stand_in(
    stand_in: Callable[[list[Message]], Message | str], request: list[Message], attempt: Attempt
) -> Message:
    node, started = attempt.task.node, time.perf_counter()
    request = list(request)
    reply = attempt.observer.run_stand_in(node, request, lambda: stand_in(list(request)))
    if isinstance(reply, str):
        reply = Message(type="ai", content=reply)
    if not isinstance(reply, Message) or reply.type != "ai":
        raise ModelError(f'the stand-in returned {reply!r}. Return text or a Message of type "ai"')
    reply = _with_call_ids(reply, request)
    for word in re.findall(r"\s*\S+|\s+", reply.content):
        attempt.observer.on_token(node, word)
    attempt.observer.on_stand_in(node, request, reply, time.perf_counter() - started)
    return reply


def _with_call_ids(reply: Message, request: list[Message]) -> Message:
    """Gives each tool call a unique id, as some servers don't. Ours are equal on all branches."""
    calls, taken = [], {""}
    for number, call in enumerate(reply.tool_calls, 1):
        call_id = f"call_{len(request)}_{number}" if call.id in taken else call.id
        taken.add(call_id)
        calls.append(call.model_copy(update={"id": call_id}))
    return reply.model_copy(update={"tool_calls": calls})
