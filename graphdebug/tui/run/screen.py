"""Holds the panes, and passes keys and clicks to the desk."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import Screen
from textual.widgets import Static

from graphdebug.core.text import one_line
from graphdebug.tui.opening import OpenRequest
from graphdebug.tui.widgets.keybar import KeyBar
from graphdebug.tui.widgets.note import Note

# The key, the command in `commands`, its label, and what it does.
_IN_THE_BAR = [
    ("s", "step", "Step", "Run one step."),
    ("c", "go", "Continue", "Run until the graph asks, ends, fails or meets a breakpoint."),
    ("x", "stop", "Stop", "Stop the graph. Finished steps and decisions are kept."),
    ("a", "answer", "Answer", "Open the form of the question that waits."),
    ("R", "reload", "Reload", "Load the source again, and retry a failed step."),
    ("r", "replay", "Replay", "Answer the selected decision, else the last, on a new branch."),
    ("d", "compare", "Compare", "Compare this branch with the one it came from."),
    ("n", "next_turn", "Next turn", "Give a finished run its next input."),
    ("e", "edit", "Edit", "Set a value in the state, on a new branch."),
    ("b", "toggle_breakpoint", "Break", "Set or clear a breakpoint on the map's node."),
    ("E", "explore", "Explore", "Take every answer from the selected checkpoint on."),
    ("t", "export", "Tests", "Write the finished branches as pytest tests."),
    ("slash", "filter_events", "Filter", "Show only the events with some words."),
    ("f", "find_node", "Find node", "Find a node on the map by name."),
]
_OTHERS = [
    ("B", "list_breakpoints", "Breakpoints", "List breakpoints. Add one on a tool or a value."),
    ("left_square_bracket", "back", "Back", "Select the checkpoint before. Nothing runs."),
    ("right_square_bracket", "forward", "Forward", "Select the checkpoint after. Nothing runs."),
    ("o", "view_outcome", "Outcome", "Show the output, question or failure in full."),
    ("N", "name_branch", "Name", "Name this branch."),
]

KEYS: list[BindingType] = [
    *(
        Binding(key, f"command({name!r})", label, show=show, tooltip=tooltip, id=f"run.{name}")
        for keys, show in ((_IN_THE_BAR, True), (_OTHERS, False))
        for key, name, label, tooltip in keys
    ),
    Binding("z", "zoom", "Zoom", show=False, tooltip="Give the focused pane the whole screen."),
    Binding("H", "app.home", "Start screen", show=False, tooltip="Open another graph or run."),
]

if TYPE_CHECKING:
    from graphdebug.tui.run.commands import Commands
    from graphdebug.tui.run.panes import Panes
    from graphdebug.tui.run.panes.checkpoint_tree import CheckpointTree


class RunScreen(Screen[None]):
    DEFAULT_CSS = """
    RunScreen {
        #heading, #changed { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
        #heading { background: $panel; }
        #changed { display: none; }
        KeyBar { dock: bottom; }
        &.-short.asking { CheckpointTree, EventLog { display: none; } }
        .-maximized { width: 1fr; height: 1fr; max-height: 100%; }
    }
    """
    BINDINGS = KEYS
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]
    ALLOW_IN_MAXIMIZED_VIEW = "#heading, Note, KeyBar"

    panes: "Panes"

    def __init__(self, opening: OpenRequest) -> None:
        super().__init__(classes="panes")
        self.opening = opening
        name = one_line(opening.target or opening.ref)
        self.heading = Static(Text.assemble((name, "bold"), " · loading…"), id="heading")
        self.changed = Static(id="changed")
        self.note = Note()
        self.commands: Commands | None = None
        self.limits: dict[str, str] = {}
        """What the engine can't do, for the help."""
        self._early_commands: list[str] = []

    def compose(self) -> ComposeResult:
        yield self.heading
        yield self.changed
        yield self.note
        yield KeyBar(lambda binding: not self.commands or self.commands.is_useful(binding.id))

    def on_mount(self) -> None:
        # The app draws nothing until it has started, which is when it takes this call.
        self.app.call_later(self.call_after_refresh, self.run_worker, self._serve)

    def action_command(self, name: str) -> None:
        if self.commands:
            self.commands.perform(name)
        else:
            self._early_commands.append(name)

    def action_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused and type(self.focused.parent) is Vertical:
            self.maximize(self.focused, container=False)

    def on_node_map_opened(self) -> None:
        self.action_command("view_node")

    def on_checkpoint_tree_selected(self, event: "CheckpointTree.Selected") -> None:
        if self.commands:
            self.commands.select(event.branch, event.step)

    @work(description="a command")
    async def do_in_background(self, job: Callable[[], Awaitable[None]]) -> None:
        await job()

    async def _serve(self) -> None:
        # The first frame is up. Only now are the panes, the store and the session imported.
        from graphdebug.tui.run.commands import serve
        from graphdebug.tui.run.panes import Panes

        self.panes = Panes()
        await self.mount(self.panes, before=self.note)
        self.set_focus(self.panes.checkpoints)
        await serve(self, self._early_commands)
