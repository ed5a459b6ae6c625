"""Finds why two branches differ: what each was given that the other was not."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.graph import Graph
from graphdebug.core.records import to_json
from graphdebug.core.text import listing, one_line
from graphdebug.debugger.queries.alignment import content_key
from graphdebug.debugger.queries.descriptions import describe_move, describe_place, describe_stub
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.store.history import History
from graphdebug.store.model import Ref
from graphdebug.store.store import Store

_MAX_SHOWN = 3
NO_CAUSE = "Both had the same inputs, decisions, edits, stubs and code"


@dataclass(frozen=True, slots=True)
class Cause:
    kind: Literal["input", "decision", "edit", "stub", "code"]
    step: int
    text: str
    move: Checkpoint | None = None


async def causes_of(store: Store, left: Ref, right: Ref, shared: int | None) -> list[list[Cause]]:
    """Returns the causes of each branch after the step `shared`, in the order of their steps."""
    first = 0 if shared is None else shared + 1
    sides = [(store.history(ref.run), ref.branch) for ref in (left, right)]
    given = [await _given(history, branch, first) for history, branch in sides]
    found = []
    for own, other in ((0, 1), (1, 0)):
        causes = [cause for key, cause in given[own].items() if key not in given[other]]
        causes += await _other_code(*sides[own], *sides[other], first)
        found.append(sorted(causes, key=lambda cause: cause.step))
    return found


def describe_causes(causes: list[Cause]) -> str:
    more = [f"and {len(causes) - _MAX_SHOWN:,} more"] * (len(causes) > _MAX_SHOWN)
    texts = [cause.text for cause in causes[:_MAX_SHOWN]]
    return "; ".join(texts + more) or "nothing that the other lacks"


async def _given(history: History, branch: int, first: int) -> dict[str, Cause]:
    """Returns a branch's moves and stubs, each under a key that is equal on all branches."""
    given, counts = {}, Counter[tuple[str, str]]()
    for checkpoint in await history.landmarks(branch, first):
        for move in checkpoint.one_at_a_time():
            if move.kind == "input" or move.kind == "decision" or move.kind == "edit":
                made = move.decision
                place = describe_place(made.interrupt.path, made.interrupt.task) if made else ""
                counts[move.kind, place] += 1
                key = content_key([move.kind, place, counts[move.kind, place], move.given])
                given[key] = Cause(move.kind, move.step, describe_move(move, 200), move)
    tip = await history.tip(branch)
    for stub in (await history.checkpoints(branch, tip, tip))[0].stubs:
        if stub.used_at >= max(first, 1):
            key = content_key(to_json(replace(stub, used_at=0)))
            given[key] = Cause("stub", stub.used_at, f"stub: {describe_stub(stub)}")
    return given


async def _other_code(
    history: History, branch: int, other_history: History, other_branch: int, first: int
) -> list[Cause]:
    """Returns the first step that was made by code that the other branch never ran."""
    other = await other_history.load(other_branch)
    own = set(totals_of(await history.load(branch)).versions) - set(totals_of(other).versions)
    steps = await history.checkpoints(branch, first) if own else []
    made = next((each for each in steps if each.code in own), None)
    if made is None:
        return []
    graphs = await history.graph(made.code), await other_history.graph(other.checkpoint.code)
    ours, theirs = (set(_sources(graph)) for graph in graphs)
    names = sorted({name for name, _ in ours ^ theirs})
    age = "new" if made.time > other.checkpoint.time else "other"
    where = one_line(f", in {listing(names)}", 120) if names else ""
    return [Cause("code", made.step, f"{age} code from step {made.step}{where}")]


def _sources(graph: Graph) -> Iterator[tuple[str, str]]:
    named = [(node.path, node.source) for node in graph.nodes]
    for name, source in [*named, *((each.name, each) for each in graph.helpers)]:
        yield name, content_key([source.text, source.constants] if source else None)
