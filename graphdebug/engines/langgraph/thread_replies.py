"""Gives a node the very message that an imported thread holds as its model's reply."""

from collections.abc import Iterator
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from graphdebug.core.chat import content_text
from graphdebug.core.events import NoticeEvent
from graphdebug.engines.langgraph.codec import decode
from graphdebug.engines.langgraph.tasks import TrackedTask

_FIELDS = (
    *("id", "content", "tool_calls", "invalid_tool_calls"),
    *("additional_kwargs", "response_metadata", "usage_metadata"),
)
_NOT_STORED = (
    "it has not stored the thread's reply as it got it, so that may not be what the model said."
    " Replay with --live to ask the model"
)


def restore_reply(task: TrackedTask, result: Any) -> None:
    """Fills in an `LLMResult`, which was parsed from a response with only text and tool calls."""
    message = getattr(result.generations[0][0], "message", None)
    if isinstance(message, AIMessage):
        saved = decode(task.thread_reply)
        if "parsed" in message.additional_kwargs:  # An object of today's class.
            saved.additional_kwargs["parsed"] = message.additional_kwargs["parsed"]
        for name in _FIELDS:
            setattr(message, name, getattr(saved, name))


def doubt_about_reply(task: TrackedTask) -> NoticeEvent | None:
    """Returns a notice if the node has changed its reply, as the thread may hold a changed one."""
    text = content_text(decode(task.thread_reply).content)
    stored = messages_in([value for _, value in task.writes])
    if any(content_text(message.content) == text for message in stored):
        return None
    return NoticeEvent(task.location.node, _NOT_STORED, task=task.location.parallel)


def messages_in(value: Any) -> Iterator[Any]:
    """Yields a message, or those in lists of them."""
    if isinstance(value, BaseMessage):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from messages_in(item)
