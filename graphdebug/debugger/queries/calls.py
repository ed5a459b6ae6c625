"""A branch's model calls, tool calls and I/O, as `calls` numbers them."""

import itertools
from dataclasses import dataclass

from graphdebug.core.calls import CallType, ReplySource
from graphdebug.core.errors import UsageError
from graphdebug.core.events import CallEvent, EffectEvent, Event, ModelEvent, ToolEvent
from graphdebug.core.paths import MISSING
from graphdebug.core.references import resolve
from graphdebug.core.values import Json
from graphdebug.debugger.queries.writes import whole_request
from graphdebug.store.history import History
from graphdebug.store.model import Ref, StoredCall

_METHODS = ("GET ", "HEAD ", "POST ", "PUT ", "PATCH ", "DELETE ", "OPTIONS ")


@dataclass(frozen=True, slots=True)
class ListedCall:
    number: int
    step: int
    type: CallType
    name: str
    source: ReplySource
    event: Event

    def to_json(self) -> dict[str, Json]:
        place = {"node": self.event.node, "step": self.step, "source": self.source}
        named = {"number": self.number, "kind": self.type, "name": self.name}
        return named | place | {"writes": self.writes}

    @property
    def writes(self) -> bool:
        """True if it writes. A tool's write that is listed as a call of its own does not count."""
        if self.type == "http":
            return not self.name.startswith(("GET ", "HEAD "))
        return getattr(self.event, "writes", False)

    def is_like(self, other: "ListedCall") -> bool:
        """Returns True if only their requests, or their order, tell the two calls apart."""
        mine, its = self.event, other.event
        is_same_place = (self.step, mine.node, mine.task) == (other.step, its.node, its.task)
        return (
            is_same_place
            and self.type == other.type
            and (self.type == "model" or self.name == other.name)
        )


async def calls_of(history: History, branch: int) -> list[ListedCall]:
    """Returns a branch's calls. It reads them from events, as not every call is recorded."""
    numbers = itertools.count(1)
    return [
        ListedCall(next(numbers), step, *named, event)
        for step, event in await history.events(branch)
        if (named := as_call(event))
    ]


def as_call(event: Event) -> tuple[CallType, str, ReplySource] | None:
    """Returns the type, the name and the source of the call that an event stands for."""
    match event:
        case ModelEvent():
            return "model", event.model, "live" if event.origin == "stand-in" else event.origin
        case ToolEvent():
            return "tool", event.name, event.origin
        case CallEvent() if event.type != "node":
            return event.type, event.name, event.origin
        case EffectEvent() if event.call_type:
            return event.call_type, event.name, "live"
        case EffectEvent(type="request") if event.detail.startswith(_METHODS):
            return "http", event.detail, "live"  # One that could not be recorded.
    return None


def numbered(calls: list[ListedCall], number: int, ref: Ref) -> ListedCall:
    if 1 <= number <= len(calls):
        return calls[number - 1]
    has = {0: "none", 1: "only call 1"}.get(len(calls), f"1 to {len(calls)}")
    raise UsageError(f"{ref} has no call {number}. It has {has}")


def request_and_reply(call: ListedCall, stored: StoredCall | None) -> dict[str, Json]:
    match event := call.event:
        case ModelEvent(origin="thread", request=None):
            return {"request": None, "reply": event.reply, "error": None}
        case ModelEvent():
            request = event.request or {"messages": event.messages}
            return {"request": request, "reply": event.reply, "error": event.error}
        case ToolEvent():
            result = None if event.result is MISSING else event.result
            return {"request": event.args, "reply": result, "error": event.error}
    request = getattr(event, "request", None) or (stored and stored.request)
    reply = stored and resolve(stored.response)
    return {"request": whole_request(call.type, call.name, request), "reply": reply, "error": None}
