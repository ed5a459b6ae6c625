"""Running totals along a branch. Each checkpoint stores them, so no view walks the branch."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from graphdebug.core.checkpoints import StepReport
from graphdebug.core.events import DecisionEvent, EffectEvent, Event, ModelEvent, NodeEvent
from graphdebug.core.graph import path_of
from graphdebug.core.patch import Patch
from graphdebug.core.records import to_json
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.store.model import LoadedCheckpoint

EMPTY_TOTALS: dict[str, Json] = {
    "runs": {},
    "last": {},
    "edges": {},
    "effects": {},
    "tokens": 0,
    "decisions": 0,
    "versions": [],
    "ms": {},
    "node_tokens": {},
}

_MAX_EFFECTS_PER_NODE = 20


@dataclass(frozen=True, slots=True)
class NodeTotals:
    runs: int
    ms: float
    tokens: int
    """Includes the tokens of the nodes inside it."""


@dataclass(frozen=True, slots=True)
class Totals:
    runs: dict[str, int]
    """How often each node has finished."""
    last: dict[str, int]
    """The step at which each node last finished."""
    edges: dict[str, list[str]]
    """The targets of the edges taken from each node."""
    effects: dict[str, list[str]]
    """What each node has done outside the state, a line each."""
    tokens: int
    """The tokens of all model calls that reported them, recorded ones too."""
    decisions: int
    versions: list[str]
    """The versions of the source that made the branch, in order."""
    warnings: Sequence[Json] = ()
    """The warnings of plain steps. Any other checkpoint is quick to find, and holds its own."""
    ms: dict[str, float] | None = None
    """The time that each node's finished runs took, if the run has kept that."""
    node_tokens: dict[str, int] = field(default_factory=dict)
    models: Sequence[str] = ()
    """The models that have been called."""

    def by_node(self) -> dict[str, NodeTotals]:
        """Returns the totals of each node that has finished or has used tokens."""
        if self.ms is None:
            return {}
        tokens = Counter[str]()
        for node, count in self.node_tokens.items():
            tokens.update(dict.fromkeys(itertools.accumulate(node.split("/"), path_of), count))
        # A subgraph's own time covers only the part after its last pause.
        ms, inner = dict(self.ms), defaultdict[str, float](float)
        for node in sorted(ms, key=lambda node: -node.count("/")):
            ms[node] = round(max(ms[node], inner[node]), 2)
            inner[node.rpartition("/")[0]] += ms[node]
        return {
            node: NodeTotals(self.runs.get(node, 0), ms.get(node, 0), tokens[node])
            for node in dict.fromkeys([*self.runs, *self.node_tokens])
            if node
        }

    @property
    def edges_taken(self) -> set[tuple[str, str]]:
        return {(source, target) for source, targets in self.edges.items() for target in targets}


def totals_of(loaded: LoadedCheckpoint) -> Totals:
    return Totals(**loaded.values["tally"])


def totals_patch(
    totals: dict[str, Json], report: StepReport, events: Sequence[Event], step: int, code: str
) -> Patch:
    """Returns the patch that adds one step to the totals of the step before it."""
    patch: Patch = []

    def set_total(*path: str, value: Json) -> None:
        patch.append({"path": ["tally", *path], "value": value})

    def add_items(group: str, node: str, items: list[str], limit: int | None = None) -> None:
        known = totals[group].get(node, [])
        if len(merged := list(dict.fromkeys(known + items))[:limit]) > len(known):
            set_total(group, node, value=merged)

    for node in dict.fromkeys(report.finished):
        set_total("runs", node, value=totals["runs"].get(node, 0) + report.finished.count(node))
        set_total("last", node, value=step)
    for node in dict.fromkeys(edge.source for edge in report.edges):
        add_items("edges", node, [edge.target for edge in report.edges if edge.source == node])
    effects: dict[str, list[str]] = {}
    tokens: dict[str, float] = {}
    ms: dict[str, float] = {}
    for event in events:
        if isinstance(event, EffectEvent):
            effects.setdefault(event.node, []).append(one_line(f"{event.type} {event.detail}"))
        elif isinstance(event, ModelEvent) and event.total_tokens:
            tokens[event.node] = tokens.get(event.node, 0) + event.total_tokens
        elif isinstance(event, NodeEvent) and event.ms:
            ms[event.node] = ms.get(event.node, 0) + event.ms
        elif isinstance(event, DecisionEvent):
            set_total("decisions", value=event.number)
    for node, lines in effects.items():
        add_items("effects", node, lines, _MAX_EFFECTS_PER_NODE)
    called = [event.model for event in events if isinstance(event, ModelEvent)]
    if called and not set(called).issubset(models := totals.get("models", [])):
        set_total("models", value=list(dict.fromkeys(models + called)))
    if tokens:
        set_total("tokens", value=totals["tokens"] + sum(tokens.values()))
    for group, amounts in (("ms", ms), ("node_tokens", tokens)) if "ms" in totals else ():
        for node, amount in amounts.items():
            set_total(group, node, value=round(totals[group].get(node, 0) + amount, 2))
    if report.kind == "step" and report.warnings:
        known = totals.get("warnings", [])
        new = [each for each in map(to_json, report.warnings) if each not in known]
        set_total("warnings", value=known + new)
    if totals["versions"][-1:] != [code]:
        patch.append(
            {"path": ["tally", "versions"], "start": len(totals["versions"]), "items": [code]}
        )
    return patch
