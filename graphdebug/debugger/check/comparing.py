"""Finds the first difference between a stored segment and the same one on today's code."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from graphdebug.core.calls import STAND_IN
from graphdebug.core.chat import with_keys_of
from graphdebug.core.events import Event, ModelEvent, NodeEvent, ToolEvent, task_path
from graphdebug.core.graph import END
from graphdebug.core.text import listing, one_line
from graphdebug.core.values import Json
from graphdebug.debugger.check.results import Finding
from graphdebug.debugger.playback.changes import describe_difference
from graphdebug.debugger.playback.segments import Segment
from graphdebug.debugger.queries.compare import is_bookkeeping
from graphdebug.debugger.queries.differences import Difference
from graphdebug.debugger.queries.parallel import longest_start, route_of
from graphdebug.debugger.queries.volatile import Tolerance
from graphdebug.store import upgrades
from graphdebug.store.model import StoredCall

_REFUSALS = ("--offline", "check has no recording")
_SUBJECTS = {
    "model": "the prompt of {node}",
    "tool": "the arguments of the tool {name} in {node}",
    "http": "the HTTP request of {node}",
}


class Observed(NamedTuple):
    """A segment, with what happened in it. Each event and call comes with its step."""

    segment: Segment
    events: list[tuple[int, Event]]
    calls: list[tuple[int, StoredCall]]


@dataclass(frozen=True, slots=True)
class Comparer:
    old: Observed
    new: Observed
    tolerance: Tolerance
    engine: str
    is_live: bool
    """True if changed prompts were sent, so that only their outcomes are compared."""

    def first_finding(self) -> Finding | None:
        """Returns None if the segment went as before."""
        end = self.new.segment.end.checkpoint
        calls, path = list(self._changed_calls()), list(self._changed_path())
        ending = [] if end.is_unfinished or path else list(self._changed_ending())
        if not (calls or path or ending or end.is_unfinished):
            return None
        # Updates only tell where it began, as two updates can make the same state.
        found = [*calls, *self._changed_updates(), *path, *ending]
        if found:
            return Finding("differs", *min(found, key=lambda each: each[0]))
        return self._unfinished()

    def _changed_calls(self) -> Iterator[tuple[int, str]]:
        due: dict[tuple[str, ...], list[Json]] = defaultdict(list)
        for _, call in _calls_in(self.old, with_tool_events=True):
            due[_key_of(call)].append(_request_of(call))
        unmatched = []
        for step, call in _calls_in(self.new):
            request, requests = _request_of(call), due[_key_of(call)]
            equal = (i for i, old in enumerate(requests) if self._is_same_request(old, request))
            if (index := next(equal, None)) is not None:
                del requests[index]
            elif not (self.is_live and call.type == "model"):
                unmatched.append((step, call))
        for step, call in unmatched:
            if requests := due[_key_of(call)]:
                difference = next(self.tolerance.differences(requests.pop(0), _request_of(call)))
                subject = _SUBJECTS[call.type].format(node=call.node, name=call.name)
                yield step, f"{one_line(subject)}: {describe_difference(difference)}"
            elif call.type == "model" and not self._is_imported:
                yield step + 1, f"the prompt of {one_line(call.node)}: it made no such call before"

    def _is_same_request(self, old: Json, new: Json) -> bool:
        return any(self.tolerance.matches(old, form) for form in upgrades.request_forms(new))

    def _changed_updates(self) -> Iterator[tuple[int, str]]:
        due: dict[tuple[str, str], deque[Json]] = defaultdict(deque)
        for _, event in self.old.events:
            if isinstance(event, NodeEvent):
                due[event.node, task_path(event.task)].append(event.update)
        for step, event in self.new.events:
            if not isinstance(event, NodeEvent):
                continue
            updates = due[event.node, task_path(event.task)]
            if updates and (difference := self._first_in(updates.popleft(), event.update)):
                yield (
                    step,
                    f"a value from {one_line(event.node)}: {describe_difference(difference)}",
                )
                return

    def _changed_path(self) -> Iterator[tuple[int, str]]:
        old, new = self.old.segment, self.new.segment
        end = new.end.checkpoint
        if not end.is_unfinished and old.goes_like(new):
            return
        taken = {(edge.source, edge.target) for each in old.checkpoints for edge in each.edges}
        for checkpoint in () if self._is_imported else new.checkpoints:
            for edge in checkpoint.edges:
                before = sorted(target for source, target in taken if source == edge.source)
                if before and edge.target not in before:
                    goes, went = _place(edge.target), listing(map(_place, before))
                    text = f"after {_place(edge.source)} it goes to {goes}, not to {went}"
                    yield checkpoint.step, f"the path: {text}"
                    return
        finished = [(each.step, node) for each in new.checkpoints for node in each.finished]
        shared = longest_start(route_of(old.checkpoints), [node for _, node in finished])
        if shared < len(finished) or not end.is_unfinished:
            step = finished[shared][0] if shared < len(finished) else end.step
            yield step, f"the path: it goes {new.describe()}, where it went {old.describe()}"

    def _changed_ending(self) -> Iterator[tuple[int, str]]:
        old, new = self.old.segment.end, self.new.segment.end
        step = new.checkpoint.step
        for then, now in zip(old.checkpoint.interrupts, new.checkpoint.interrupts, strict=True):
            if difference := self._first_in(then.payload, now.payload):
                yield (
                    step,
                    f"the question of {one_line(now.path)}: {describe_difference(difference)}",
                )
        # Which parallel tasks have finished at a stop depends on timing.
        is_midway = new.checkpoint.status == "stopped" and len(new.checkpoint.next) > 1
        if not is_midway and (difference := self._first_in(old.state, new.state)):
            yield step, f"a value: {describe_difference(difference)}"

    def _unfinished(self) -> Finding:
        end = self.new.segment.end.checkpoint
        if end.held:
            return Finding("held", end.step, f"no recording for {end.held}")
        assert end.failure, "an unfinished step was held or has failed"
        if not end.failure.message.startswith(_REFUSALS):
            return Finding("failed", end.step, one_line(str(end.failure), 400))
        what = "model call" if "model call" in end.failure.message else "connection"
        text = f"no recording for the {what} of {one_line(end.failure.node)}. Check with --live"
        return Finding("held", end.step, text)

    def _first_in(self, old: Json, new: Json) -> Difference | None:
        found = self.tolerance.differences(old, with_keys_of(old, new))
        return next(
            (d for d in found if not (d.path and is_bookkeeping(d.path, self.engine))), None
        )

    @property
    def _is_imported(self) -> bool:
        nodes = [event for _, event in self.old.events if isinstance(event, NodeEvent)]
        return any(event.ms is None for event in nodes) or not (nodes or self.old.calls)


def _calls_in(
    observed: Observed, *, with_tool_events: bool = False
) -> list[tuple[int, StoredCall]]:
    """Returns a segment's calls. A stand-in's, and the first release's tools', are only events."""
    calls = [
        (step, call)
        for step, call in observed.calls
        if call.type != "node" and not (call.type == "model" and call.request["api"] == STAND_IN)
    ]
    recorded = {_key_of(call) for _, call in calls}
    for step, event in observed.events:
        if isinstance(event, ModelEvent) and event.model == STAND_IN:
            messages = [{"content": each["content"]} for each in event.messages]
            calls.append((step, StoredCall(event.node, event.node, "", 0, {"messages": messages})))
        elif with_tool_events and isinstance(event, ToolEvent):
            call = StoredCall(
                event.node, event.node, "", 0, event.args, type="tool", name=event.name
            )
            calls += [] if _key_of(call) in recorded else [(step, call)]
    return calls


def _key_of(call: StoredCall) -> tuple[str, ...]:
    return call.type, call.slot, call.name if call.type == "tool" else ""


def _request_of(call: StoredCall) -> Json:
    return {"url": call.name, **call.request} if call.type == "http" else call.request


def _place(node: str) -> str:
    return "the end" if node.endswith(END) else one_line(node)
