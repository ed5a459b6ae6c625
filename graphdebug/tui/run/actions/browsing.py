"""Moves the selection, searches, and arranges the panes. Nothing here runs the graph."""

from rich.text import Text

from graphdebug.core.errors import UsageError
from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.text import one_line
from graphdebug.debugger.queries.alignment import describe_change
from graphdebug.debugger.queries.descriptions import short
from graphdebug.debugger.queries.provenance import Write, writes_to
from graphdebug.debugger.queries.search import Appearance, appearances
from graphdebug.debugger.replay.trace import MOVES
from graphdebug.tui.dialogs import Picker, Prompt
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.rows import Item


async def move(view: RunView, by: int) -> None:
    """Selects the previous or the next checkpoint, or that of the task which is followed."""
    async with view.selecting:
        cursor, run = view.cursor, view.updater.focus.run
        branch, step = cursor.selected.branch, cursor.selected.step + by
        if run:
            onward = (at for at in run.steps[::by] if (at - step) * by >= 0)
            step = next(onward, -1)
        if not 0 <= step <= cursor.branches[branch].tip:
            whose = f" of {run.task}" if run else ""
            view.say(f"This is the {'first' if by < 0 else 'last'} checkpoint{whose}")
            return
        await cursor.select(branch, step)
    view.close_question()


async def move_by_turn(view: RunView, by: int) -> None:
    """Selects the end of the previous or the next turn."""
    selected, history = view.cursor.selected, view.controller.history
    ends = [c.step - 1 for c in await history.landmarks(selected.branch) if c.kind == "input"]
    ends = [*ends[1:], view.cursor.branches[selected.branch].tip]
    step = next((end for end in ends[::by] if (end - selected.step) * by > 0), None)
    if step is None:
        view.say(f"This is the {'first' if by < 0 else 'last'} turn")
    else:
        await view.select(selected.branch, step)


async def choose_panes(view: RunView) -> None:
    panes = view.screen.panes
    items = [
        Item(Text(f"{'hide' if pane.display else 'show'} {pane.title.split(' · ')[0]}"), pane)
        for pane in panes.optional
    ]
    if (pane := await view.dialog(Picker("Show or hide a pane", items))) is None:
        return
    if not pane.display:
        panes.reveal(pane)
    elif sum(each.display for each in panes.optional) == 1:
        raise UsageError("that is the last pane. Show another first")
    else:
        panes.chosen[pane] = False
        panes.rearrange()
    view.updater.repaint()


async def first_seen(view: RunView) -> None:
    branch, panes = view.cursor.selected.branch, view.screen.panes
    hint = "Lists the steps that put this text into the state, or a sub-agent's. Case is ignored."
    if not (text := await view.dialog(Prompt("Where did it first appear?", hint))):
        return
    found = await appearances(view.controller.history, branch, text)
    if not found:
        raise UsageError(f"no state on {view.cursor.selected.ref} has {text!r}. Try a part of it")
    items = [Item(_line_for_match(view, each, text), each) for each in found]
    title = f"Where {text} appears. The first is at the top"
    if picked := await view.dialog(Picker(title, items, wide=True)):
        await view.select(branch, picked.checkpoint.step)
        await view.updater.paint()
        step = view.cursor.conversation.step_at(picked.checkpoint)
        is_said = step and any(text.lower() in entry.text for entry in step.said)
        if is_said and panes.transcript.display:
            panes.reveal(panes.transcript)
            panes.transcript.search(text)
        else:
            panes.reveal(panes.inspector)
            panes.inspector.search(text)


async def find_node(view: RunView) -> None:
    node_map = view.screen.panes.node_map
    items = [
        Item(Text.assemble(one_line(path), (f"  {node.kind}", "dim")), path)
        for path, node in node_map.topology.nodes.items()
    ]
    if path := await view.dialog(Picker("Find a node", items)):
        node_map.pick(path)
        view.screen.panes.reveal(node_map)


async def search(view: RunView) -> None:
    log, transcript = view.screen.panes.events, view.screen.panes.transcript
    if transcript.display and not log.has_focus:
        view.screen.panes.reveal(transcript)
        transcript.action_search()
        return
    hint = "Words to look for, such as a kind or a node. Leave it empty for all."
    text = await view.dialog(Prompt("Filter the events", hint, " ".join(log.timeline.words)))
    if text is not None:
        log.narrow(text)
        view.screen.panes.reveal(log)


async def who_wrote(view: RunView) -> None:
    selected, row = view.cursor.selected, view.screen.panes.inspector.row
    if row is None:
        raise UsageError("no value is selected in the state")
    scope, path = row.location
    if not path:
        raise UsageError("that row is a whole state. Select one of its keys")
    writes = await writes_to(view.controller.history, selected.branch, selected.step, path, scope)
    items = [Item(_line_for(write), write) for write in writes]
    title = f"Who wrote {format_path(path, scope)}? The last write is first"
    above = []
    if any(write.step == selected.step for write in writes):
        above.append(Text(f"Enter on step {selected.step} opens the line that set it", "dim"))
    if (write := await view.dialog(Picker(title, items, above=above, wide=True))) is None:
        return
    if write.step != selected.step:
        await view.select(selected.branch, write.step)
    elif selected.checkpoint.kind in MOVES:
        view.say(f"It came from this {selected.checkpoint.kind}, and from no line")
    else:
        from graphdebug.tui.run.actions.lines import show_lines  # Browsing needs none of that.

        value = write.after if write.given is MISSING else write.given
        await show_lines(view, write.step, value=value, key=path[-1])


async def name_branch(view: RunView) -> None:
    ref, store = view.cursor.selected.ref, view.controller.store
    name = view.cursor.branches[ref.branch].name
    hint = "Commands take the name in place of a REF."
    await view.dialog(Prompt(f"Name {ref}", hint, name, lambda text: store.name_branch(ref, text)))
    await view.cursor.read_branches()
    view.updater.repaint()


def _line_for_match(view: RunView, found: Appearance, text: str) -> Text:
    step = view.cursor.conversation.step_at(found.checkpoint)
    said = [each for each in step.said if each.call and each.agent] if step else []
    place = one_line(format_path(found.path, found.scope), 60)
    if said and said[0].agent:
        place = one_line(f"{said[0].agent.name}› {said[0].call.get('name')}", 60)
    line = Text.assemble(
        (f"step {found.checkpoint.step:<3} " + (f"turn {step.turn:<2} " if step else ""), "dim"),
        (f"{place}  ", "bold"),
        one_line(found.excerpt),
    )
    line.highlight_words([text], "bold yellow", case_sensitive=False)
    return line


def _line_for(write: Write) -> Text:
    line = Text.assemble((f"step {write.step:<3} ", "dim"), (f"{one_line(write.writer)}  ", "bold"))
    if not write.has_effect:
        return line + Text.assemble(("∅ no effect: ", "bold yellow"), short(write.given))
    if write.given is not MISSING:
        return line + Text(f"writes {short(write.given)}")
    return line + Text(describe_change(write.before, write.after))
