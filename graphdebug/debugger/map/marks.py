"""What a map highlights: at one checkpoint, for two branches, or after exploring."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from graphdebug.core.graph import path_of
from graphdebug.debugger.map.diagram import Pair
from graphdebug.debugger.queries.totals import Totals, totals_of
from graphdebug.store.model import LoadedCheckpoint

Tone = Literal["idle", "done", "next", "waiting", "failed", "left", "right", "untaken"]

_Key = TypeVar("_Key")


@dataclass(frozen=True, slots=True)
class Marks:
    nodes: dict[str, Tone] = field(default_factory=dict)
    edges: dict[Pair, Tone] = field(default_factory=dict)
    breakpoints: Collection[str] = ()
    current: str = ""
    """The node that a map should keep in view."""


def marks_at(loaded: LoadedCheckpoint, breakpoints: Collection[str] = ()) -> Marks:
    checkpoint, totals = loaded.checkpoint, totals_of(loaded)
    due: dict[str, Tone] = dict.fromkeys(checkpoint.next, "next")
    due |= dict.fromkeys((each.path for each in checkpoint.interrupts), "waiting")
    if checkpoint.failure and checkpoint.failure.node in due:
        due[checkpoint.failure.node] = "failed"
    urgency = {"next": 0, "waiting": 1, "failed": 2}
    nodes: dict[str, Tone] = dict.fromkeys(totals.runs, "done")
    # A node's own name may hold a slash, so a part of its path need not be a subgraph.
    running = {*due, *(scope.partition("#")[0] for scope in loaded.scopes)}
    for each in checkpoint.interrupts:
        running.update(itertools.accumulate(each.scope, path_of))
    for path in sorted(due, key=lambda path: urgency[due[path]]):
        around = (scope for scope in running if path.startswith(f"{scope}/"))
        nodes |= dict.fromkeys([*sorted(around), path], due[path])
    last = "".join(checkpoint.finished[-1:])
    current = max(due, key=lambda path: (urgency[due[path]], path.count("/")), default=last)
    return Marks(nodes, dict.fromkeys(totals.edges_taken, "done"), breakpoints, current)


def marks_of_both(left: Totals, right: Totals) -> Marks:
    nodes = _sides(left.runs, right.runs)
    parted = next((path for path, tone in nodes.items() if tone != "done"), "")
    return Marks(nodes, _sides(left.edges_taken, right.edges_taken), current=parted)


def with_untaken(marks: Marks, nodes: Collection[str], edges: Collection[Pair]) -> Marks:
    """Adds marks for what explore did not reach. An existing mark takes precedence."""
    untaken: Tone = "untaken"
    return Marks(
        dict.fromkeys(nodes, untaken) | marks.nodes,
        dict.fromkeys(edges, untaken) | marks.edges,
        marks.breakpoints,
        marks.current,
    )


def _sides(left: Collection[_Key], right: Collection[_Key]) -> dict[_Key, Tone]:
    return {
        key: "left" if key not in right else "right" if key not in left else "done"
        for key in (*left, *right)
    }
