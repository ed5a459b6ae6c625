"""Breakpoints, at which `continue` stops. They are stored for each target."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from graphdebug.core.engine_specs import Capability
from graphdebug.core.events import Event, ToolEvent
from graphdebug.core.graph import Graph
from graphdebug.core.launch import Launch
from graphdebug.core.paths import parse_path, value_at
from graphdebug.core.records import from_json, to_json
from graphdebug.core.values import Json, same
from graphdebug.debugger.session.conditions import Condition
from graphdebug.debugger.targets.discovery import SAMPLES
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.store.store import Store

BreakpointKind = Literal["node", "tool", "condition", "change"]


@dataclass(frozen=True, slots=True)
class Breakpoint:
    kind: BreakpointKind
    subject: str
    """A node's path, a tool's name, a Python expression, or a path in the state."""
    enabled: bool = True

    def __str__(self) -> str:
        wording = {"node": "before {}", "tool": "at tool {}", "condition": "when {}"}
        return wording.get(self.kind, "when {} changes").format(self.subject)


class Breakpoints:
    def __init__(self, store: Store, target: str, items: list[Breakpoint]) -> None:
        self.items = items
        self.on_change: Callable[[], None] = lambda: None
        self._store, self._target = store, target

    @classmethod
    async def load(cls, store: Store, launch: Launch) -> Self:
        target = launch.target
        if target not in SAMPLES:
            target = os.path.normpath(os.path.join(launch.folder, target))
        items = [from_json(Breakpoint, item) for item in await store.breakpoints(target)]
        return cls(store, target, items)

    def find(self, kind: BreakpointKind, subject: str) -> Breakpoint | None:
        return next((b for b in self.items if (b.kind, b.subject) == (kind, subject)), None)

    async def add(self, kind: BreakpointKind, subject: str) -> None:
        """Adds a breakpoint. Raises UsageError if its condition or path does not parse."""
        subject = subject.strip() if kind != "node" else subject
        if kind == "condition":
            Condition(subject)
        elif kind == "change":
            parse_path(subject)
        old = self.find(kind, subject)
        await self._save([*(b for b in self.items if b is not old), Breakpoint(kind, subject)])

    async def remove(self, point: Breakpoint) -> None:
        await self._save([each for each in self.items if each != point])

    async def switch(self, point: Breakpoint) -> None:
        """Disables an enabled breakpoint, or enables a disabled one."""
        switched = dataclasses.replace(point, enabled=not point.enabled)
        await self._save([switched if each == point else each for each in self.items])

    @property
    def has_any_enabled(self) -> bool:
        return any(each.enabled for each in self.items)

    @property
    def tools(self) -> set[str]:
        return {each.subject for each in self.items if each.enabled and each.kind == "tool"}

    def tools_inside_steps(self, graph: Graph) -> set[tuple[str, str]]:
        """Returns each node and tool with a breakpoint, where no checkpoint comes before a call."""
        nodes = graph.nodes if graph.lacks(Capability.STEP_INTO_AGENTS) else ()
        agents = (node for node in nodes if node.kind in ("llm", "agent"))
        return {(node.path, tool) for node in agents for tool in self.tools & set(node.tools)}

    def hit(
        self, before: LoadedCheckpoint, after: LoadedCheckpoint, events: Sequence[Event]
    ) -> str:
        """Returns why the graph should stop after this step, or "" if no breakpoint is hit."""
        for point in self.items:
            try:
                if point.enabled and _is_hit(point, before, after, events):
                    return f"breakpoint {point}"
            except (Exception, SystemExit) as error:
                return f"the condition {point.subject} raised {type(error).__name__}: {error}"
        return ""

    async def _save(self, items: list[Breakpoint]) -> None:
        await self._store.save_breakpoints(self._target, [to_json(item) for item in items])
        self.items = items
        self.on_change()


def _is_hit(
    point: Breakpoint, before: LoadedCheckpoint, after: LoadedCheckpoint, events: Sequence[Event]
) -> bool:
    subject, old, new = point.subject, before.checkpoint, after.checkpoint
    if point.kind == "node":
        # An agent is next at each of its own steps, and a node is next again when it is answered.
        return subject in new.next and (subject not in old.next or subject in new.finished)
    if point.kind == "tool":
        if new.kind in ("input", "step") and subject in new.next_tools:
            return True
        if new.held and new.held.is_at_breakpoint:
            return new.held.tool == subject
        if old.held and old.held.is_at_breakpoint and old.held.tool == subject:
            return False
        called = any(isinstance(event, ToolEvent) and event.name == subject for event in events)
        return called and subject not in old.next_tools
    old_values, new_values = _values(before), _values(after)
    if point.kind == "change":
        scope, path = parse_path(subject)
        if scope is not None:
            old_values, new_values = (
                {"": m.state, **m.beside_state, **m.scopes}.get(scope) for m in (before, after)
            )
        return not same(value_at(old_values, path), value_at(new_values, path))
    return Condition(subject).became_true(old_values, new_values)


def _values(loaded: LoadedCheckpoint) -> Json:
    """Returns the root state merged with those of the running subgraphs, whose keys win."""
    return {
        key: value
        for state in (loaded.state, *loaded.scopes.values())
        for key, value in state.items()
    }
