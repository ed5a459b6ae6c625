"""The tasks of a running graph, under the names that the debugger uses."""

from dataclasses import dataclass
from typing import Any, Self

from langgraph.constants import END, START

from graphdebug.core.events import Event, NodeEvent
from graphdebug.core.graph import path_of
from graphdebug.core.paths import MISSING
from graphdebug.engines.base import TaskLocation
from graphdebug.engines.langgraph import private
from graphdebug.engines.support.loop import clock
from graphdebug.engines.support.plain import plain


@dataclass(slots=True)
class TrackedTask:
    source: private.LoopTask
    location: TaskLocation
    scope: tuple[str, ...]
    namespace: str
    """The checkpoint namespace of the graph that runs it."""
    depth: int
    caller: "TrackedTask | None" = None
    """For a `@task`, the task that called it."""
    started: float = 0.0
    writes: private.Writes = ()
    """What it has written in this run."""
    is_over: bool = False

    @classmethod
    def of(
        cls,
        source: private.LoopTask,
        namespace: str,
        outer: "TrackedTask | None",
        caller: "TrackedTask | None",
    ) -> Self:
        """Wraps a loop's task. In a nested graph, `outer` is the task that called that graph."""
        scope = (*outer.scope, outer.source.name) if outer else ()
        above = caller or outer
        slot = path_of(above.location.slot if above else "", source.name)
        if private.is_sent(source):
            slot += f"[{source.path[2 if caller else 1]}]"
        location = TaskLocation(path_of("/".join(scope), source.name), slot, source.id)
        depth = above.depth + 1 if above else 0
        is_over = any(channel not in private.CONTROL_WRITES for channel, _ in source.writes)
        return cls(source, location, scope, namespace, depth, caller, clock.now(), (), is_over)

    @property
    def is_hidden(self) -> bool:
        return self.source.name == START

    @property
    def order(self) -> str:
        """A sort key for the order in which LangGraph applies a step's updates."""
        return " ".join(
            f"{part:010}" if type(part) is int else str(part) for part in self.source.path[:3]
        )

    def written(self, channel: str) -> Any:
        return next((value for name, value in self.writes if name == channel), None)

    def edges(self, ends: set[str]) -> list[tuple[str, str]]:
        """Returns the edges that it took. `ends` holds the paths with a plain edge to the end."""
        node, scope = self.location.node, "/".join(self.scope)
        if self.caller:
            return [(self.caller.location.node, node)]
        targets = private.targets_of(self.writes)
        if not targets or node in ends:
            targets.append(END)
        return [(node, path_of(scope, target)) for target in dict.fromkeys(targets)]

    def finished_event(self, state_keys: dict[str, str]) -> Event:
        update = {
            "return" if channel in (private.RETURN, END) else channel: plain(value)
            for channel, value in self.writes
            if channel in state_keys or channel == private.RETURN
        }
        given = plain(self.source.input) if private.is_sent(self.source) else MISSING
        return NodeEvent(
            self.location.node, round((clock.now() - self.started) * 1000, 1), update, given
        )
