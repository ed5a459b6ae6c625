"""Running totals along a branch. They are stored with each moment, so no view walks the branch."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import Event, tokens_in
from graphdebug.core.patch import Patch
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
    """Of all model calls that reported them, recorded ones too."""
    decisions: int
    versions: list[str]
    """The versions of the source that made the branch, in order."""

    @property
    def edges_taken(self) -> set[tuple[str, str]]:
        return {(source, target) for source, targets in self.edges.items() for target in targets}


def totals_of(loaded: LoadedCheckpoint) -> Totals:
    return Totals(**loaded.values["tally"])


def count(totals: dict[str, Json], checkpoint: Checkpoint, events: Sequence[Event]) -> Patch:
    """The patch that adds a checkpoint to its parent's tally."""
    patch: Patch = []

    def note(group: str, node: str, items: list[str], limit: int | None = None) -> None:
        known = totals[group].get(node, [])
        if len(merged := list(dict.fromkeys(known + items))[:limit]) > len(known):
            patch.append([["tally", group, node], merged])

    for node in dict.fromkeys(checkpoint.finished):
        runs = totals["runs"].get(node, 0) + checkpoint.finished.count(node)
        patch += [[["tally", "runs", node], runs], [["tally", "last", node], checkpoint.step]]
    for node in dict.fromkeys(edge[0] for edge in checkpoint.edges):
        note("edges", node, [target for source, target in checkpoint.edges if source == node])
    effects: dict[str, list[str]] = {}
    tokens = 0
    for kind, node, data in events:
        if kind == "effect":
            effects.setdefault(node, []).append(one_line(f"{data['type']} {data['detail']}"))
        elif kind == "model":
            tokens += tokens_in(data)
    for node, lines in effects.items():
        note("effects", node, lines, _MAX_EFFECTS_PER_NODE)
    if tokens:
        patch.append([["tally", "tokens"], totals["tokens"] + tokens])
    if checkpoint.decision:
        patch.append([["tally", "decisions"], checkpoint.decision.number])
    if totals["versions"][-1:] != [checkpoint.code]:
        patch.append([["tally", "versions"], len(totals["versions"]), [checkpoint.code]])
    return patch
