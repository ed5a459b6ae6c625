"""The first difference between two runs of the same moves."""

import marshal
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Literal, Self

from graphdebug.core.boundary import owner_in
from graphdebug.core.calls import STAND_IN
from graphdebug.core.chat import with_keys_of
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import CallEvent, ModelEvent, NodeEvent, ToolEvent, task_path
from graphdebug.core.graph import END
from graphdebug.core.paths import MISSING, Path
from graphdebug.core.text import listing, one_line
from graphdebug.core.values import Json
from graphdebug.debugger.queries.differences import (
    Difference,
    describe_difference,
    is_result,
)
from graphdebug.debugger.queries.parallel import longest_start, route_of
from graphdebug.debugger.queries.volatile import Tolerance
from graphdebug.debugger.queries.writes import (
    describe_request_changes,
    describe_request_values,
    unmatched_writes,
    whole_request,
    writes_in,
)
from graphdebug.debugger.replay.trace import Segment
from graphdebug.store import upgrades
from graphdebug.store.model import StoredCall

Kind = Literal["model", "tool", "node", "http", "write", "update", "path", "question", "state"]

_MAX_DIFFERENCES = 1_000
_SUBJECTS: dict[Kind, str] = {
    "model": "the prompt of {node}",
    "tool": "the arguments of the tool {name} in {node}",
    "node": "the input of {node}",
    "http": "the HTTP request of {node}",
    "write": "the write of {name}",
    "update": "a value from {node}",
    "path": "the path",
    "question": "the question of {node}",
    "state": "a value",
}


@dataclass(frozen=True, slots=True)
class Divergence:
    kind: Kind
    step: int
    node: str = ""
    differences: tuple[Difference, ...] = ()
    text: str = ""
    """What differs, where that is not a value."""
    name: str = ""
    """The name of the tool, or for a write that of its tool or node."""

    @classmethod
    def of_call(cls, old: StoredCall, new: StoredCall, tolerance: Tolerance) -> Self:
        found = tolerance.differences(_request_of(old), _request_of(new))
        if not new.writes or new.type == "tool":
            kind: Kind = new.type if new.type in ("model", "tool", "node") else "http"
            return cls(kind, new.step, new.node, _first_of(found), name=new.name)
        differences = _first_of(found)
        changes = ", ".join(describe_request_changes(_request_of(old), differences))
        text = f"{new.name}: {changes or f'it was {old.name}'}"
        return cls(
            "write", new.step, new.node, differences, one_line(text, 600), owner_in(new.slot)
        )

    @property
    def path(self) -> Path:
        """Where in the value the first difference is."""
        return self.differences[0].path if self.differences else ()

    @property
    def subject(self) -> str:
        return one_line(_SUBJECTS[self.kind].format(node=self.node, name=self.name))

    def __str__(self) -> str:
        return f"{self.subject}: {self.text or describe_difference(self.differences[0])}"


def first_divergence(
    old: Segment, new: Segment, tolerance: Tolerance, engine: str, *, compares_prompts: bool = True
) -> Divergence | None:
    """Returns None if `new` went as `old` did, as far as it got. Both must have their details."""
    comparer = _Comparer(old, new, tolerance, engine)
    calls = [each for each in comparer.calls() if compares_prompts or each.kind != "model"]
    calls += comparer.writes()
    path = list(comparer.path())
    ending = [] if new.end.is_unfinished or path else list(comparer.ending())
    if not (calls or path or ending or new.end.is_unfinished):
        return None
    # Updates only tell where it began, as two updates can make the same state.
    found = [*calls, *islice(comparer.updates(), 1), *path, *ending]
    return min(found, key=lambda each: each.step, default=None)


def step_divergence(old: Segment, new: Segment, tolerance: Tolerance, engine: str) -> str:
    """Says how a step that was run again ended differently, or returns ""."""
    then, now = old.end, new.end
    if now.is_unfinished:
        return _other_failure(then, now, tolerance)
    if then.is_unfinished:
        return "it no longer fails" if then.failure else "it is no longer held"
    comparer = _Comparer(old, new, tolerance, engine)
    found = chain(comparer.updates(), comparer.routes())
    if len(new.checkpoints) == 1:  # Or else these may be of the work that ran beside it.
        found = chain(comparer.writes(), found, comparer.path(), comparer.ending())
    return str(next(found, ""))


def tool_divergence(old: ToolEvent, new: ToolEvent, tolerance: Tolerance) -> str:
    """Says how a tool call that was run again ended differently, or returns ""."""
    sides = (
        {"arguments": each.args, "error": each.error}
        | ({} if each.result is MISSING else {"result": each.result})
        for each in (old, new)
    )
    return next(map(describe_difference, tolerance.differences(*sides)), "")


