"""Shows, edits, adds and deletes the transcript's messages."""

from rich.text import Text

from graphdebug.core.chat import calls_in, content_text, conversation_key, message_type
from graphdebug.core.checkpoints import Change
from graphdebug.core.errors import UsageError
from graphdebug.core.paths import Path, format_path
from graphdebug.core.values import same
from graphdebug.debugger.parsing.user_input import parse_user_input
from graphdebug.debugger.session.controller import Activity
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.tui.dialogs import Confirm, Prompt, Viewer, copy
from graphdebug.tui.models.conversation import Entry, call_behind
from graphdebug.tui.render.values import exact_text, message_lines, message_or_value_lines
from graphdebug.tui.run.actions.editing import EditTarget, after_edit, check_can_edit, edit_at
from graphdebug.tui.run.actions.viewing import show_event
from graphdebug.tui.run.view import RunView

_NOT_IN_A_STATE = "no checkpoint has a sub-agent's last reply. Use the message that passes it on"
_ONLY_AT_ITS_STEP = "that sub-agent has ended. Press g to go to the message's step first"


async def go_to_message(view: RunView) -> None:
    entry = await _picked(view)
    await view.select(view.cursor.selected.branch, entry.step)
    await view.updater.paint()
    view.screen.panes.transcript.pick(entry)


async def view_model_call(view: RunView) -> None:
    """Shows the model call that made the message, asked for its tool, or first received it."""
    entry = await _picked(view)
    near = view.screen.panes.transcript.entries_from_cursor(-1 if entry.call else 1)
    replies = (e for e in near if e.agent is entry.agent and message_type(e.message) == "ai")
    if (reply := next(replies, None)) is None:
        raise UsageError("no model has replied to that message yet")
    if (call := call_behind(reply, await view.updater.events_at(reply.step))) is None:
        raise UsageError(f"no model request was seen at step {reply.step}. g selects that step")
    await show_event(view, reply.step, call)


async def view_message(view: RunView) -> None:
    entry = await _picked(view)
    lines = message_or_value_lines(entry.message)
    title = f"Message from step {entry.step}"
    await view.dialog(Viewer(title, lines, exact=exact_text(entry.message)))


async def copy_message(view: RunView) -> None:
    message = (await _picked(view)).message
    text = message_type(message) and content_text(message["content"])
    view.say(copy(view.screen.app, text or exact_text(message)))


async def edit_message(view: RunView) -> None:
    """Edits a message at the step that made it, or else in the selected checkpoint's state."""
    await check_can_edit(view)
    entry, cursor = await _picked(view), view.cursor
    made = await cursor.selection_at(cursor.selected.branch, entry.step)
    calls = calls_in(entry.message)
    part: Path = ("content",) if message_type(entry.message) else ()
    if calls and not content_text(entry.message["content"]) and "function" not in calls[0]:
        part = ("tool_calls",) if calls[1:] else ("tool_calls", 0, "args")
    targets = {
        each.step: EditTarget(each, _path_text(found[0], (*found[1], *part)))
        for each in (made, cursor.selected)
        if (found := _location_of(entry, each.loaded))
    }
    if not targets:
        raise UsageError(_NOT_IN_A_STATE)
    await edit_at(view, list(targets.values()), runs_on=True)


async def add_message(view: RunView) -> None:
    await check_can_edit(view)
    state = view.cursor.selected.loaded.state
    if (key := conversation_key(state)) is None:
        raise UsageError("the root graph's state has no messages. Press e in State to set a value")

    async def append(text: str) -> None:
        if not text.strip():
            raise UsageError("type a message first")
        message = parse_user_input(text).value if text.lstrip().startswith("{") else None
        role_key, speaker = ("role", "user") if "role" in state[key][-1] else ("type", "human")
        message = message or {role_key: speaker, "content": text}
        await _change(view, Change((key, len(state[key])), message, ""))

    hint = 'A user\'s text, or JSON as in {"type": "ai", "content": "Hi"}'
    origin = view.cursor.selected
    if await view.dialog(Prompt("Append a message, as a new branch", hint, take=append)):
        await after_edit(view, origin)


async def delete_message(view: RunView) -> None:
    await check_can_edit(view)
    entry, origin = await _picked(view), view.cursor.selected
    if (found := _location_of(entry, origin.loaded)) is None:
        raise UsageError(_NOT_IN_A_STATE if entry.step == origin.step else _ONLY_AT_ITS_STEP)
    scope, path = found
    lines = message_lines(entry.message)[:8]
    if entry.call or calls_in(entry.message):
        lines.append(
            Text("! Most models refuse a tool call or a result that stands alone", "yellow")
        )
    if await view.dialog(Confirm(f"Delete {format_path(path, scope)}, as a new branch?", lines)):
        await _change(view, Change(path, None, scope, removes=True))
        await after_edit(view, origin)


async def _change(view: RunView, change: Change) -> None:
    async with view.controller.operation(Activity.LOADING):
        await view.cursor.edit([change])


def _location_of(entry: Entry, loaded: LoadedCheckpoint) -> tuple[str, Path] | None:
    """Returns the scope and the path of a message in a checkpoint's states."""
    scope = entry.agent.scope if entry.agent and entry.agent.scope in loaded.scopes else ""
    state = loaded.scopes[scope] if scope else loaded.state
    key = conversation_key(state) or ""
    equal = [n for n, each in enumerate(state.get(key, ())) if same(each, entry.message)]
    # The same words may have been said twice.
    index = min(equal, key=lambda n: abs(n - entry.index), default=None)
    return None if index is None else (scope, (key, index))


def _path_text(scope: str, path: Path) -> str:
    return f"{scope}/{format_path(path)}"


async def _picked(view: RunView) -> Entry:
    await view.updater.paint()
    if entry := view.screen.panes.transcript.entry:
        return entry
    raise UsageError("there is no message at this checkpoint yet")
