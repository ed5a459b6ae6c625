"""Compares two branches, on a screen of its own."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.screen import ModalScreen
from textual.widgets import Static

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line
from graphdebug.debugger.compare import Comparison, compare_branches
from graphdebug.debugger.map.diagram import Topology
from graphdebug.debugger.map.marks import marks_of_both
from graphdebug.debugger.reports import ComparisonReport
from graphdebug.store.model import Ref
from graphdebug.tui.colours import STATUS_STYLES
from graphdebug.tui.dialogs import Picker
from graphdebug.tui.models.captions import caption_of
from graphdebug.tui.models.conversation import has_messages
from graphdebug.tui.models.outline import original_of
from graphdebug.tui.render.values import styled_lines
from graphdebug.tui.run.panes.node_map import NodeMap
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.keybar import KeyBar
from graphdebug.tui.widgets.rows import Item
from graphdebug.tui.widgets.searchable import SearchableReader
from graphdebug.tui.widgets.status_line import StatusLine

_ROOM_FOR_A_CHAT = 110
"""The columns at which a map fits beside the messages that differ."""


async def compare(view: RunView) -> None:
    cursor = view.cursor
    await cursor.read_branches()
    ref = cursor.selected.ref
    others = [number for number in cursor.branches if number != ref.branch]
    if not others:
        raise UsageError(f"run {ref.run} has one branch. Make another with r or e")
    branch = cursor.branches[ref.branch]
    other = original_of(branch, cursor.branches) or branch.parent
    if not other:
        other = await _pick(view) if len(others) > 1 else others[0]
    while other:
        comparison = await compare_branches(view.controller.store, Ref(ref.run, other), ref)
        wants_another = await view.dialog(
            _ComparisonScreen(comparison, view.screen.panes.node_map.topology)
        )
        other = await _pick(view) if wants_another else None


async def _pick(view: RunView) -> int | None:
    history, ref = view.controller.history, view.cursor.selected.ref
    items = []
    for number, branch in view.cursor.branches.items():
        if number != ref.branch:
            moves = [c for c in await history.landmarks(number) if c.decision or c.changes]
            captions = ", ".join([await caption_of(history, each) for each in moves[-10:]])
            text = Text.assemble(
                (one_line(f"{branch.ref} {branch.name}".strip()), "bold"),
                (f"  {branch.status}  ", STATUS_STYLES[branch.status]),
                captions,
            )
            items.append(Item(text, number))
    return await view.dialog(Picker(f"Compare {ref} with", items))


class _ComparisonScreen(ModalScreen[bool]):
    DEFAULT_CSS = """
    _ComparisonScreen {
        background: $background;
        #legend { height: 1; padding: 0 1; background: $panel; }
        NodeMap { width: 0; min-width: 40%; max-width: 50%; height: 1fr; }
        Reader { width: 1fr; height: 1fr; }
    }
    """
    BINDINGS = [
        Binding("d", "dismiss(True)", "Another branch"),
        Binding("escape,q", "dismiss(False)", "Back"),
    ]
    AUTO_FOCUS = "Reader"

    def __init__(self, comparison: Comparison, topology: Topology) -> None:
        super().__init__(classes="panes")
        self._comparison, self._topology = comparison, topology

    def compose(self) -> ComposeResult:
        left, right = self._comparison.left.ref, self._comparison.right.ref
        legend = (f"- only {left}", "red"), "  ", (f"+ only {right}", "green"), "  ✓ both"
        yield Static(
            Text.assemble((f"Compare {left} and {right}   ", "bold"), *legend), id="legend"
        )
        report = ComparisonReport(self._comparison, max_differences=1_000, max_text=1_000_000)
        differences = SearchableReader(styled_lines(report.lines()))
        differences.set_titles("Differences")
        yield Horizontal(NodeMap(shared_is_plain=True), differences)
        yield StatusLine()
        yield KeyBar(lambda binding: binding.action != "open")

    def on_searchable_said(self, event: SearchableReader.Said) -> None:
        self.query_one(StatusLine).say(event.text)

    def on_node_map_drawn(self, event: NodeMap.Drawn) -> None:
        self.query_one(NodeMap).styles.width = event.columns

    def on_mount(self) -> None:
        marks = marks_of_both(self._comparison.left.totals, self._comparison.right.totals)
        is_cramped = self.app.size.width < _ROOM_FOR_A_CHAT and has_messages(
            self._comparison.left.tip
        )
        self.query_one(NodeMap).display = not is_cramped
        self.query_one(NodeMap).show(self._topology.including(marks.nodes, marks.edges), marks)
