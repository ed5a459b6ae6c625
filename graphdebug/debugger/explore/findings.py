"""What an exploration found, and what it did not reach."""

import itertools
from dataclasses import dataclass, field

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.graph import Graph
from graphdebug.core.paths import MISSING, Path
from graphdebug.core.text import brief, one_line, plural
from graphdebug.core.values import Json, same
from graphdebug.debugger.queries.alignment import content_key, describe_change
from graphdebug.debugger.queries.descriptions import compact_path, describe_place, describe_status
from graphdebug.debugger.queries.differences import is_result
from graphdebug.debugger.queries.report import output_at
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.debugger.session.conditions import Breach
from graphdebug.store.model import LoadedCheckpoint, Ref

_MAX_LISTED = 4
_MAX_WHOLE = 60


@dataclass(frozen=True, slots=True)
class GivenAnswer:
    interrupt: Interrupt
    label: str
    is_change: bool
    """True if the base branch answers otherwise."""

    def __str__(self) -> str:
        return f"{describe_place(self.interrupt.node, self.interrupt.task)}: {self.label}"


@dataclass(frozen=True, slots=True)
class ExploredBranch:
    """A branch that was followed as far as it would go."""

    ref: Ref
    tip: LoadedCheckpoint
    answers: tuple[GivenAnswer, ...]
    path: list[str]
    broken: list[Breach]
    """The conditions that don't hold. Only a branch that is done is checked."""
    is_variation: bool = False
    """True if the search changes a few answers of a base."""

    @property
    def has_failed(self) -> bool:
        return self.tip.checkpoint.status == "failed"

    @property
    def decisions(self) -> tuple[str, ...]:
        return tuple(each.label for each in self.answers)

    @property
    def changes(self) -> list[GivenAnswer]:
        return [each for each in self.answers if each.is_change]

    @property
    def changed_decisions(self) -> list[int]:
        """The numbers of the decisions that differ from the base."""
        first = totals_of(self.tip).decisions - len(self.answers) + 1
        return [number for number, each in enumerate(self.answers, first) if each.is_change]

    @property
    def label(self) -> str:
        """All the answers if they are few, or else those that differ from the base."""
        if not self.answers or (len(self.answers) <= _MAX_LISTED and not self.is_variation):
            return ", ".join(self.decisions) or "no decisions"
        if self.changes:
            return one_line(", ".join(map(str, self.changes)), 300)
        runs = ((label, len(list(run))) for label, run in itertools.groupby(self.decisions))
        parts = (f"{label} ×{count}" if count > 1 else label for label, count in runs)
        return one_line(f"base: {', '.join(parts)}", 60)

    @property
    def route(self) -> str:
        return one_line(" → ".join(compact_path(self.path)), 400)


@dataclass(slots=True)
class Exploration:
    graph: Graph
    conditions: tuple[str, ...] = ()
    found: list[ExploredBranch] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    """Why it is not complete, each with its way out."""
    warnings: list[str] = field(default_factory=list)
    hit_step_limit: bool = False
    advice: str = ""
    """Set once the first branch shows that a limit will cut a full search short."""

    @property
    def complete(self) -> bool:
        return not self.reasons

    @property
    def has_found_a_fault(self) -> bool:
        return any(branch.has_failed or branch.broken for branch in self.found)

    @property
    def headline(self) -> str:
        failed = sum(branch.has_failed for branch in self.found)
        parts = [plural(len(self.found), "branch", "branches"), f"{failed or 'none'} failed"]
        if held := sum(bool(branch.tip.checkpoint.held) for branch in self.found):
            parts.append(f"{held:,} held")
        if self.conditions:
            broken = sum(bool(branch.broken) for branch in self.found)
            parts.append(f"{broken or 'none'} broke a condition")
            if unfinished := sum(each.tip.checkpoint.status != "done" for each in self.found):
                parts.append(f"{unfinished:,} not checked as unfinished")
        return f"{', '.join(parts)}."

    @property
    def branches(self) -> list[ExploredBranch]:
        """The branches that break a condition, then the failures, then the rest."""

        def rank(branch: ExploredBranch) -> tuple[int, int]:
            if branch.broken or branch.has_failed:
                return int(branch.has_failed), len(branch.changes)
            return 2, 0

        return sorted(self.found, key=rank)

    @property
    def edges_not_taken(self) -> list[tuple[str, str]]:
        taken = self._edges_taken()
        edges = dict.fromkeys((edge.source, edge.target) for edge in self.graph.edges)
        handlers = {node.path for node in self.graph.nodes if node.handles_errors}
        return [edge for edge in edges if edge not in taken and edge[0] not in handlers]

    @property
    def nodes_not_reached(self) -> list[str]:
        reached = {target for _, target in self._edges_taken()}
        for branch in self.found:
            reached.update(totals_of(branch.tip).runs, branch.tip.checkpoint.next)
        return [n.path for n in self.graph.nodes if n.path not in reached and not n.handles_errors]

    def _edges_taken(self) -> set[tuple[str, str]]:
        return {edge for branch in self.found for edge in totals_of(branch.tip).edges_taken}


