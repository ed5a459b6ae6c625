"""The commands for browsing a run. None of them runs the graph."""

from rich.text import Text

from graphdebug.core.errors import UsageError
from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.text import listing, one_line
from graphdebug.debugger.queries.descriptions import short
from graphdebug.debugger.queries.provenance import Write, writes_to
from graphdebug.tui.dialogs.picker import Picker
from graphdebug.tui.dialogs.prompt import Prompt
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.menu import Item


async def back(view: RunView) -> None:
    await view.select_by(-1)


async def forward(view: RunView) -> None:
    await view.select_by(1)


async def find_node(view: RunView) -> None:
    node_map = view.screen.panes.node_map
    items = [
        Item(Text.assemble(one_line(path), (f"  {node.kind}", "dim")), path)
        for path, node in node_map.topology.nodes.items()
    ]
    if path := await view.dialog(Picker("Find a node", items)):
        node_map.pick(path)
        node_map.focus()


async def filter_events(view: RunView) -> None:
    log = view.screen.panes.events
    hint = "Words to look for, such as a kind or a node. Leave it empty for all."
    text = await view.dialog(Prompt("Filter the events", hint, " ".join(log.timeline.words)))
    if text is not None:
        log.narrow(text)
        log.focus()


async def who_wrote(view: RunView) -> None:
    selected, entry = view.cursor.selected, view.screen.panes.inspector.entry
    if entry is None:
        raise UsageError("no value is selected in the state")
    scope, path = entry.location
    writes = await writes_to(view.controller.history, selected.branch, selected.step, path, scope)
    items = [Item(_line_for(write), write.checkpoint.step) for write in writes]
    title = f"Who wrote {format_path(path, scope)}? The last write is first"
    if (step := await view.dialog(Picker(title, items, wide=True))) is not None:
        await view.select(selected.branch, step)


async def name_branch(view: RunView) -> None:
    ref, store = view.cursor.selected.ref, view.controller.store
    name = view.cursor.branches[ref.branch].name
    hint = "Commands take the name in place of a REF."
    await view.dialog(Prompt(f"Name {ref}", hint, name, lambda text: store.name_branch(ref, text)))
    await view.cursor.read_branches()
    view.updater.repaint()


def _line_for(write: Write) -> Text:
    writer = one_line(listing(write.writers)) if write.writers else write.checkpoint.kind
    before = "" if write.before is MISSING else f"{short(write.before, 40)} → "
    return Text.assemble(
        (f"step {write.checkpoint.step:<3} ", "dim"),
        (f"{writer}  ", "bold"),
        (before, "dim"),
        short(write.after),
    )
