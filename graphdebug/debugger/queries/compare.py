"""Compares two branches."""

import re
from dataclasses import dataclass

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.engine_specs import ENGINE_SPECS
from graphdebug.core.paths import Path
from graphdebug.core.text import listing, one_line
from graphdebug.debugger.queries.alignment import aligned_differences
from graphdebug.debugger.queries.causes import Cause, causes_of
from graphdebug.debugger.queries.differences import Difference
from graphdebug.debugger.queries.first_call import DifferingCall, first_differing_call
from graphdebug.debugger.queries.parallel import same_route
from graphdebug.debugger.queries.report import output_at
from graphdebug.debugger.queries.totals import Totals, totals_of
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint, Ref
from graphdebug.store.store import Store

_BOOKKEEPING = {s.name: re.compile(s.bookkeeping_keys) for s in ENGINE_SPECS if s.bookkeeping_keys}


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
    has_one_path: bool
    """True if the same nodes ran, in whatever order parallel work finished."""
    first_call: DifferingCall | None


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
        await _has_one_path(store, one, other),
        await first_differing_call(
            (store.history(left.run), left.branch), (store.history(right.run), right.branch), shared
        ),
    )


def describe_one_path(comparison: Comparison) -> str:
    is_reordered = comparison.left.path != comparison.right.path
    return "The paths are the same" + ", apart from the order of parallel work" * is_reordered


def describe_folded(comparison: Comparison) -> str:
    names = (
        "tool call ids" if _is_call_id(each.path) else str(each.path[0])
        for each in comparison.bookkeeping
    )
    return one_line(f"apart from the framework's own {listing(dict.fromkeys(names))}")


def is_bookkeeping(path: Path, engine: str) -> bool:
    """Returns True for a key of the framework's own, or the id of a tool call in a message."""
    pattern = _BOOKKEEPING.get(engine)
    keys = (str(path[0]), ".".join(map(str, path[:2])))
    return _is_call_id(path) or bool(pattern and any(map(pattern.fullmatch, keys)))


def _is_call_id(path: Path) -> bool:
    return path[-3::2] == ("tool_calls", "id") or (len(path) > 2 and path[-1] == "tool_call_id")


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
