"""Two branches, difference by difference. The left one is `-` and the right one `+`."""

from collections.abc import Callable

from rich.text import Text

from graphdebug.core.paths import format_path
from graphdebug.core.text import one_line, plural, printable
from graphdebug.core.values import Json
from graphdebug.debugger.queries.compare import Comparison, Side
from graphdebug.debugger.queries.descriptions import describe_move, describe_path, short
from graphdebug.debugger.queries.differences import WORD_MARKS, are_prose, word_differences
from graphdebug.tui.render.values import heading

_MAX_DIFFERENCES = 1_000
_STYLES = {"both": "", "left": "red", "right": "green"}


def comparison_lines(comparison: Comparison) -> list[Text]:
    left, right, shared = comparison.left, comparison.right, comparison.shared_step

    def both(describe: Callable[[Side], str]) -> list[Text]:
        return _pair(comparison, describe(left), describe(right))

    lines = heading("Of two runs" if shared is None else f"They part after step {shared}")[1:]
    lines += both(lambda side: describe_move(side.parting, 300))
    lines += heading("Path") + both(lambda side: describe_path(side.path, side.tip.checkpoint))
    if left.output or right.output:
        lines += heading("Output") + _values(comparison, left.output or "", right.output or "")
    lines += heading("State" if comparison.state else "The states are the same")
    for each in comparison.state[:_MAX_DIFFERENCES]:
        lines.append(Text(one_line(format_path(each.path)), "bold"))
        lines += _values(comparison, each.left, each.right)
    if (more := len(comparison.state) - _MAX_DIFFERENCES) > 0:
        lines.append(Text(f"and {more:,} more, which graphdebug diff --json lists", "dim"))
    return lines + heading("Tokens") + both(lambda side: plural(side.totals.tokens, "token"))


def _pair(comparison: Comparison, left: str, right: str) -> list[Text]:
    return [
        Text.assemble((f"  - {comparison.left.ref} ", "red"), left),
        Text.assemble((f"  + {comparison.right.ref} ", "green"), right),
    ]


def _values(comparison: Comparison, left: Json, right: Json) -> list[Text]:
    if not are_prose(left, right):
        return _pair(comparison, short(left, 600), short(right, 600))
    text = Text("  ")
    for side, piece in word_differences(left, right):
        marked = WORD_MARKS[side].format(printable(piece).expandtabs(4))
        text.append(marked.replace("\n", "\n  "), _STYLES[side])
    return list(text.split("\n"))
