"""Reads a chat completion as it arrives, from OpenAI or any of the servers that imitate it.

The SDK's own accumulator crashes on some of their formats, and misses that a stream was cut off.
"""

import json
import re

from graphdebug.core.chat import content_text
from graphdebug.core.values import Json

_TEXTS = ("content", "refusal", "reasoning", "reasoning_content")
_FAILED_FINISH_REASONS = ("error", "abort", "insufficient_system_resource")
_LINE_END = re.compile(rb"\r\n|\r|\n")


class BodyReader:
    """Parses the JSON objects in a body: server-sent events, JSON lines, or one document."""

    def __init__(self) -> None:
        self._unfinished = b""
        self._data: list[bytes] = []
        self._other_lines: list[bytes] = []

    def feed(self, data: bytes) -> list[Json]:
        """Returns the events that `data` completes."""
        *lines, self._unfinished = _LINE_END.split(self._unfinished + data)
        found = []
        for line in lines:
            if line.startswith(b"data:"):
                # An event may span lines, and some servers leave no blank line between events.
                self._data.append(line[5:])
                if objects := _objects_in(b"\n".join(self._data)):
                    found += objects
                    self._data.clear()
                elif line[5:].strip() in (b"", b"[DONE]"):
                    self._data.pop()
            elif line and not line.startswith((b":", b"event:", b"id:", b"retry:")):
                self._other_lines.append(line)
        return found

    def finish(self) -> list[Json]:
        found = self.feed(b"\n")
        lines = self._other_lines
        whole = _objects_in(b"\n".join(lines))
        return found + (whole or [each for line in lines for each in _objects_in(line)])


class Completion:
    """The first choice of a reply, put together from chunks or taken whole."""

    def __init__(self) -> None:
        self.message: dict[str, Json] = {"role": "assistant", "content": ""}
        self.finish_reason = ""
        self.usage: Json = None
        self._error = ""
        self._last_call_by_index: dict[Json, Json] = {}

    @property
    def fault(self) -> str:
        """Why the reply is unusable, or "" if it is complete."""
        has_ended = bool(self.finish_reason) and self.finish_reason not in _FAILED_FINISH_REASONS
        return fault_of(self._error, has_ended=has_ended)

    def add(self, chunk: Json) -> str:
        """Adds a chunk, and returns its new text."""
        self._error = self._error or error_in(chunk)
        self.usage = chunk.get("usage") or self.usage
        choice: Json = next((c for c in chunk.get("choices") or () if not c.get("index")), {})
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        delta = choice.get("delta") or choice.get("message") or {"content": choice.get("text")}
        for name in _TEXTS:
            if delta.get(name) is not None:
                self.message[name] = self.message.get(name, "") + content_text(delta[name])
        if delta.get("extra_content"):
            self.message["extra_content"] = delta["extra_content"]
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece, is_whole=not choice.get("delta"))
        return content_text(delta.get("content"))

    def _add_to_call(self, piece: Json, *, is_whole: bool) -> None:
        function = piece.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments)
        call = self._last_call_by_index.get(piece.get("index"))
        if is_whole or call is None or _starts_new_call(call, piece.get("id"), name, arguments):
            call = {"id": "", "type": "function", "function": {"name": "", "arguments": ""}}
            self.message.setdefault("tool_calls", []).append(call)
        self._last_call_by_index[piece.get("index")] = self._last_call_by_index[None] = call
        call["id"] = call["id"] or piece.get("id") or ""
        call["function"]["name"] = call["function"]["name"] or name
        call["function"]["arguments"] += arguments
        if piece.get("extra_content"):
            call["extra_content"] = piece["extra_content"]


def fault_of(error: str, *, has_ended: bool) -> str:
    if error:
        return f"the server sent an error: {error}"
    return "" if has_ended else "the reply was cut off before its end"


def error_in(body: Json) -> str:
    """Returns the message of an error object, nested or flat, or "" if `body` is no error."""
    if not isinstance(body, dict):
        return ""
    if error := body.get("error"):
        return str(error.get("message") or error if isinstance(error, dict) else error)
    message = body.get("message") or body.get("detail")
    return message if isinstance(message, str) and not body.get("choices") else ""


def _starts_new_call(call: Json, call_id: str | None, name: str, arguments: str) -> bool:
    """Returns True if a streamed piece starts a new tool call, and does not extend `call`.

    The index can't tell: Gemini gives none, and Ollama gives every call the same.
    """
    so_far = call["function"]
    if not (name and so_far["name"]):
        return False
    if name != so_far["name"] or (call_id and call["id"] and call_id != call["id"]):
        return True
    return bool(arguments and _objects_in(so_far["arguments"]))


def _objects_in(text: bytes | str) -> list[Json]:
    try:
        value = json.loads(text)
    except ValueError:
        return []
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is dict]