def _other_failure(then: Checkpoint, now: Checkpoint, tolerance: Tolerance) -> str:
    if now.held:
        is_as_before = str(then.held) == str(now.held)
        return "" if is_as_before else ". ".join([f"it is held at {now.held}", *now.held.changes])
    assert now.failure, "an unfinished step was held or has failed"
    if then.failure and tolerance.matches(str(then.failure), str(now.failure)):
        return ""
    if now.failure.code:
        what = "request" if now.failure.code == "offline" else "model call"
        return f"it is held at a {what} of {one_line(now.failure.node)} that has no recording"
    return one_line(f"it now fails in {now.failure}", 400)


def write_divergences(old: Segment, new: Segment, tolerance: Tolerance) -> Iterator[Divergence]:
    return _Comparer(old, new, tolerance, "").writes()


@dataclass(frozen=True, slots=True)
class _Comparer:
    old: Segment
    new: Segment
    tolerance: Tolerance
    engine: str

    def calls(self) -> Iterator[Divergence]:
        due: dict[tuple[str, ...], list[StoredCall]] = defaultdict(list)
        for call in _calls_in(self.old):
            due[_key_of(call)].append(call)
        unmatched = []
        for call in _calls_in(self.new):
            olds = due[_key_of(call)]
            equal = (index for index, old in enumerate(olds) if self._is_same_request(old, call))
            if (index := next(equal, None)) is None:
                unmatched.append(call)
            else:
                del olds[index]
        for call in unmatched:
            if olds := due[_key_of(call)]:
                yield Divergence.of_call(olds.pop(0), call, self.tolerance)
            elif call.type == "model" and not self._is_imported:
                text = "it made no such call before"
                yield Divergence("model", call.step + 1, call.node, text=text)

    def writes(self) -> Iterator[Divergence]:
        """Compares what each node has written. The order does not count, as threads may vary it."""
        tolerance = replace(self.tolerance, is_for_io=True)
        unknown = self._owners_with_unknown_writes()
        olds, news = (
            [
                call
                for call in writes_in(segment.calls)
                if call.type != "tool" and unknown.isdisjoint((call.node, owner_in(call.slot)))
            ]
            for segment in (self.old, self.new)
        )
        olds, news = unmatched_writes(olds, news, tolerance)
        for new in news:
            of_node = [old for old in olds if (old.node, old.type) == (new.node, new.type)]
            if old := min(of_node, key=lambda old: old.name != new.name, default=None):
                olds.remove(old)
                yield Divergence.of_call(old, new, tolerance)
            elif not self._is_imported:
                yield _write_alone(new, "it made no such write before")
        if self.new.end.is_unfinished:
            return
        for old in olds:
            yield _write_alone(
                replace(old, step=self.new.end.step), "it no longer makes this write"
            )

    def _owners_with_unknown_writes(self) -> set[str]:
        """Returns the tools and nodes for whose writes one of the runs has only a result."""
        recorded = {owner_in(call.slot) for call in writes_in(self.old.calls)}
        functions = (call for call in self.old.calls if call.type in ("tool", "node"))
        owners = {call.name for call in functions if (call.response or {}).get("unrecorded")}
        owners -= recorded
        for _, event in (*self.old.events, *self.new.events):
            match event:
                case ToolEvent(origin="recorded") | CallEvent(type="node", origin="recorded"):
                    owners.add(event.name)
        return owners

    def updates(self) -> Iterator[Divergence]:
        due: dict[tuple[str, str], deque[Json]] = defaultdict(deque)
        for _, event in self.old.events:
            if isinstance(event, NodeEvent):
                due[event.node, task_path(event.task)].append(event.update)
        for step, event in self.new.events:
            if not isinstance(event, NodeEvent):
                continue
            updates = due[event.node, task_path(event.task)]
            if updates and (found := self._differences(updates.popleft(), event.update)):
                yield Divergence("update", step, event.node, found)

    def routes(self) -> Iterator[Divergence]:
        """Compares where the graph goes after each node that the old segment has left."""
        if self._is_imported:
            return
        went, goes = _edges_of(self.old), _edges_of(self.new)
        for source in sorted({source for source, _ in went}):
            before, now = ({to for at, to in side if at == source} for side in (went, goes))
            if now and now != before:
                targets = (listing(map(_node_name, sorted(each))) for each in (now, before))
                text = f"after {_node_name(source)} it goes to {', not to '.join(targets)}"
                yield Divergence("path", self.new.end.step, source, text=text)

    def path(self) -> Iterator[Divergence]:
        old, new = self.old, self.new
        if not new.end.is_unfinished and old.goes_like(new):
            return
        taken = _edges_of(old)
        for checkpoint in () if self._is_imported else new.checkpoints:
            for edge in checkpoint.edges:
                before = sorted(target for source, target in taken if source == edge.source)
                if before and edge.target not in before:
                    goes, went = _node_name(edge.target), listing(map(_node_name, before))
                    text = f"after {_node_name(edge.source)} it goes to {goes}, not to {went}"
                    yield Divergence("path", checkpoint.step, edge.source, text=text)
                    return
        finished = [(each.step, node) for each in new.checkpoints for node in each.finished]
        shared = longest_start(route_of(old.checkpoints), [node for _, node in finished])
        if shared < len(finished) or not new.end.is_unfinished:
            step = finished[shared][0] if shared < len(finished) else new.end.step
            text = f"it goes {new.describe()}, where it went {old.describe()}"
            yield Divergence("path", step, text=text)

    def ending(self) -> Iterator[Divergence]:
        end = self.new.end
        for then, now in zip(self.old.end.interrupts, end.interrupts, strict=True):
            if found := self._differences(then.payload, now.payload):
                yield Divergence("question", end.step, now.path, found)
        # Which parallel tasks have finished at a stop depends on timing.
        is_midway = end.status == "stopped" and len(end.next) > 1
        if not is_midway and (found := self._differences(self.old.state, self.new.state)):
            yield Divergence("state", end.step, differences=found)

    def _is_same_request(self, old: StoredCall, new: StoredCall) -> bool:
        if _are_identical(_request_of(old), _request_of(new)):
            return True
        new = replace(new, request=upgrades.request_as_in(old.request, new.request))
        forms = upgrades.request_forms(_request_of(new))
        return any(self.tolerance.matches(_request_of(old), form) for form in forms)

    def _differences(self, old: Json, new: Json) -> tuple[Difference, ...]:
        if _are_identical(old, new):
            return ()
        found = self.tolerance.differences(old, with_keys_of(old, new))
        return _first_of(d for d in found if not d.path or is_result(d.path, self.engine))

    @property
    def _is_imported(self) -> bool:
        nodes = [event for _, event in self.old.events if isinstance(event, NodeEvent)]
        return any(event.ms is None for event in nodes) or not (nodes or self.old.calls)


