"""The reports that both the commands and the screen show, as styled lines."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.text import listing, one_line, printable
from graphdebug.core.values import Json
from graphdebug.debugger.queries.descriptions import describe_path, short
from graphdebug.debugger.queries.differences import (
    WORD_MARKS,
    Difference,
    WordSide,
    are_prose,
    is_call_id,
    shared_length,
    word_differences,
)
from graphdebug.debugger.queries.replays import Rerun

# A command imports only the feature that it reports on.
if TYPE_CHECKING:
    from graphdebug.debugger.check.results import CheckedBranch, CheckResults
    from graphdebug.debugger.compare import Cause, Comparison, Side
    from graphdebug.debugger.explore.findings import Exploration
    from graphdebug.debugger.export.exporter import Exported

StyledLine = list[tuple[str, str]]
"""Pieces of printable text without a line break, each with the name of its style."""

_SIDE_STYLES = {"both": "", "left": "red", "right": "green"}
_VERDICT_STYLES = {"same": "green", "differs": "yellow", "held": "cyan", "failed": "red"}
_MAX_CAUSES = 3
_MAX_WHOLE_PATH = 12
_MAX_VALUE = 600


class ComparisonReport:
    """Two branches, difference by difference. The left one is red, and the right one green."""

    def __init__(self, comparison: "Comparison", *, max_differences: int, max_text: int) -> None:
        """A run of words that is longer than `max_text` loses its middle."""
        self._comparison, self._left, self._right = comparison, comparison.left, comparison.right
        self._max_differences, self._max_text = max_differences, max_text

    def lines(self) -> Iterator[StyledLine]:
        comparison, left, right = self._comparison, self._left, self._right
        yield from self._parting()
        if call := comparison.first_call:
            yield from _heading(call.heading)
            yield from self._pair(*call.describe())
            if call.part != "call":
                yield from self._words(call.words())
        yield from self._paths()
        if left.output or right.output:
            yield from _heading(
                "Output" if left.output != right.output else "The outputs are the same"
            )
            yield from self._words(word_differences(left.output or "", right.output or ""))
        yield from _heading("State" if comparison.state else "The states are the same")
        yield from self._differences(comparison.state)
        if comparison.bookkeeping:
            yield self._bookkeeping()
        for title, differences in (("Store", comparison.store), ("Globals", comparison.globals)):
            if differences:
                yield from _heading(title)
                yield from self._differences(differences)
        yield from _heading("Tokens")
        yield from self._pair(f"{left.totals.tokens:,}", f"{right.totals.tokens:,}")

    def _parting(self) -> Iterator[StyledLine]:
        left, right, shared = self._left, self._right, self._comparison.shared_step
        how = "are of two runs" if shared is None else f"part after step {shared}"
        yield [(f"{left.ref} and {right.ref} {how}", "bold")]
        if left.causes or right.causes:
            yield from self._pair(_describe_causes(left.causes), _describe_causes(right.causes))
        else:
            yield [("  Both had the same inputs, decisions, edits, stubs and code", "")]
        # Branches that were given different moves first differ there, which is said above.
        if (found := self._comparison.divergence) and not (left.parting or right.parting):
            yield [(f"  {right.ref} first differs at step {found.step}: {found}", "")]

    def _paths(self) -> Iterator[StyledLine]:
        left, right = self._left, self._right
        if not self._comparison.has_one_path:
            yield from _heading("Path")
        elif left.path == right.path:
            yield from _heading("The paths are the same")
        else:
            yield from _heading("The paths are the same, apart from the order of parallel work")
        # Long paths start at the last node that they share.
        is_long = len(left.path) > _MAX_WHOLE_PATH
        start = max(shared_length(left.path, right.path) - 1, 0) if is_long else 0

        def path_of(side: "Side") -> str:
            nodes = ["…", *side.path[start:]] if start else side.path
            return describe_path(nodes, side.tip.checkpoint)

        yield from self._pair(path_of(left), path_of(right))

    def _bookkeeping(self) -> StyledLine:
        names = dict.fromkeys(
            "tool call ids" if is_call_id(each.path) else str(each.path[0])
            for each in self._comparison.bookkeeping
        )
        text = one_line(f"apart from the framework's own {listing(names)}")
        return [(f"  {text}; diff --json has them", "dim")]

    def _differences(self, differences: list[Difference]) -> Iterator[StyledLine]:
        for each in differences[: self._max_differences]:
            yield [(f"  {one_line(format_path(each.path))}", "cyan")]
            yield from self._values(each.left, each.right, indent="    ")
        if (more := len(differences) - self._max_differences) > 0:
            yield [(f"  and {more:,} more; diff --json has them all", "dim")]

    def _values(self, left: Json, right: Json, indent: str) -> list[StyledLine]:
        if right is MISSING:
            return [[(f"{indent}only in {self._left.ref}  ", "red"), (short(left, _MAX_VALUE), "")]]
        if left is MISSING:
            label = f"{indent}only in {self._right.ref}  "
            return [[(label, "green"), (short(right, _MAX_VALUE), "")]]
        if are_prose(left, right):
            return self._words(word_differences(left, right), indent)
        return self._pair(short(left, _MAX_VALUE), short(right, _MAX_VALUE), indent)

    def _pair(self, left: str, right: str, indent: str = "  ") -> list[StyledLine]:
        return [
            [(f"{indent}{self._left.ref}  ", "red"), (left, "")],
            [(f"{indent}{self._right.ref}  ", "green"), (right, "")],
        ]

    def _words(self, words: Sequence[tuple[WordSide, str]], indent: str = "  ") -> list[StyledLine]:
        lines: list[StyledLine] = [[(indent, "")]]
        half = self._max_text // 2
        for side, text in words:
            if len(text) > self._max_text:
                text = f"{text[:half]} … {text[-half:]}"
            first, *rest = WORD_MARKS[side].format(printable(text).expandtabs(4)).split("\n")
            lines[-1].append((first, _SIDE_STYLES[side]))
            lines += [[(indent, ""), (each, _SIDE_STYLES[side])] for each in rest]
        return lines


def rerun_report(reruns: Sequence[Rerun]) -> Iterator[StyledLine]:
    """Yields lines on the nodes that a replay may run again, and that had effects last time."""
    if with_effects := [each for each in reruns if each.effects]:
        yield [("May run again: ", "dim"), (listing(map(str, with_effects)), "")]
    for each in with_effects:
        # The last comes first, as a payment follows its set-up, and a small form shows only a few.
        for effect in reversed(each.effects):
            text = (
                f"last time, {one_line(each.node)} had this effect: {one_line(effect, _MAX_VALUE)}"
            )
            yield [(text, "yellow")]


def verdict_line(checked: "CheckedBranch") -> StyledLine:
    """Returns a checked branch's verdict, as in `differs at step 4`."""
    step = f" at step {checked.finding.step}" if checked.finding else ""
    return [(checked.verdict, _VERDICT_STYLES[checked.verdict]), (step, "")]


