"""Compares two branches."""

from dataclasses import dataclass

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.debugger.queries.alignment import aligned_differences
from graphdebug.debugger.queries.causes import Cause, causes_of
from graphdebug.debugger.queries.differences import Difference, is_bookkeeping
from graphdebug.debugger.queries.first_call import DifferingCall, first_differing_call
from graphdebug.debugger.queries.parallel import same_route
from graphdebug.debugger.queries.report import output_at
from graphdebug.debugger.queries.totals import Totals, totals_of
from graphdebug.debugger.queries.volatile import Supplied, Tolerance
from graphdebug.debugger.replay.divergence import Divergence, first_divergence
from graphdebug.debugger.replay.trace import Trace
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint, Ref
from graphdebug.store.store import Store


@dataclass(frozen=True, slots=True)
class Side:
    """One of the two branches in a comparison."""

    ref: Ref
    tip: LoadedCheckpoint
    causes: list[Cause]
    """What it was given that the other branch was not, in order."""
    path: list[str]
    output: str | None
    totals: Totals

    @property
    def parting(self) -> Checkpoint | None:
        """Its first decision, edit or input that the other branch does not have."""
        return next((cause.move for cause in self.causes if cause.move), None)


@dataclass(frozen=True, slots=True)
class Comparison:
    left: Side
    right: Side
    shared_step: int | None
    """The last step that both have, or None for branches of two runs."""
    state: list[Difference]
    bookkeeping: list[Difference]
    """The differences in what the framework keeps for itself, such as counters and ids."""
    store: list[Difference]
    globals: list[Difference]
    has_one_path: bool
    """True if the same nodes ran, in whatever order parallel work finished."""
    first_call: DifferingCall | None
    divergence: Divergence | None
    """Where the right branch first went otherwise than the left, in the words of `check`."""


async def compare_branches(store: Store, left: Ref, right: Ref) -> Comparison:
    shared = await _last_shared_step(store.history(left.run), left, right)
    causes = await causes_of(store, left, right, shared)
    one, other = [
        await _side(store.history(ref.run), ref, each)
        for ref, each in zip((left, right), causes, strict=True)
    ]
    engine = (await store.history(left.run).graph(one.tip.checkpoint.code)).engine
    found = list(aligned_differences(one.tip.state, other.tip.state))
    return Comparison(
        one,
        other,
        shared,
        [each for each in found if not is_bookkeeping(each.path, engine)],
        [each for each in found if is_bookkeeping(each.path, engine)],
        list(aligned_differences(one.tip.store, other.tip.store)),
        list(
            aligned_differences(
                one.tip.globals_beside(other.tip), other.tip.globals_beside(one.tip)
            )
        ),
        await _has_one_path(store, one, other),
        await first_differing_call(
            (store.history(left.run), left.branch), (store.history(right.run), right.branch), shared
        ),
        await _divergence(store, left, right, shared, engine),
    )


async def _divergence(
    store: Store, left: Ref, right: Ref, shared: int | None, engine: str
) -> Divergence | None:
    sides = [(store.history(ref.run), ref.branch) for ref in (left, right)]
    one, other = [await Trace.read(*side, shared) for side in sides]
    assert other.period, "a stored branch has one"
    tolerance = Tolerance(one.period, other.period, Supplied())
    for pair in zip(one.segments, other.segments, strict=False):
        if not all(each.checkpoints for each in pair):
            continue
        old, new = [await s.with_details(*side) for s, side in zip(pair, sides, strict=True)]
        for _, event in (*old.events, *new.events):
            tolerance.supplied.add_event(event)
        for call in (*old.calls, *new.calls):
            tolerance.supplied.add_draw(call)
        if found := first_divergence(old, new, tolerance, engine):
            return found
    return None


async def _has_one_path(store: Store, one: Side, other: Side) -> bool:
    if one.path == other.path or sorted(one.path) != sorted(other.path):
        return one.path == other.path
    steps = [await store.history(s.ref.run).checkpoints(s.ref.branch) for s in (one, other)]
    return same_route(*steps)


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


async def _side(history: History, ref: Ref, causes: list[Cause]) -> Side:
    tip = await history.load(ref.branch)
    return Side(ref, tip, causes, await history.path(ref.branch), output_at(tip), totals_of(tip))
