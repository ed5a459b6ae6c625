"""Messages as a state shows them: `{"type", "content", "tool_calls"}`.

`type` is human, ai, tool or system. A tool call is `{"id", "name", "args"}`.
"""

from graphdebug.core.values import Json

REPLY_KEY = "__reply__"
"""Holds a reply that the caller got from outside the graph, such as from a callback."""
_TYPES = {"user": "human", "assistant": "ai", "model": "ai", "developer": "system"}
_KNOWN = ("human", "ai", "tool", "system")


def message_type(value: Json) -> str | None:
    """Returns the message's type, or None if `value` is no message. A `role` key counts too."""
    if not isinstance(value, dict) or "content" not in value:
        return None
    speaker = value.get("role") or value.get("type")
    speaker = _TYPES.get(speaker, speaker) if isinstance(speaker, str) else None
    return speaker if speaker in _KNOWN else None


def speaker_of(role: str | None) -> str:
    """Returns the message type for a provider's role. An unknown role counts as human."""
    return message_type({"role": role, "content": ""}) or "human"


def is_conversation(value: Json) -> bool:
    return isinstance(value, list) and bool(value) and all(map(message_type, value[-20:]))


def content_text(content: Json) -> str:
    """Returns the text of a message's content, which may be a list of blocks."""
    if isinstance(content, list):
        return "".join(map(content_text, content))
    if isinstance(content, dict):
        return content_text(content.get("text"))
    return content if isinstance(content, str) else ""


def output_of(state: Json) -> str | None:
    """Returns a finished graph's last reply as text, if it has one."""
    for key in (REPLY_KEY, "last_response", "output", "return"):
        if isinstance(state.get(key), str) and state[key]:
            return str(state[key])
    messages = state.get("messages")
    for message in reversed(messages if isinstance(messages, list) else []):
        speaker = message_type(message)
        if speaker == "human":
            break
        if speaker == "ai" and (text := content_text(message["content"])):
            return text
    return None