def check_summary(results: "CheckResults") -> Iterator[StyledLine]:
    yield [(results.headline, "bold")]
    for note in results.notes:
        yield [(note, "yellow")]


def exploration_summary(result: "Exploration") -> Iterator[StyledLine]:
    """Yields the counts of an exploration's branches, and what none of them reached."""
    # A search that was cut short proves nothing.
    not_reached = "Not reached" if result.complete else "Not seen yet"
    not_taken = "Not taken" if result.complete else "Not taken yet"
    yield [(result.headline, "bold")]
    if nodes := result.nodes_not_reached:
        yield [(f"{not_reached}: ", "yellow"), (listing(map(one_line, nodes)), "")]
    if edges := [one_line(f"{source} → {target}") for source, target in result.edges_not_taken]:
        yield [(f"{not_taken}: ", "yellow"), (", ".join(edges), "")]
    elif result.graph.edges:
        yield [("Every edge was taken.", "")]
    for reason in result.reasons:
        yield [("Not complete: ", "yellow"), (one_line(reason, _MAX_VALUE), "")]


def export_warnings(exported: "Exported") -> list[str]:
    skipped = [f"{ref} was not exported: {reason}" for ref, reason in exported.skipped.items()]
    return [*skipped, *exported.warnings]


def export_summary(exported: "Exported") -> Iterator[StyledLine]:
    if not exported.tests:
        yield [("Nothing was written.", "")]
        return
    for ref, name in exported.tests.items():
        yield [(f"{ref}  {name}", "")]
    yield [(one_line(exported.headline, 2_000), "bold")]
    yield [(one_line(f"Run them with: {exported.command}", 2_000), "")]
    yield [(one_line(exported.needs, 2_000), "dim")]


def _describe_causes(causes: list["Cause"]) -> str:
    texts = [cause.text for cause in causes[:_MAX_CAUSES]]
    if len(causes) > _MAX_CAUSES:
        texts.append(f"and {len(causes) - _MAX_CAUSES:,} more")
    return "; ".join(texts) or "nothing that the other lacks"


def _heading(text: str) -> list[StyledLine]:
    return [[], [(one_line(text), "bold")]]
