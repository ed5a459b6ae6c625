"""What an exploration found, and what it did not reach."""

from dataclasses import dataclass, field

from graphdebug.core.graph import Graph
from graphdebug.core.text import brief, one_line, plural
from graphdebug.debugger.queries.descriptions import describe_status
from graphdebug.debugger.queries.report import output_at
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.store.model import LoadedCheckpoint, Ref


@dataclass(frozen=True, slots=True)
class ExploredBranch:
    """A branch that was followed as far as it would go."""

    ref: Ref
    tip: LoadedCheckpoint
    decisions: tuple[str, ...]
    """A label for each answer that the exploration gave."""
    path: list[str]

    @property
    def has_failed(self) -> bool:
        return self.tip.checkpoint.status == "failed"

    @property
    def label(self) -> str:
        return ", ".join(self.decisions) or "no decisions"

    @property
    def outcome(self) -> str:
        """The status with the error or output, as one printable line."""
        checkpoint = self.tip.checkpoint
        detail = checkpoint.failure.message if checkpoint.failure else output_at(self.tip)
        if not detail and checkpoint.status == "done":
            changed = {key: self.tip.state.get(key) for key in checkpoint.changed}
            detail = brief(changed) if changed else ""
        status = describe_status(checkpoint)
        return f"{status}: {one_line(detail)}" if detail else status


@dataclass(slots=True)
class Exploration:
    graph: Graph
    found: list[ExploredBranch] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    """Why it is not complete, each with its way out."""
    warnings: list[str] = field(default_factory=list)
    hit_step_limit: bool = False

    @property
    def complete(self) -> bool:
        return not self.reasons

    @property
    def headline(self) -> str:
        failed = sum(branch.has_failed for branch in self.found)
        return f"{plural(len(self.found), 'branch', 'branches')}, {failed or 'none'} failed."

    @property
    def branches(self) -> list[ExploredBranch]:
        """The branches, with the failures first."""
        return sorted(self.found, key=lambda branch: not branch.has_failed)

    @property
    def edges_not_taken(self) -> list[tuple[str, str]]:
        taken = self._edges_taken()
        edges = dict.fromkeys((edge.source, edge.target) for edge in self.graph.edges)
        return [edge for edge in edges if edge not in taken]

    @property
    def nodes_not_reached(self) -> list[str]:
        reached = {target for _, target in self._edges_taken()}
        for branch in self.found:
            reached.update(totals_of(branch.tip).runs, branch.tip.checkpoint.next)
        return [node.path for node in self.graph.nodes if node.path not in reached]

    def _edges_taken(self) -> set[tuple[str, str]]:
        return {edge for branch in self.found for edge in totals_of(branch.tip).edges_taken}
