"""Reads a chat completion as it arrives, from OpenAI or any of the servers that imitate it.

The SDK's own accumulator crashes on some of their formats, and misses that a stream was cut off.
"""

import json
import re

from graphdebug.core.chat import content_text
from graphdebug.core.values import Json

END_OF_BODY: Json = {}
"""Stands for the proper end of a body, as some servers give no `finish_reason`."""

_TEXTS = ("content", "refusal", "reasoning", "reasoning_content")
_FAILED_FINISH_REASONS = ("error", "abort", "insufficient_system_resource")
_ARGUMENTS = {"function": "arguments", "custom": "input"}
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
                if objects := _parse_objects(b"\n".join(self._data)):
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
        whole = _parse_objects(b"\n".join(lines))
        return found + (whole or [each for line in lines for each in _parse_objects(line)])


class Completion:
    """The first choice of a reply, put together from chunks or taken whole."""

    def __init__(self) -> None:
        self.message: dict[str, Json] = {"role": "assistant", "content": ""}
        self.finish_reason = ""
        self.usage: Json = None
        self._error = ""
        self._is_whole = False
        self._last_call_by_index: dict[Json, Json] = {}

    @property
    def fault(self) -> str:
        """Why the reply is unusable, or "" if it is complete."""
        reason = self.finish_reason
        has_ended = reason not in _FAILED_FINISH_REASONS if reason else self._is_whole
        return fault_of(self._error, has_ended=has_ended)

    def add(self, chunk: Json) -> str:
        """Adds a chunk, and returns its new text."""
        self._error = self._error or error_in(chunk)
        self.usage = chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage") or self.usage
        choice: Json = next((c for c in chunk.get("choices") or () if not c.get("index")), {})
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        self._is_whole |= chunk is END_OF_BODY or ("message" in choice and "delta" not in choice)
        delta = choice.get("delta") or choice.get("message") or {"content": choice.get("text")}
        for name in _TEXTS:
            if delta.get(name) is not None:
                self.message[name] = self.message.get(name, "") + content_text(delta[name])
        if delta.get("extra_content"):
            self.message["extra_content"] = delta["extra_content"]
        for piece in delta.get("reasoning_details") or ():
            self._add_reasoning(piece, is_whole=not choice.get("delta"))
        if piece := delta.get("function_call"):
            call = self.message.setdefault("function_call", {"name": "", "arguments": ""})
            call |= {key: call[key] + (piece.get(key) or "") for key in call}
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece, is_whole=not choice.get("delta"))
        return content_text(delta.get("content"))

    def _add_reasoning(self, piece: Json, *, is_whole: bool) -> None:
        """Adds one of OpenRouter's reasoning details, whose text or summary comes in pieces."""
        details = self.message.setdefault("reasoning_details", [])
        last = details[-1] if details and not is_whole else {}
        text = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type"))
        if text and all(last.get(key) == piece.get(key) for key in ("type", "index")):
            joined = (last.get(text) or "") + (piece.get(text) or "")
            last |= {key: value for key, value in piece.items() if value} | {text: joined}
        else:
            details.append(dict(piece))

    def _add_to_call(self, piece: Json, *, is_whole: bool) -> None:
        name, arguments = name_and_arguments(piece)
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments)
        call = self._last_call_by_index.get(piece.get("index"))
        if is_whole or call is None or _starts_new_call(call, piece.get("id"), name, arguments):
            kind = _kind_of(piece)
            call = {"id": "", "type": kind, kind: {"name": "", _ARGUMENTS[kind]: ""}}
            self.message.setdefault("tool_calls", []).append(call)
        self._last_call_by_index[piece.get("index")] = self._last_call_by_index[None] = call
        call["id"] = call["id"] or piece.get("id") or ""
        called = call[call["type"]]
        called["name"] = called["name"] or name
        called[_ARGUMENTS[call["type"]]] += arguments
        if piece.get("extra_content"):
            call["extra_content"] = piece["extra_content"]


def name_and_arguments(call: Json) -> tuple[str, Json]:
    """Returns the name and arguments in a tool call. A custom tool's arguments are free text."""
    kind = _kind_of(call)
    called = call.get(kind) or {}
    return called.get("name") or "", called.get(_ARGUMENTS[kind])


def fault_of(error: str, *, has_ended: bool) -> str:
    if error:
        return f"the server sent an error: {error}"
    return "" if has_ended else "the reply was cut off before its end"


def error_in(body: Json) -> str:
    """Returns the message of an error object, nested or flat, or "" if `body` is no error."""
    if not isinstance(body, dict):
        return ""
    if error := body.get("error"):
        if not isinstance(error, dict):
            return str(error)
        return _with_provider_error(str(error.get("message") or error), error)
    message = body.get("message") or body.get("detail")
    if not isinstance(message, str) or body.get("choices"):
        return ""
    return _with_provider_error(message, body)


def _with_provider_error(message: str, error: Json) -> str:
    """Adds the provider's own error, where a router such as OpenRouter passes one on."""
    metadata = error.get("metadata")
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    if not raw:
        return message
    parsed = _parse_objects(raw) if isinstance(raw, str) else [raw]
    return f"{message}: {next(filter(None, map(error_in, parsed)), raw)}"


def _kind_of(call: Json) -> str:
    return "custom" if call.get("custom") else "function"


def _starts_new_call(call: Json, call_id: str | None, name: str, arguments: str) -> bool:
    """Returns True if a streamed piece starts a new tool call, and does not extend `call`.

    The index can't tell: Gemini gives none, and Ollama gives every call the same.
    """
    name_so_far, arguments_so_far = name_and_arguments(call)
    if not (name and name_so_far):
        return False
    if name != name_so_far or (call_id and call["id"] and call_id != call["id"]):
        return True
    return bool(arguments and _parse_objects(arguments_so_far))


def _parse_objects(text: bytes | str) -> list[Json]:
    try:
        value = json.loads(text)
    except ValueError:
        return []
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is dict]
