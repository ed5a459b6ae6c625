"""What a map highlights: at one checkpoint, for two branches, or after exploring."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from graphdebug.core.events import ModelEvent, NodeEvent
from graphdebug.core.graph import END, START, path_of
from graphdebug.debugger.map.diagram import Pair
from graphdebug.debugger.queries.tasks import TaskRun
from graphdebug.debugger.queries.totals import NodeTotals, Totals, totals_of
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
    totals: dict[str, NodeTotals] = field(default_factory=dict)
    stubbed: Collection[str] = ()
    """The names and paths of the nodes and tools that have a stub."""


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
    edges: dict[Pair, Tone] = dict.fromkeys(totals.edges_taken, "done")
    stubbed = {stub.only.node if stub.only else stub.name for stub in checkpoint.stubs}
    return Marks(nodes, edges, breakpoints, current, totals.by_node(), stubbed)


def marks_of_task(run: TaskRun, whole: Marks) -> Marks:
    """Returns the marks for one task's path. `whole` has those of all the tasks."""
    events = [event for _, event in run.events]
    ends = [event for event in events if isinstance(event, NodeEvent)]
    nodes: dict[str, Tone] = dict.fromkeys((end.node for end in ends), "done")
    last = next((e for e in reversed(events) if e.node != run.node), events[-1])
    if run.status != "done":
        tones: dict[str, Tone] = {"asks": "waiting", "failed": "failed"}
        nodes[run.node] = tone = tones.get(run.status, "next")
        nodes.setdefault(last.node, tone)
    inner = [path for path in nodes if path != run.node]
    path = [path_of(run.node, START), *(e.node for e in ends if e.node != run.node), *inner[-1:]]
    if run.status == "done":
        path.append(path_of(run.node, END))
    pairs = set(itertools.pairwise(path))
    edges = {p: tone for p, tone in whole.edges.items() if p in pairs or p[1] == run.node}
    totals = {}
    for node in nodes:
        own = [end.ms or 0 for end in ends if end.node == node]
        calls = (e for e in events if isinstance(e, ModelEvent) and e.node == node)
        totals[node] = NodeTotals(len(own), sum(own), sum(call.total_tokens for call in calls))
    totals[run.node] = NodeTotals(int(run.status == "done"), run.ms, run.tokens)
    return Marks(nodes, edges, whole.breakpoints, last.node, totals if ends else {})


def marks_of_both(left: Totals, right: Totals) -> Marks:
    nodes = _sides(left.runs, right.runs)
    parted = next((path for path, tone in nodes.items() if tone != "done"), "")
    return Marks(nodes, _sides(left.edges_taken, right.edges_taken), current=parted)


def with_untaken(marks: Marks, nodes: Collection[str], edges: Collection[Pair]) -> Marks:
    """Adds marks for what explore did not reach. An existing mark takes precedence."""
    untaken: Tone = "untaken"
    return replace(
        marks,
        nodes=dict.fromkeys(nodes, untaken) | marks.nodes,
        edges=dict.fromkeys(edges, untaken) | marks.edges,
    )


def _sides(left: Collection[_Key], right: Collection[_Key]) -> dict[_Key, Tone]:
    tones: dict[_Key, Tone] = {key: "done" if key in right else "left" for key in left}
    return tones | {key: "right" for key in right if key not in left}
