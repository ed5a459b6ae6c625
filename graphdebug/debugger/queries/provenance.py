"""Answers "who wrote this?" for a value in the state."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from graphdebug.core import patch
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import DroppedEvent, Event, NodeEvent, Task
from graphdebug.core.paths import BESIDE_STATE, MISSING, Path, value_at
from graphdebug.core.values import Json, same
from graphdebug.debugger.queries.alignment import content_key
from graphdebug.debugger.queries.descriptions import describe_place
from graphdebug.store.history import History

_PAGE = 500


@dataclass(frozen=True, slots=True)
class Write:
    step: int
    writer: str
    """The node with its task, or the kind of checkpoint for an input or an edit."""
    before: Json
    after: Json
    given: Json = MISSING
    """What the node returned for the key, if the step's change does not show that."""
    has_effect: bool = True


async def writes_to(
    history: History, branch: int, step: int, path: Path, scope: str = "", newest: int = 2_000
) -> list[Write]:
    """Returns each write to the value at `path` up to `step`, newest first.

    A write to its key that changed nothing is listed too, as it may have been meant for this value.
    """
    found: list[Write] = []
    later = _Later()
    for last in range(step, -1, -_PAGE):
        first = max(last - _PAGE + 1, 0)
        values = (await history.load(branch, first - 1)).values if first else None
        events: dict[int, list[Event]] = {}
        for number, event in await history.events(branch, first, last):
            events.setdefault(number, []).append(event)
        patches = await history.patches(branch, first, last)
        steps = []
        for made, each in zip(await history.checkpoints(branch, first, last), patches, strict=True):
            before, values = values, patch.apply(values, each)
            steps.append(_Step(made, events.get(made.step, []), before, values))
        for taken in reversed(steps):
            later.note(taken.events, str(path[0]))
            found += reversed(list(taken.writes(scope, path, later)))
        if len(found) >= newest:
            break
    return found[:newest]


@dataclass(slots=True)
class _Later:
    """Facts about writes to one key that only later steps show."""

    drops: list[DroppedEvent] = field(default_factory=list)
    """A reducer drops a write when the last of the parallel tasks ends."""
    results: dict[tuple[str, Task | None], Json] = field(default_factory=dict)
    """What each node returned next. For a subgraph, that is the value that it ended with."""

    def note(self, events: list[Event], key: str) -> None:
        for event in events:
            if isinstance(event, DroppedEvent) and event.key == key:
                self.drops.append(event)
            elif isinstance(event, NodeEvent):
                self.results[event.node, event.task] = value_at(event.update, [key])


@dataclass(frozen=True, slots=True)
class _Step:
    checkpoint: Checkpoint
    events: list[Event]
    before: Json
    after: Json

    def writes(self, scope: str, path: Path, later: _Later) -> Iterator[Write]:
        """Yields the step's writes. It removes from `later` the drops that it has accounted for."""
        before, after = self._values(scope, path)
        has_subgraph_ended = scope not in ("", *BESIDE_STATE) and after is MISSING
        has_changed = not same(before, after) and not has_subgraph_ended
        change = Write(self.checkpoint.step, "", before, after)
        ends = [e for e in self.events if isinstance(e, NodeEvent) and scope not in BESIDE_STATE]
        ends = [end for end in ends if value_at(end.update, path[:1]) is not MISSING]
        own = [end for end in ends if self._scope_of(end) == scope]
        has_writer = False
        for end in ends:
            given = end.update[path[0]]
            write = replace(change, writer=describe_place(end.node, end.task))
            # A subgraph's reducer may drop what would have reached the root.
            is_in_reach = end in own or not scope
            if is_in_reach and self._is_dropped(end, path[:1], later):
                yield replace(write, given=given, has_effect=False)
            elif end in own and (has_changed or not path[1:]):
                if own[1:] and path[1:] and content_key(after)[1:-1] not in content_key(given):
                    continue
                has_writer = True
                yield replace(write, given=given) if own[1:] or not has_changed else write
        if has_changed and not has_writer:
            yield replace(change, writer=self._other_writer())

    def _values(self, scope: str, path: Path) -> tuple[Json, Json]:
        key = BESIDE_STATE.get(scope) if scope else "state"
        root = (key,) if key else ("scopes", scope)
        return value_at(self.before, (*root, *path)), value_at(self.after, (*root, *path))

    def _scope_of(self, end: NodeEvent) -> str | None:
        """Returns the name of the state that a node wrote to, or None if that is not known."""
        scopes = {**(self.before or {}).get("scopes", {}), **self.after["scopes"]}
        tasks = {**(self.before or {}).get("scope_tasks", {}), **self.after.get("scope_tasks", {})}
        around = [name for name in scopes if end.node.startswith(f"{_unnumbered(name)}/")]
        fitting = [
            name
            for name in around
            if name not in tasks
            or (end.task and f"{end.task.path}/".startswith(f"{tasks[name]['path']}/"))
        ]
        return max(fitting, key=lambda name: name.count("/"), default=None if around else "")

    def _is_dropped(self, end: NodeEvent, key: Path, later: _Later) -> bool:
        given, drops = end.update[key[0]], later.drops
        for index, drop in enumerate(drops):
            if (drop.node, drop.task) == (end.node, end.task):
                del drops[index]
                return True
        # Of two equal writes, the reducer may have dropped the one that finished first.
        if (scope := self._scope_of(end)) is None or any(same(d.value, given) for d in drops):
            return False
        before, after = self._values(scope, key)
        if scope and after is MISSING:
            after = later.results.get((_unnumbered(scope), end.task), MISSING)
        return after is not MISSING and same(before, after)

    def _other_writer(self) -> str:
        if self.checkpoint.kind in ("input", "edit"):
            return self.checkpoint.kind
        # A tool's update, or a change made in place, is in no node's update.
        active = [
            describe_place(e.node, e.task) for e in self.events if e.node and e.kind != "task"
        ]
        return ", ".join(dict.fromkeys(active or self.checkpoint.next))


def _unnumbered(scope: str) -> str:
    return re.sub(r"#\d+$", "", scope)
