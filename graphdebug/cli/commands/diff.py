"""Compare two branches: where they diverge, and their paths, states, outputs and tokens."""

import argparse

from graphdebug.cli import options, statuses, terminal
from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.debugger.queries.compare import Comparison, Side, compare_branches
from graphdebug.debugger.queries.descriptions import describe_move, describe_path, short
from graphdebug.debugger.queries.differences import (
    WORD_MARKS,
    Difference,
    are_prose,
    word_differences,
)
from graphdebug.store.store import Store

EXAMPLE = "graphdebug diff 3.1 3.2"

_MAX_DIFFERENCES = 100
_MAX_TEXT = 2_000
_STYLES = {"left": "red", "right": "green"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("left", metavar="REF", help=options.REF_HELP)
    parser.add_argument("right", metavar="REF", help="the branch to compare it with")
    options.add_database(parser)


async def run(arguments: argparse.Namespace) -> int:
    async with await Store.open(options.database_of(arguments), create=False) as store:
        left, right = await store.resolve(arguments.left), await store.resolve(arguments.right)
        comparison = await compare_branches(store, left, right)
    if arguments.json:
        terminal.say_json(_as_json(comparison))
    else:
        _say(comparison)
    return statuses.OK


def _as_json(comparison: Comparison) -> Json:
    return {
        "left": _side_as_json(comparison.left),
        "right": _side_as_json(comparison.right),
        "shared_step": comparison.shared_step,
        "state": [
            {"path": format_path(each.path)}
            | {
                side: value
                for side, value in (("left", each.left), ("right", each.right))
                if value is not MISSING
            }
            for each in comparison.state
        ],
    }


def _side_as_json(side: Side) -> Json:
    made = side.parting and side.parting.decision
    changes = side.parting.changes if side.parting else ()
    return {
        "branch": str(side.ref),
        "status": side.tip.checkpoint.status,
        "decision": made
        and {"number": made.number, "node": made.interrupt.node, "answer": made.answer},
        "edits": [{"path": format_path(c.path, c.scope), "value": c.value} for c in changes],
        "path": side.path,
        "output": side.output,
        "tokens": side.totals.tokens,
    }


def _say(comparison: Comparison) -> None:
    left, right, shared = comparison.left, comparison.right, comparison.shared_step
    both = f"{left.ref} and {right.ref}"
    _heading(
        f"{both} are of two runs" if shared is None else f"{both} part after step {shared}",
        gap=False,
    )
    _pair(comparison, describe_move(left.parting), describe_move(right.parting))
    _heading("Path")
    _pair(comparison, *(describe_path(s.path, s.tip.checkpoint) for s in (left, right)))
    _heading("State" if comparison.state else "The states are the same")
    for difference in comparison.state[:_MAX_DIFFERENCES]:
        _say_difference(comparison, difference)
    if (more := len(comparison.state) - _MAX_DIFFERENCES) > 0:
        terminal.say(f"  and {more:,} more; --json has them all")
    if left.output or right.output:
        _heading("Output" if left.output != right.output else "The outputs are the same")
        _say_words(left.output or "", right.output or "")
    _heading("Tokens")
    _pair(comparison, f"{left.totals.tokens:,}", f"{right.totals.tokens:,}")


def _say_difference(comparison: Comparison, difference: Difference) -> None:
    left, right = difference.left, difference.right
    terminal.say("  ", (one_line(format_path(difference.path)), "cyan"))
    if are_prose(left, right):
        _say_words(left, right, "    ")
    else:
        _pair(comparison, short(left), short(right), indent="    ")


def _say_words(left: str, right: str, indent: str = "  ") -> None:
    pieces = []
    for side, text in word_differences(left, right):
        if len(text) > _MAX_TEXT:
            text = f"{text[: _MAX_TEXT // 2]} … {text[-_MAX_TEXT // 2 :]}"
        marked = WORD_MARKS[side].format(text)
        pieces.append((marked.replace("\n", f"\n{indent}"), _STYLES.get(side, "")))
    terminal.say(indent, *pieces)


def _pair(comparison: Comparison, *texts: str, indent: str = "  ") -> None:
    sides = ((comparison.left, "red"), (comparison.right, "green"))
    for (side, style), text in zip(sides, texts, strict=True):
        terminal.say(indent, (f"{side.ref}  ", style), text)


def _heading(text: str, *, gap: bool = True) -> None:
    terminal.say("\n" * gap, (text, "bold"))