def _edges_of(segment: Segment) -> set[tuple[str, str]]:
    return {(edge.source, edge.target) for each in segment.checkpoints for edge in each.edges}


def _calls_in(segment: Segment) -> list[StoredCall]:
    """Returns a segment's calls, with those that are only events, such as a stand-in's."""
    calls = [
        call
        for call in segment.calls
        # A thread has the arguments that the model gave, which a middleware may have changed.
        if (call.type == "tool" and not call.thread_point)
        or (call.type == "http" and not call.writes)
        or (call.type == "model" and call.request["api"] != STAND_IN)
    ]
    recorded = {_key_of(call) for call in calls}
    for step, event in segment.events:
        place = (event.node, event.node, "", 0)
        if isinstance(event, ModelEvent) and event.model == STAND_IN:
            messages = [{"content": each["content"]} for each in event.messages]
            calls.append(StoredCall(*place, {"messages": messages}, step=step))
        elif isinstance(event, ToolEvent) and event.origin != "thread":
            call = StoredCall(*place, event.args, type="tool", name=event.name, step=step)
            if _key_of(call) not in recorded:
                calls.append(call)
    return calls


def _are_identical(old: Json, new: Json) -> bool:
    """Returns True for equal values, quickly. Unlike `==`, it tells 1 from True."""
    try:
        return marshal.dumps(old, 2) == marshal.dumps(new, 2)  # Version 2 ignores identity.
    except ValueError:
        return False


def _first_of(differences: Iterable[Difference]) -> tuple[Difference, ...]:
    return tuple(islice(differences, _MAX_DIFFERENCES))


def _key_of(call: StoredCall) -> tuple[str, ...]:
    slot = call.node if call.type == "http" else call.slot
    return call.type, slot, call.name if call.type == "tool" else ""


def _request_of(call: StoredCall) -> Json:
    return whole_request(call.type, call.name, call.request)


def _write_alone(call: StoredCall, what: str) -> Divergence:
    text = (
        f"{what}: {call.name} {describe_request_values(call.type, call.name, call.request)}".strip()
    )
    return Divergence("write", call.step, call.node, (), one_line(text, 600), owner_in(call.slot))


def _node_name(node: str) -> str:
    return "the end" if node.endswith(END) else one_line(node)
