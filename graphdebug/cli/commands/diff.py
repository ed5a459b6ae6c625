"""Compare two branches: where they diverge, and their paths, states, outputs and tokens."""

import argparse

from graphdebug.cli import options, statuses, terminal
from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.debugger.compare import (
    Comparison,
    Side,
    compare_branches,
    describe_divergence,
    describe_folded,
    describe_one_path,
)
from graphdebug.debugger.queries.causes import NO_CAUSE, describe_causes
from graphdebug.debugger.queries.descriptions import describe_path, short
from graphdebug.debugger.queries.differences import (
    WORD_MARKS,
    Difference,
    WordSide,
    are_prose,
    word_differences,
)
from graphdebug.debugger.queries.first_call import DifferingCall
from graphdebug.debugger.replay.divergence import Divergence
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
        "same_path": comparison.has_one_path,
        "state": list(map(_difference_as_json, comparison.state)),
        "bookkeeping": list(map(_difference_as_json, comparison.bookkeeping)),
        "store": list(map(_difference_as_json, comparison.store)),
        "globals": list(map(_difference_as_json, comparison.globals)),
        "first_call": comparison.first_call and _call_as_json(comparison.first_call),
        "divergence": comparison.divergence and _divergence_as_json(comparison.divergence),
    }


def _divergence_as_json(divergence: Divergence) -> Json:
    place = {"kind": divergence.kind, "step": divergence.step, "path": format_path(divergence.path)}
    return place | {"text": str(divergence)}


def _call_as_json(call: DifferingCall) -> Json:
    return {
        "left": call.left and call.left.to_json(),
        "right": call.right and call.right.to_json(),
        "part": call.part,
        "words": "".join(WORD_MARKS[side].format(text) for side, text in call.words()),
    }


def _difference_as_json(difference: Difference) -> Json:
    sides = {"left": difference.left, "right": difference.right}
    values = {side: value for side, value in sides.items() if value is not MISSING}
    return {"path": format_path(difference.path), **values}


def _side_as_json(side: Side) -> Json:
    made = side.parting and side.parting.decision
    changes = side.parting.changes if side.parting else ()
    return {
        "branch": str(side.ref),
        "status": side.tip.checkpoint.status,
        "decision": made
        and {"number": made.number, "node": made.interrupt.node, "answer": made.answer},
        "edits": [{"path": format_path(c.path, c.scope), "value": c.value} for c in changes],
        "causes": [{"kind": c.kind, "step": c.step, "text": c.text} for c in side.causes],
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
    if left.causes or right.causes:
        _pair(comparison, describe_causes(left.causes), describe_causes(right.causes))
    else:
        terminal.say(f"  {NO_CAUSE}")
    if divergence := describe_divergence(comparison):
        terminal.say(f"  {divergence}")
    if call := comparison.first_call:
        _heading(call.heading)
        _pair(comparison, *call.describe())
        if call.part != "call":
            _say_words(call.words())
    _heading(describe_one_path(comparison) if comparison.has_one_path else "Path")
    _pair(comparison, *(describe_path(s.path, s.tip.checkpoint) for s in (left, right)))
    _heading("State" if comparison.state else "The states are the same")
    _say_differences(comparison, comparison.state)
    if comparison.bookkeeping:
        terminal.say((f"  {describe_folded(comparison)}; --json has them", "dim"))
    for title, differences in (("Store", comparison.store), ("Globals", comparison.globals)):
        if differences:
            _heading(title)
            _say_differences(comparison, differences)
    if left.output or right.output:
        _heading("Output" if left.output != right.output else "The outputs are the same")
        _say_words(word_differences(left.output or "", right.output or ""))
    _heading("Tokens")
    _pair(comparison, f"{left.totals.tokens:,}", f"{right.totals.tokens:,}")


def _say_differences(comparison: Comparison, differences: list[Difference]) -> None:
    for difference in differences[:_MAX_DIFFERENCES]:
        _say_difference(comparison, difference)
    if (more := len(differences) - _MAX_DIFFERENCES) > 0:
        terminal.say(f"  and {more:,} more; --json has them all")


def _say_difference(comparison: Comparison, difference: Difference) -> None:
    left, right = difference.left, difference.right
    terminal.say("  ", (one_line(format_path(difference.path)), "cyan"))
    if right is MISSING:
        terminal.say("    ", (f"only in {comparison.left.ref}  ", "red"), short(left))
    elif left is MISSING:
        terminal.say("    ", (f"only in {comparison.right.ref}  ", "green"), short(right))
    elif are_prose(left, right):
        _say_words(word_differences(left, right), "    ")
    else:
        _pair(comparison, short(left), short(right), indent="    ")


def _say_words(words: list[tuple[WordSide, str]], indent: str = "  ") -> None:
    pieces = []
    for side, text in words:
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
