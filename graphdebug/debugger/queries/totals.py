"""Running totals along a branch. Each checkpoint stores them, so no view walks the branch."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphdebug.core.checkpoints import StepReport
from graphdebug.core.events import DecisionEvent, EffectEvent, Event, ModelEvent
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
}

_MAX_EFFECTS_PER_NODE = 20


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
    tokens = 0
    for event in events:
        if isinstance(event, EffectEvent):
            effects.setdefault(event.node, []).append(one_line(f"{event.type} {event.detail}"))
        elif isinstance(event, ModelEvent):
            tokens += event.total_tokens
        elif isinstance(event, DecisionEvent):
            set_total("decisions", value=event.number)
    for node, lines in effects.items():
        add_items("effects", node, lines, _MAX_EFFECTS_PER_NODE)
    if tokens:
        set_total("tokens", value=totals["tokens"] + tokens)
    if report.kind == "step" and report.warnings:
        known = totals.get("warnings", [])
        new = [each for each in map(to_json, report.warnings) if each not in known]
        set_total("warnings", value=known + new)
    if totals["versions"][-1:] != [code]:
        patch.append(
            {"path": ["tally", "versions"], "start": len(totals["versions"]), "items": [code]}
        )
    return patch
