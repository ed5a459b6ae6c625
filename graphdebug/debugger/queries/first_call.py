"""Finds the first call in which two branches differ."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from graphdebug.core.chat import calls_in, content_text
from graphdebug.core.events import CallEvent, ModelEvent, ToolEvent
from graphdebug.core.paths import MISSING
from graphdebug.core.text import one_line
from graphdebug.core.values import Json, to_bytes
from graphdebug.debugger.queries.calls import ListedCall, calls_of
from graphdebug.debugger.queries.descriptions import describe_place
from graphdebug.debugger.queries.differences import WordSide, word_differences
from graphdebug.debugger.queries.writes import whole_request
from graphdebug.store.history import History

Part = Literal["call", "model", "prompt", "settings", "arguments", "request", "reply"]

_CONTEXT = 80
_NOT_SETTINGS = (
    *("contents", "input", "instructions", "messages", "model", "stream", "stream_options"),
    *("system", "systemInstruction", "previous_response_id"),
)


@dataclass(frozen=True, slots=True)
class DifferingCall:
    left: ListedCall | None
    right: ListedCall | None
    part: Part
    """`call` if one branch makes another call here, or none."""
    texts: tuple[str, str]
    """That part in each branch."""

    @property
    def heading(self) -> str:
        part = "" if self.part == "call" else f": its {self.part}"
        return f"First call that differs{part}"

    def describe(self) -> list[str]:
        """Returns a line for each side."""
        return [
            f"call {call.number}, {call.type} {one_line(call.name, 80)}"
            f" in {describe_place(call.event.node, call.event.task)}"
            + (f" [{call.source}]" if call.source != "live" else "")
            if call
            else "no such call"
            for call in (self.left, self.right)
        ]

    def words(self) -> list[tuple[WordSide, str]]:
        """Returns the difference by word. Long stretches that both have lose their middle."""
        pieces = word_differences(*self.texts)
        for index, (side, text) in enumerate(pieces):
            if side == "both" and len(text) > 3 * _CONTEXT:
                start = text[:_CONTEXT] if index else ""
                end = text[-_CONTEXT:] if index < len(pieces) - 1 else ""
                pieces[index] = side, f"{start} … {end}"
        return pieces


async def first_differing_call(
    left: tuple[History, int], right: tuple[History, int], shared: int | None
) -> DifferingCall | None:
    """Compares the calls after the step `shared`. Each parallel task's are compared apart."""
    lanes: dict[str, tuple[list[ListedCall], list[ListedCall]]] = defaultdict(lambda: ([], []))
    for side, (history, branch) in enumerate((left, right)):
        for call in await calls_of(history, branch):
            # Only a dry run lists its reads of files.
            if (shared is None or call.step > shared) and (call.writes or call.type != "file"):
                task = call.event.task
                lanes[f"{call.event.node} {task and task.path}"][side].append(call)
    firsts = (
        next(filter(None, itertools.starmap(_difference, itertools.zip_longest(*lane))), None)
        for lane in lanes.values()
    )
    return min(filter(None, firsts), key=_order, default=None)


def _order(found: DifferingCall) -> tuple[int, int]:
    return min((call.step, call.number) for call in (found.left, found.right) if call)


def _difference(left: ListedCall | None, right: ListedCall | None) -> DifferingCall | None:
    ones, others = _parts(left), _parts(right)
    part = next((part for part in ones if ones[part] != others.get(part, ones[part])), None)
    return DifferingCall(left, right, part, (ones[part], others.get(part, ""))) if part else None


def _parts(call: ListedCall | None) -> dict[Part, str]:
    if call is None:
        return {"call": ""}
    match event := call.event:
        case ModelEvent(origin="thread", request=None):
            return {"call": "model", "reply": _said(event.reply)}
        case ModelEvent():
            settings = {k: v for k, v in (event.request or {}).items() if k not in _NOT_SETTINGS}
            return {
                "call": "model",
                "model": event.model,
                "prompt": "\n".join(f"{each['type']}: {_said(each)}" for each in event.messages),
                "settings": _text(settings),
                "reply": event.error or _said(event.reply or {}),
            }
        case ToolEvent():
            reply = f"failed: {event.error}" if event.result is MISSING else _text(event.result)
            return {"call": call.name, "arguments": _text(event.args), "reply": reply}
    request = whole_request(call.type, call.name, getattr(event, "request", None))
    reply = event.summary if isinstance(event, CallEvent) and event.origin == "stub" else ""
    return {"call": call.name, "request": _text(request), "reply": reply}


def _said(message: Json) -> str:
    calls = (f"{call['name']} {_text(call['args'])}" for call in calls_in(message))
    return " ".join(filter(None, [content_text(message.get("content")), *calls]))


def _text(value: Json) -> str:
    return value if isinstance(value, str) else to_bytes(value).decode("utf-8", "replace")
