"""Two branches, difference by difference. The left one is `-` and the right one `+`."""

from collections.abc import Callable

from rich.text import Text

from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.text import one_line, plural, printable
from graphdebug.core.values import Json
from graphdebug.debugger.compare import (
    Comparison,
    Side,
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
    shared_length,
    word_differences,
)
from graphdebug.tui.render.values import heading

_MAX_DIFFERENCES = 1_000
_MAX_WHOLE_PATH = 12
_STYLES = {"both": "", "left": "red", "right": "green"}


def comparison_lines(comparison: Comparison) -> list[Text]:
    left, right, shared = comparison.left, comparison.right, comparison.shared_step

    def both(describe: Callable[[Side], str]) -> list[Text]:
        return _pair(comparison, describe(left), describe(right))

    lines = heading("Of two runs" if shared is None else f"They part after step {shared}")[1:]
    if left.causes or right.causes:
        lines += both(lambda side: describe_causes(side.causes))
    else:
        lines.append(Text(f"  {NO_CAUSE}"))
    if divergence := describe_divergence(comparison):
        lines.append(Text(f"  {divergence}"))
    if call := comparison.first_call:
        lines += heading(call.heading) + _pair(comparison, *call.describe())
        lines += _words(call.words()) if call.part != "call" else []
    start = shared_length(left.path, right.path) if len(left.path) > _MAX_WHOLE_PATH else 0
    start = max(start - 1, 0)
    paths = both(
        lambda side: describe_path(["…"] * bool(start) + side.path[start:], side.tip.checkpoint)
    )
    lines += heading(describe_one_path(comparison) if comparison.has_one_path else "Path") + paths
    if left.output or right.output:
        lines += heading("Output") + _values(comparison, left.output or "", right.output or "")
    lines += heading("State" if comparison.state else "The states are the same")
    lines += _differences(comparison, comparison.state)
    if comparison.bookkeeping:
        lines.append(Text(describe_folded(comparison), "dim"))
    for title, differences in (("Store", comparison.store), ("Globals", comparison.globals)):
        if differences:
            lines += heading(title) + _differences(comparison, differences)
    return lines + heading("Tokens") + both(lambda side: plural(side.totals.tokens, "token"))


def _differences(comparison: Comparison, differences: list[Difference]) -> list[Text]:
    lines = []
    for each in differences[:_MAX_DIFFERENCES]:
        lines.append(Text(one_line(format_path(each.path)), "bold"))
        lines += _values(comparison, each.left, each.right)
    if (more := len(differences) - _MAX_DIFFERENCES) > 0:
        lines.append(Text(f"and {more:,} more, which graphdebug diff --json lists", "dim"))
    return lines


def _pair(comparison: Comparison, left: str, right: str) -> list[Text]:
    return [
        Text.assemble((f"  - {comparison.left.ref} ", "red"), left),
        Text.assemble((f"  + {comparison.right.ref} ", "green"), right),
    ]


def _values(comparison: Comparison, left: Json, right: Json) -> list[Text]:
    if right is MISSING:
        return [Text.assemble((f"  - only in {comparison.left.ref} ", "red"), short(left, 600))]
    if left is MISSING:
        return [Text.assemble((f"  + only in {comparison.right.ref} ", "green"), short(right, 600))]
    if not are_prose(left, right):
        return _pair(comparison, short(left, 600), short(right, 600))
    return _words(word_differences(left, right))


def _words(words: list[tuple[WordSide, str]]) -> list[Text]:
    text = Text("  ")
    for side, piece in words:
        marked = WORD_MARKS[side].format(printable(piece).expandtabs(4))
        text.append(marked.replace("\n", "\n  "), _STYLES[side])
    return list(text.split("\n"))
