"""Compares two branches."""

from dataclasses import dataclass

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.debugger.queries.differences import Difference, differences
from graphdebug.debugger.queries.report import output_at
from graphdebug.debugger.queries.totals import Totals, totals_of
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint, Ref
from graphdebug.store.store import Store


@dataclass(frozen=True, slots=True)
class Side:
    """One of the two branches in a comparison."""

    ref: Ref
    tip: LoadedCheckpoint
    parting: Checkpoint | None
    """Its first decision, edit or input after the last shared step, if it has one."""
    path: list[str]
    output: str | None
    totals: Totals


@dataclass(frozen=True, slots=True)
class Comparison:
    left: Side
    right: Side
    shared_step: int | None
    """The last step that both have, or None for branches of two runs."""
    state: list[Difference]


async def compare_branches(store: Store, left: Ref, right: Ref) -> Comparison:
    shared = await _last_shared_step(store.history(left.run), left, right)
    one, other = [await _side(store.history(ref.run), ref, shared) for ref in (left, right)]
    return Comparison(one, other, shared, list(differences(one.tip.state, other.tip.state)))


async def _last_shared_step(history: History, left: Ref, right: Ref) -> int | None:
    if left.run != right.run:
        return None
    ones, others = [
        {
            each.branch: each.last
            for each in await history.step_ranges(branch, 0, await history.tip(branch))
        }
        for branch in (left.branch, right.branch)
    ]
    return max(min(ones[branch], others[branch]) for branch in ones.keys() & others.keys())


async def _side(history: History, ref: Ref, shared: int | None) -> Side:
    tip = await history.load(ref.branch)
    landmarks = await history.landmarks(ref.branch, 0 if shared is None else shared + 1)
    parting = next((each for each in landmarks if each.kind in ("decision", "edit", "input")), None)
    return Side(ref, tip, parting, await history.path(ref.branch), output_at(tip), totals_of(tip))
