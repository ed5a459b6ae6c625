"""Commands that show one thing in full."""

from graphdebug.core.chat import message_type
from graphdebug.core.errors import UsageError
from graphdebug.core.paths import format_path
from graphdebug.debugger.queries.report import output_at
from graphdebug.debugger.queries.visits import last_visits
from graphdebug.tui.dialogs.viewer import Viewer, copy
from graphdebug.tui.models.inspection import Entry
from graphdebug.tui.render.events import event_lines, failure_lines
from graphdebug.tui.render.nodes import node_lines
from graphdebug.tui.render.values import (
    exact_text,
    heading,
    message_lines,
    text_lines,
    value_lines,
)
from graphdebug.tui.run.view import Desk


async def view_value(desk: Desk) -> None:
    entry = _entry(desk)
    lines = (message_lines if message_type(entry.shown) else value_lines)(entry.shown)
    if entry.mark == "changed":
        lines += [*heading("Before this step"), *value_lines(entry.before)]
    title = f"{format_path(entry.spot.path, entry.spot.scope)} {entry.mark and f'({entry.mark})'}"
    await desk.dialog(Viewer(title.strip(), lines, exact=exact_text(entry.shown)))


async def copy_value(desk: Desk) -> None:
    desk.say(copy(desk.screen.app, exact_text(_entry(desk).shown)))


async def view_event(desk: Desk) -> None:
    if stamped := desk.screen.panes.events.event:
        step, event = stamped
        title = " · ".join(filter(None, [event.kind, event.node, (step and f"step {step}") or ""]))
        await desk.dialog(Viewer(title, event_lines(event), exact=exact_text(event.data)))


async def view_node(desk: Desk) -> None:
    node_map, selection = desk.screen.panes.node_map, desk.bench.selection
    if node := node_map.topology.nodes.get(node_map.picked):
        history, moment = desk.session.history, selection.moment if selection else None
        visits = (
            await last_visits(history, selection.branch, selection.moment, node.path)
            if selection
            else []
        )
        await desk.dialog(Viewer(node.path, node_lines(node, node_map.topology, moment, visits)))


async def view_outcome(desk: Desk) -> None:
    selected = desk.bench.selected
    if failure := selected.checkpoint.failure:
        lines = failure_lines(failure)
        start = next((n for n, line in enumerate(lines) if line.plain.startswith("►")), 0)
        await desk.dialog(Viewer(f"Failed at step {selected.step}", lines, start=start))
    elif interrupts := selected.checkpoint.interrupts:
        lines = [x for i in interrupts for x in (*heading(i.path), *value_lines(i.payload))]
        await desk.dialog(Viewer("Questions" if interrupts[1:] else "Question", lines[1:]))
    elif output := output_at(selected.moment):
        await desk.dialog(Viewer("Output", text_lines(output), exact=output))
    else:
        desk.say("This checkpoint has no output, question or failure")


def _entry(desk: Desk) -> Entry:
    if entry := desk.screen.panes.inspector.entry:
        return entry
    raise UsageError("the state has no value to show")
