"""The panes of a run's screen. All of them follow the selected checkpoint."""

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from graphdebug.tui.run.panes.checkpoint_tree import CheckpointTree
from graphdebug.tui.run.panes.event_log import EventLog
from graphdebug.tui.run.panes.inspector import Inspector
from graphdebug.tui.run.panes.node_map import NodeMap
from graphdebug.tui.run.panes.outcome import Outcome


class Panes(Horizontal):
    DEFAULT_CSS = """
    Panes {
        #left { width: 0; min-width: 40%; max-width: 50%; }
        NodeMap, Inspector { height: 3fr; }
        CheckpointTree, EventLog { height: 2fr; min-height: 3; }
        Outcome { display: none; height: auto; max-height: 45%; }
        Outcome.done { border-title-color: $text-success; }
        Outcome.paused { border-title-color: $text-warning; }
        Outcome.failed { border-title-color: $text-error; max-height: 60%; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self.node_map, self.checkpoints = NodeMap(), CheckpointTree()
        self.inspector, self.outcome, self.events = Inspector(), Outcome(), EventLog()

    def compose(self) -> ComposeResult:
        yield Vertical(self.node_map, self.checkpoints, id="left")
        yield Vertical(self.inspector, self.outcome, self.events)

    def on_node_map_drawn(self, event: NodeMap.Drawn) -> None:
        self.query_one("#left").styles.width = event.columns
