"""The messages of a failing test."""

from collections.abc import Sequence

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.text import brief, listing, one_line, plural, printable
from graphdebug.core.values import Json
from graphdebug.debugger.playback.patterns import mismatches
from graphdebug.debugger.queries.descriptions import describe_outcome
from graphdebug.debugger.queries.differences import (
    Difference,
    describe_difference,
    shared_length,
)
from graphdebug.debugger.queries.writes import describe_request_changes
from graphdebug.debugger.replay.cassette import TraceCassette
from graphdebug.debugger.replay.divergence import Divergence
from graphdebug.debugger.replay.lookup import Miss

RECORD_VARIABLE = "GRAPHDEBUG_RECORD"

_MAX_DIFFERENCES = 10
_MAX_NODES = 12


def after(path: Sequence[str]) -> str:
    return f"after {one_line(path[-1])}" if path else "at its start"


def wrong_path(
    expected: list[str], path: list[str], at: Checkpoint, cassette: TraceCassette
) -> str:
    shared = shared_length(expected, path)
    wanted = one_line(expected[shared]) if shared < len(expected) else "no more nodes"
    if shared < len(path):
        instead = f"ran {one_line(path[shared])}"
    elif at.failure and expected[shared] in at.failure.node.split(", "):
        return failed(at, cassette)  # It was on the path when it failed.
    elif at.failure:
        instead = f"went to {one_line(at.failure.node)}"
    else:
        instead = describe_outcome(at)
    lines = [
        f"the run left the expected path {after(path[:shared])}:"
        f" expected {wanted}, but it {instead}",
        f"  expected: {_route(expected, shared)}",
        f"  ran:      {_route(path, shared)}",
    ]
    return "\n".join([*lines, failed(at, cassette)] if at.is_unfinished else lines)


def wrong_status(wanted: str, path: list[str], at: Checkpoint, cassette: TraceCassette) -> str:
    line = f"expected {one_line(wanted)} {after(path)}, but the run {describe_outcome(at)}"
    return f"{line}\n{failed(at, cassette)}" if at.is_unfinished else line


def runaway(path: list[str], limit: int) -> str:
    nodes = listing(map(one_line, dict.fromkeys(path[-_MAX_NODES:])))
    return f"the run was still running after {plural(limit, 'step')}, looping through {nodes}"


def failed(at: Checkpoint, cassette: TraceCassette) -> str:
    if held := at.held:
        miss = (
            None
            if held.type
            else _last_miss(cassette, held.node, ("tool" if held.tool else "node",))
        )
        lines = [f"the test is dry, and has no recording for {held}"]
        lines += [*(f"  {change}" for change in held.changes), *_changes(miss)]
        option = f"allow={[held.name]!r}" if held.name else "dry_run=False"
        way_out = f"Export it again, or give it a stub. To let it really write, give run() {option}"
        return printable("\n".join([*lines, way_out]))
    if not (at.failure and at.failure.code == "no_recording"):
        return printable(f"{at.failure}\n{at.failure.traceback}".strip()) if at.failure else ""
    miss = _last_miss(cassette, at.failure.node, ("model", "http"))
    if changes := _changes(miss):
        again = f"If it was meant to, record again: run the test with {RECORD_VARIABLE}=1"
        return "\n".join([*changes, again])
    what = f"the request {miss.call.name}" if miss and miss.call.name else "a model call"
    return one_line(
        f"{at.failure.node} made {what} that was not recorded. To record it, give run() a"
        f" recording=NAME and run the test with {RECORD_VARIABLE}=1",
        1_000,
    )


def other_writes(missing: list[Json], others: list[Json], path: list[str]) -> str:
    """Shows each write that was not expected beside the expected one that is most like it."""
    lines, missing = [f"the writes differ {after(path)}:"], list(missing)
    for write in others[:_MAX_DIFFERENCES]:
        kind, target = next(iter(write.items()))
        alike = [each for each in missing if kind in each]
        if not alike:
            lines.append(f"  not expected: {brief(write, 400)}")
            continue
        nearest = min(alike, key=lambda each: len(list(mismatches(each, write))))
        missing.remove(nearest)
        lines.append(f"  {kind} {brief(target, 120)}, from expected to made:")
        lines += [
            f"    {line}" for line in describe_request_changes(nearest, mismatches(nearest, write))
        ]
    lines += [f"  not made: {brief(each, 400)}" for each in missing[:_MAX_DIFFERENCES]]
    return "\n".join(lines)


def differing(heading: str, found: Sequence[Difference]) -> str:
    lines = [f"{one_line(heading)}:"]
    for difference in found[:_MAX_DIFFERENCES]:
        lines.append(f"  {describe_difference(difference)}")
    if len(found) > _MAX_DIFFERENCES:
        lines.append(f"  and {len(found) - _MAX_DIFFERENCES} more")
    return "\n".join(lines)


def _last_miss(cassette: TraceCassette, node: str, types: tuple[str, ...]) -> Miss | None:
    misses = reversed(cassette.misses)
    return next(
        (each for each in misses if each.call.node == node and each.call.type in types), None
    )


def _changes(miss: Miss | None) -> list[str]:
    """Says how a call differs from the recording that was due, if one was."""
    if not (miss and miss.nearest and miss.tolerance):
        return []
    divergence = Divergence.of_call(miss.nearest, miss.call, miss.tolerance)
    heading = f"{divergence.subject} {'have' if divergence.kind == 'tool' else 'has'} changed"
    return [differing(heading, divergence.differences)] if divergence.differences else []


def _route(path: list[str], around: int) -> str:
    start = max(around - _MAX_NODES // 2, 0)
    nodes = [one_line(node, 60) for node in path[start : start + _MAX_NODES]]
    more = ["…"] if start + _MAX_NODES < len(path) else []
    return " → ".join([*(["…"] if start else []), *nodes, *more]) or "nothing"
