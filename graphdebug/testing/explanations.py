"""The messages of a failing test."""

from collections.abc import Sequence

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.text import listing, one_line, plural, printable
from graphdebug.debugger.playback.cassette import Cassette
from graphdebug.debugger.playback.changes import describe_difference
from graphdebug.debugger.queries.descriptions import describe_outcome
from graphdebug.debugger.queries.differences import (
    Difference,
    shared_length,
)

RECORD_VARIABLE = "GRAPHDEBUG_RECORD"

_MAX_DIFFERENCES = 10
_MAX_NODES = 12


def after(path: Sequence[str]) -> str:
    return f"after {one_line(path[-1])}" if path else "at its start"


def wrong_path(expected: list[str], path: list[str], at: Checkpoint, cassette: Cassette) -> str:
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


def wrong_status(wanted: str, path: list[str], at: Checkpoint, cassette: Cassette) -> str:
    line = f"expected {one_line(wanted)} {after(path)}, but the run {describe_outcome(at)}"
    return f"{line}\n{failed(at, cassette)}" if at.is_unfinished else line


def runaway(path: list[str], limit: int) -> str:
    nodes = listing(map(one_line, dict.fromkeys(path[-_MAX_NODES:])))
    return f"the run was still running after {plural(limit, 'step')}, looping through {nodes}"


def failed(at: Checkpoint, cassette: Cassette) -> str:
    if at.held:
        return f"the dry run has no recording for {at.held}. Give it a stub, or export again"
    if not cassette.miss:
        return printable(f"{at.failure}\n{at.failure.traceback}".strip()) if at.failure else ""
    call, due = cassette.miss.call, cassette.miss.due
    node = one_line(call.node)
    if due is None:
        return (
            f"{node} made a model call that was not recorded. To record it, give run() a"
            f" recording=NAME and run the test with {RECORD_VARIABLE}=1"
        )
    changes = differing(f"the prompt of {node} has changed", cassette.miss.differences)
    return f"{changes}\nIf it was meant to, record again: run the test with {RECORD_VARIABLE}=1"


def differing(heading: str, found: list[Difference]) -> str:
    lines = [f"{one_line(heading)}:"]
    for difference in found[:_MAX_DIFFERENCES]:
        lines.append(f"  {describe_difference(difference)}")
    if len(found) > _MAX_DIFFERENCES:
        lines.append(f"  and {len(found) - _MAX_DIFFERENCES} more")
    return "\n".join(lines)


def _route(path: list[str], around: int) -> str:
    start = max(around - _MAX_NODES // 2, 0)
    nodes = [one_line(node, 60) for node in path[start : start + _MAX_NODES]]
    more = ["…"] if start + _MAX_NODES < len(path) else []
    return " → ".join([*(["…"] if start else []), *nodes, *more]) or "nothing"
