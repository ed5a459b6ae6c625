"""Compare two branches: where they diverge, and their paths, states, outputs and tokens."""

import argparse

from graphdebug.cli import options, statuses, terminal
from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.values import Json
from graphdebug.debugger.compare import (
    Comparison,
    DifferingCall,
    Side,
    compare_branches,
)
from graphdebug.debugger.queries.differences import (
    WORD_MARKS,
    Difference,
)
from graphdebug.debugger.replay.divergence import Divergence
from graphdebug.debugger.reports import ComparisonReport
from graphdebug.store.store import Store

EXAMPLE = "graphdebug diff 3.1 3.2"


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
        terminal.say_lines(
            ComparisonReport(comparison, max_differences=100, max_text=2_000).lines()
        )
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
