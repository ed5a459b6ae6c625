"""Shows a value, an event, a node or an outcome in full."""

from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event, ModelEvent
from graphdebug.core.paths import format_path
from graphdebug.core.records import to_json
from graphdebug.debugger.queries.descriptions import describe_place
from graphdebug.debugger.queries.report import output_at
from graphdebug.debugger.queries.visits import last_visits, previous_call
from graphdebug.tui.dialogs import Viewer, copy
from graphdebug.tui.models.inspection import StateRow
from graphdebug.tui.render.events import event_lines, failure_lines, fields_of
from graphdebug.tui.render.nodes import node_lines
from graphdebug.tui.render.values import (
    exact_text,
    heading,
    message_or_value_lines,
    text_lines,
    value_lines,
)
from graphdebug.tui.run.view import RunView


async def view_value(view: RunView) -> None:
    row = _selected_row(view)
    lines = message_or_value_lines(row.shown)
    if row.mark == "changed":
        lines += [*heading("Before this step"), *value_lines(row.before)]
    scope, path = row.location
    title = f"{format_path(path, scope)} {row.mark and f'({row.mark})'}"
    await view.dialog(Viewer(title.strip(), lines, exact=exact_text(row.shown)))


async def copy_value(view: RunView) -> None:
    view.say(copy(view.screen.app, exact_text(_selected_row(view).shown)))


async def view_event(view: RunView) -> None:
    if step_event := view.screen.panes.events.event:
        await show_event(view, *step_event)


async def show_event(view: RunView, step: int | None, event: Event) -> None:
    place = describe_place(event.node, event.task)
    title = " · ".join(filter(None, [event.kind, place, (step and f"step {step}") or ""]))
    previous = None
    if isinstance(event, ModelEvent) and (selection := view.cursor.selection):
        last = selection.step if step is None else step - 1
        previous = await previous_call(view.controller.history, selection.branch, last, event)
    lines = event_lines(event, previous)
    await view.dialog(Viewer(title, lines, exact=exact_text(fields_of(event))))


async def view_node(view: RunView) -> None:
    node_map, selection = view.screen.panes.node_map, view.cursor.selection
    if node := node_map.topology.nodes.get(node_map.picked):
        history, loaded = view.controller.history, selection.loaded if selection else None
        visits = (
            await last_visits(history, selection.branch, selection.loaded, node.path)
            if selection
            else []
        )
        if task := view.updater.focus.task:
            visits = [each for each in visits if task.holds(each.task)] or visits
        await view.dialog(Viewer(node.path, node_lines(node, node_map.topology, loaded, visits)))


async def view_outcome(view: RunView) -> None:
    selected = view.cursor.selected
    if failure := selected.checkpoint.failure:
        lines = failure_lines(failure)
        start = next((n for n, line in enumerate(lines) if line.plain.startswith("►")), 0)
        await view.dialog(Viewer(f"Failed at step {selected.step}", lines, start=start))
    elif held := selected.checkpoint.held:
        await view.dialog(Viewer(f"Held at step {selected.step}", value_lines(to_json(held))))
    elif interrupts := selected.checkpoint.interrupts:
        lines = [
            x
            for i in interrupts
            for x in (*heading(describe_place(i.path, i.task)), *value_lines(i.payload))
        ]
        await view.dialog(Viewer("Questions" if interrupts[1:] else "Question", lines[1:]))
    elif output := output_at(selected.loaded):
        await view.dialog(Viewer("Output", text_lines(output), exact=output))
    else:
        view.say("This checkpoint has no output, question or failure")


def _selected_row(view: RunView) -> StateRow:
    if row := view.screen.panes.inspector.row:
        return row
    raise UsageError("the state has no value to show")
