"""Compares two branches: what each was given, the first call that differs, and their ends."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from graphdebug.core.chat import calls_in, content_text
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import CallEvent, ModelEvent, ToolEvent
from graphdebug.core.graph import Graph
from graphdebug.core.paths import MISSING
from graphdebug.core.records import to_json
from graphdebug.core.text import listing, one_line
from graphdebug.core.values import Json, to_bytes
from graphdebug.debugger.queries.alignment import aligned_differences, content_key
from graphdebug.debugger.queries.calls import ListedCall, calls_of
from graphdebug.debugger.queries.descriptions import describe_move, describe_place, describe_stub
from graphdebug.debugger.queries.differences import (
    Difference,
    WordSide,
    is_bookkeeping,
    word_differences,
)
from graphdebug.debugger.queries.parallel import same_route
from graphdebug.debugger.queries.report import output_at
from graphdebug.debugger.queries.totals import Totals, totals_of
from graphdebug.debugger.queries.volatile import Supplied, Tolerance
from graphdebug.debugger.queries.writes import whole_request
from graphdebug.debugger.replay.divergence import Divergence, first_divergence
from graphdebug.debugger.replay.trace import Trace
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint, Ref
from graphdebug.store.store import Store

Part = Literal["call", "model", "prompt", "settings", "arguments", "request", "reply"]

_CONTEXT = 80
_NOT_SETTINGS = (
    *("contents", "input", "instructions", "messages", "model", "stream", "stream_options"),
    *("system", "systemInstruction", "previous_response_id"),
)


@dataclass(frozen=True, slots=True)
class Cause:
    """An input, a decision, an edit, a stub or code that only one of the two branches had."""

    kind: Literal["input", "decision", "edit", "stub", "code"]
    step: int
    text: str
    move: Checkpoint | None = None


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
class DifferingCall:
    left: ListedCall | None
    right: ListedCall | None
    part: Part
    """`call` if one branch makes another call here, or none."""
    texts: tuple[str, str]
    """That part in each branch."""

    @property
    def heading(self) -> str:
        part = "" if self.part == "call" else f": its {self.part}"
        return f"First call that differs{part}"

    def describe(self) -> list[str]:
        """Returns a line for each side."""
        return [_describe_call(call) for call in (self.left, self.right)]

    def words(self) -> list[tuple[WordSide, str]]:
        """Returns the difference by word. Long stretches that both have lose their middle."""
        pieces = word_differences(*self.texts)
        for index, (side, text) in enumerate(pieces):
            if side == "both" and len(text) > 3 * _CONTEXT:
                start = text[:_CONTEXT] if index else ""
                end = text[-_CONTEXT:] if index < len(pieces) - 1 else ""
                pieces[index] = side, f"{start} … {end}"
        return pieces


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
    causes = await _causes_of(store, left, right, shared)
    one, other = [
        await _side(store.history(ref.run), ref, each)
        for ref, each in zip((left, right), causes, strict=True)
    ]
    engine = (await store.history(left.run).graph(one.tip.checkpoint.code)).engine
    found = list(aligned_differences(one.tip.state, other.tip.state))
    sides = [(store.history(ref.run), ref.branch) for ref in (left, right)]
    globals_ = one.tip.globals_beside(other.tip), other.tip.globals_beside(one.tip)
    return Comparison(
        left=one,
        right=other,
        shared_step=shared,
        state=[each for each in found if not is_bookkeeping(each.path, engine)],
        bookkeeping=[each for each in found if is_bookkeeping(each.path, engine)],
        store=list(aligned_differences(one.tip.store, other.tip.store)),
        globals=list(aligned_differences(*globals_)),
        has_one_path=await _has_one_path(store, one, other),
        first_call=await _first_differing_call(sides[0], sides[1], shared),
        divergence=await _divergence(store, left, right, shared, engine),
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


async def _first_differing_call(
    left: tuple[History, int], right: tuple[History, int], shared: int | None
) -> DifferingCall | None:
    """Compares the calls after the step `shared`. Each parallel task's are compared apart."""
    lanes: dict[str, tuple[list[ListedCall], list[ListedCall]]] = defaultdict(lambda: ([], []))
    for side, (history, branch) in enumerate((left, right)):
        for call in await calls_of(history, branch):
            # Only a dry run lists its reads of files.
            if (shared is None or call.step > shared) and (call.writes or call.type != "file"):
                task = call.event.task
                lanes[f"{call.event.node} {task and task.path}"][side].append(call)
    firsts = (
        next(filter(None, itertools.starmap(_call_difference, itertools.zip_longest(*lane))), None)
        for lane in lanes.values()
    )
    return min(filter(None, firsts), key=_order, default=None)


def _describe_call(call: ListedCall | None) -> str:
    if call is None:
        return "no such call"
    place = describe_place(call.event.node, call.event.task)
    text = f"call {call.number}, {call.type} {one_line(call.name, 80)} in {place}"
    return text if call.source == "live" else f"{text} [{call.source}]"


def _order(found: DifferingCall) -> tuple[int, int]:
    return min((call.step, call.number) for call in (found.left, found.right) if call)


def _call_difference(left: ListedCall | None, right: ListedCall | None) -> DifferingCall | None:
    ones, others = _parts(left), _parts(right)
    part = next((part for part in ones if ones[part] != others.get(part, ones[part])), None)
    return DifferingCall(left, right, part, (ones[part], others.get(part, ""))) if part else None


def _parts(call: ListedCall | None) -> dict[Part, str]:
    if call is None:
        return {"call": ""}
    match event := call.event:
        case ModelEvent(origin="thread", request=None):
            return {"call": "model", "reply": _said(event.reply)}
        case ModelEvent():
            settings = {k: v for k, v in (event.request or {}).items() if k not in _NOT_SETTINGS}
            return {
                "call": "model",
                "model": event.model,
                "prompt": "\n".join(f"{each['type']}: {_said(each)}" for each in event.messages),
                "settings": _text(settings),
                "reply": event.error or _said(event.reply or {}),
            }
        case ToolEvent():
            reply = f"failed: {event.error}" if event.result is MISSING else _text(event.result)
            return {"call": call.name, "arguments": _text(event.args), "reply": reply}
    request = whole_request(call.type, call.name, getattr(event, "request", None))
    reply = event.summary if isinstance(event, CallEvent) and event.origin == "stub" else ""
    return {"call": call.name, "request": _text(request), "reply": reply}


def _said(message: Json) -> str:
    calls = (f"{call['name']} {_text(call['args'])}" for call in calls_in(message))
    return " ".join(filter(None, [content_text(message.get("content")), *calls]))


def _text(value: Json) -> str:
    return value if isinstance(value, str) else to_bytes(value).decode("utf-8", "replace")


async def _causes_of(store: Store, left: Ref, right: Ref, shared: int | None) -> list[list[Cause]]:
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


async def _given(history: History, branch: int, first: int) -> dict[str, Cause]:
    """Returns a branch's moves and stubs, each under a key that is equal on all branches."""
    given = {}
    counts = Counter[tuple[str, str]]()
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