@dataclass(frozen=True, slots=True)
class OutcomeGroup:
    """The branches that end alike."""

    text: str
    """One printable line."""
    branches: list[ExploredBranch]


def outcome_groups(result: Exploration) -> list[OutcomeGroup]:
    """Returns the groups in the order of `result.branches`."""
    groups: dict[str, list[ExploredBranch]] = {}
    states = {
        each.ref: _without_bookkeeping(each.tip.state, result.graph.engine) for each in result.found
    }
    for branch in result.branches:
        checkpoint = branch.tip.checkpoint
        ending = [describe_status(checkpoint), str(checkpoint.failure), output_at(branch.tip)]
        values = None if checkpoint.failure else states[branch.ref]
        groups.setdefault(content_key([ending, values]), []).append(branch)
    finished = [each for each in result.found if each.tip.checkpoint.status == "done"]
    contrast = _Contrast(finished, states)
    return [OutcomeGroup(contrast.describe(group), group) for group in groups.values()]


def _without_bookkeeping(value: Json, engine: str, path: Path = ()) -> Json:
    """Returns a state without what the framework keeps for itself."""
    if isinstance(value, dict):
        kept = (key for key in value if is_result((*path, key), engine))
        return {key: _without_bookkeeping(value[key], engine, (*path, key)) for key in kept}
    if isinstance(value, list):
        return [
            _without_bookkeeping(item, engine, (*path, index)) for index, item in enumerate(value)
        ]
    return value


class _Contrast:
    """Says what tells one group of branches from the others."""

    def __init__(self, finished: list[ExploredBranch], own_states: dict[Ref, Json]) -> None:
        """The first of the `finished` branches is the one that the others are compared with."""
        self._finished, self._states = finished, own_states
        states = [own_states[each.ref] for each in finished]
        self._keys = [
            key
            for key in dict.fromkeys(key for state in states for key in state)
            if not all(
                same(state.get(key, MISSING), states[0].get(key, MISSING)) for state in states
            )
        ]
        self._outputs_differ = len({output_at(each.tip) for each in finished}) > 1
        self._is_short = all(len(self._whole(state)) <= _MAX_WHOLE for state in states)

    def describe(self, group: list[ExploredBranch]) -> str:
        branch = group[0]
        checkpoint = branch.tip.checkpoint
        status = describe_status(checkpoint)
        detail = checkpoint.failure.message if checkpoint.failure else ""
        if checkpoint.held:
            detail = checkpoint.held.effect
        if checkpoint.status == "done":
            detail = self._detail(group)
        return f"{status}: {one_line(detail)}" if detail else status

    def _detail(self, group: list[ExploredBranch]) -> str:
        tip, first = group[0].tip, self._finished[0]
        output = output_at(tip)
        if output and self._outputs_differ:
            return output
        if self._keys and self._is_short:
            return self._whole(self._states[group[0].ref])
        if self._keys and not any(each is first for each in group):
            return describe_change(self._states[first.ref], self._states[group[0].ref], 80)
        changed = {key: tip.state.get(key) for key in tip.checkpoint.changed}
        return output or (brief(changed) if changed else "")

    def _whole(self, state: dict[str, Json]) -> str:
        return brief({key: state[key] for key in self._keys if key in state}, _MAX_WHOLE + 1)
