"""Messages as a state shows them: `{"type", "content", "tool_calls"}`.

`type` is human, ai, tool or system. A tool call is `{"id", "name", "args"}`. A message also has
`tool_call_id`, `name`, `status`, `artifact`, `invalid_tool_calls`, `finish_reason` and `reasoning`,
if they are set.
"""

from graphdebug.core.values import Json

REPLY_KEY = "__reply__"
"""Holds a reply that the caller got from outside the graph, such as from a callback."""
_TYPES = {"user": "human", "assistant": "ai", "model": "ai", "developer": "system"}
_USUAL_ENDS = ("stop", "tool_calls", "end_turn", "tool_use", "completed")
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


def conversation_key(state: Json) -> str | None:
    """Returns the key of a state's messages: `messages`, or else the first that holds some."""
    found = [key for key, value in state.items() if is_conversation(value)]
    return "messages" if "messages" in found else next(iter(found), None)


def calls_in(message: Json, key: str = "tool_calls") -> list[Json]:
    """Returns a message's tool calls as `{"id", "name", "args"}`, also from OpenAI's form."""
    calls = message.get(key) if isinstance(message, dict) else None
    if not isinstance(calls, list):
        return []
    return [_as_shown_call(call) for call in calls if isinstance(call, dict)]


def _as_shown_call(call: dict[str, Json]) -> Json:
    called = call.get("function")
    if not isinstance(called, dict):
        return call
    return {**call, "name": called.get("name"), "args": called.get("arguments")}


def unusual_end(message: Json) -> str:
    """Returns a reply's finish reason, unless that only says that it was complete."""
    reason = str(message.get("finish_reason") or "")
    return "" if reason.lower() in _USUAL_ENDS else reason


def with_keys_of(older: Json, newer: Json) -> Json:
    """Returns `newer`, with only those keys in each message that `older` has there too.

    A release may show more of a message than the one before, and that is no change to the graph.
    """
    if isinstance(older, dict) and isinstance(newer, dict):
        keys = [key for key in newer if key in older] if message_type(newer) else newer
        return {key: with_keys_of(older.get(key), newer[key]) for key in keys}
    if isinstance(older, list) and isinstance(newer, list):
        return [*map(with_keys_of, older, newer), *newer[len(older) :]]
    return newer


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
