"""The panes of a run's screen. All of them follow the selected checkpoint."""

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from graphdebug.tui.run.panes.checkpoint_tree import CheckpointTree
from graphdebug.tui.run.panes.event_log import EventLog
from graphdebug.tui.run.panes.inspector import Inspector
from graphdebug.tui.run.panes.node_map import NodeMap
from graphdebug.tui.run.panes.outcome import OutcomePane
from graphdebug.tui.run.panes.transcript import Transcript
from graphdebug.tui.widgets.line_view import LineView

_FEW_NODES = 2


class Panes(Horizontal):
    DEFAULT_CSS = """
    Panes {
        #left { width: 0; min-width: 40%; max-width: 50%; }
        NodeMap, Inspector { height: 3fr; }
        CheckpointTree, EventLog { height: 2fr; min-height: 3; }
        OutcomePane { display: none; height: auto; max-height: 45%; }
        OutcomePane.done { border-title-color: $text-success; }
        OutcomePane.paused { border-title-color: $text-warning; }
        OutcomePane.failed { border-title-color: $text-error; max-height: 60%; }
        Transcript { height: 7fr; }
        &.chat #left { min-width: 38%; max-width: 38%; }
        &.chat CheckpointTree { height: 4fr; }
        &.chat OutcomePane.paused { max-height: 25%; }
        &.chat #left.alone, #left.alone { min-width: 100%; max-width: 100%; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self.node_map, self.checkpoints = NodeMap(), CheckpointTree()
        self.inspector, self.outcome, self.events = Inspector(), OutcomePane(), EventLog()
        self.transcript = Transcript()
        self.transcript.display = False
        self.chosen: dict[LineView, bool] = {}
        """The panes that the user has shown or hidden."""
        self._left = Vertical(self.node_map, self.checkpoints, id="left")
        self._right = Vertical(self.transcript, self.inspector, self.outcome, self.events)

    @property
    def is_chat(self) -> bool:
        return self.has_class("chat")

    @property
    def optional(self) -> list[LineView]:
        """The panes that can be hidden."""
        panes = [self.checkpoints, self.node_map, self.inspector, self.events]
        return [self.transcript, *panes] if self.is_chat else panes

    def compose(self) -> ComposeResult:
        yield self._left
        yield self._right

    def rearrange(self) -> None:
        """Shows the panes that the user chose, and of the others those that have room."""
        for pane in self.optional:
            pane.display = self.chosen.get(pane, self._has_room(pane))
        self._left.display = any(pane.display for pane in self._left.children)
        self._right.display = any(pane.display for pane in self._right.children)
        self._left.set_class(not self._right.display, "alone")
        # A map, or a state beside a transcript, takes no more rows than it fills.
        rows = self.node_map.rows_needed(is_compact=self.is_chat)
        self._limit(
            self.node_map, rows if self.checkpoints.display else 0, 0.45 if self.is_chat else 0.6
        )
        self._limit(self.inspector, self.inspector.count if self.transcript.display else 0, 0.3)
        focused = self.screen.focused
        if focused is None or (focused in self.optional and not focused.display):
            self.focus_main()

    def reveal(self, pane: LineView) -> None:
        """Focuses a pane, and shows it if it is hidden."""
        if not pane.display:
            self.chosen[pane] = True
            self.rearrange()
        self.screen.set_focus(pane)

    def focus_main(self) -> None:
        self.screen.set_focus(next((pane for pane in self.optional if pane.display), None))

    def on_resize(self) -> None:
        self.call_later(self.rearrange)

    def on_inspector_listed(self) -> None:
        if self.is_chat:
            self.rearrange()

    def on_node_map_drawn(self, event: NodeMap.Drawn) -> None:
        self._left.styles.width = event.columns
        self.rearrange()

    def _has_room(self, pane: LineView) -> bool:
        is_short, is_asking = self.screen.has_class("-short"), self.screen.has_class("asking")
        if not self.is_chat:
            return not (is_short and is_asking and pane in (self.checkpoints, self.events))
        if pane is self.inspector:
            return self.inspector.has_more_than_messages and not (is_short and is_asking)
        is_small_map = pane is self.node_map and len(self.node_map.topology.nodes) <= _FEW_NODES
        if pane is self.checkpoints or is_small_map:
            return not (is_short and is_asking)
        return pane is self.transcript or not (is_short or (is_asking and pane is self.events))

    def _limit(self, pane: LineView, rows: int, share: float) -> None:
        """Makes a pane as high as its rows, if that is less than its share of the column."""
        fits = 0 < rows <= self.size.height * share - 2 and pane is not self.screen.maximized
        pane.styles.height = rows + 2 if fits else None
