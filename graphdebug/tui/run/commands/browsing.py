"""Commands that find a place in the run. None of them runs the graph."""

from rich.text import Text

from graphdebug.core.errors import UsageError
from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.text import listing, one_line
from graphdebug.debugger.queries.descriptions import short
from graphdebug.debugger.queries.provenance import Write, writes_to
from graphdebug.tui.dialogs.picker import Picker
from graphdebug.tui.dialogs.prompt import Prompt
from graphdebug.tui.run.view import Desk
from graphdebug.tui.widgets.menu import Item


async def back(desk: Desk) -> None:
    await desk.select_by(-1)


async def forward(desk: Desk) -> None:
    await desk.select_by(1)


async def find_node(desk: Desk) -> None:
    node_map = desk.screen.panes.node_map
    items = [
        Item(Text.assemble(one_line(path), (f"  {node.kind}", "dim")), path)
        for path, node in node_map.topology.nodes.items()
    ]
    if path := await desk.dialog(Picker("Find a node", items)):
        node_map.pick(path)
        node_map.focus()


async def filter_events(desk: Desk) -> None:
    log = desk.screen.panes.events
    hint = "Words that an event must have, such as a kind or a node. None shows all."
    text = await desk.dialog(Prompt("Filter the events", hint, " ".join(log.timeline.words)))
    if text is not None:
        log.narrow(text)
        log.focus()


async def who_wrote(desk: Desk) -> None:
    selected, entry = desk.bench.selected, desk.screen.panes.inspector.entry
    if entry is None:
        raise UsageError("the state has no value to ask about")
    scope, path = entry.spot
    writes = await writes_to(desk.session.history, selected.branch, selected.step, path, scope)
    items = [Item(_line_for(write), write.checkpoint.step) for write in writes]
    title = f"Who wrote {format_path(path, scope)}? The last write is first"
    if (step := await desk.dialog(Picker(title, items, wide=True))) is not None:
        await desk.select(selected.branch, step)


async def name_branch(desk: Desk) -> None:
    ref, store = desk.bench.selected.ref, desk.session.store
    name = desk.bench.branches[ref.branch].name
    hint = "Commands take the name in place of a REF."
    await desk.dialog(Prompt(f"Name {ref}", hint, name, lambda text: store.name_branch(ref, text)))
    await desk.bench.read_branches()
    desk.painter.repaint()


def _line_for(write: Write) -> Text:
    writer = one_line(listing(write.writers)) if write.writers else write.checkpoint.kind
    before = "" if write.before is MISSING else f"{short(write.before, 40)} → "
    return Text.assemble(
        (f"step {write.checkpoint.step:<3} ", "dim"),
        (f"{writer}  ", "bold"),
        (before, "dim"),
        short(write.after),
    )
