"""Tries one call in another way, on a new branch."""

import json
from collections.abc import Awaitable, Callable

from rich.text import Text

from graphdebug.core.chat import calls_in, content_text
from graphdebug.core.errors import UsageError
from graphdebug.core.events import ModelEvent
from graphdebug.core.paths import MISSING
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.debugger.parsing.user_input import parse_user_input
from graphdebug.debugger.queries.calls import ListedCall, calls_of
from graphdebug.debugger.queries.descriptions import describe_event
from graphdebug.debugger.session.what_if import CallChange
from graphdebug.tui.dialogs import Choose, Picker, Prompt
from graphdebug.tui.run.actions.running import run_new_branch
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.rows import Item

_Edit = tuple[str, Json, Callable[[Json], CallChange]]
"""What is edited, its value now, and the change that a new value makes."""


async def try_call(view: RunView) -> None:
    await view.controller.wait_until_idle()
    branch = view.cursor.selected.branch
    calls = await calls_of(view.controller.history, branch)
    if not calls:
        raise UsageError("this branch has made no model call, tool call or request yet")
    if (call := await _pointed_at(view, calls) or await _picked(view, calls)) is None:
        return
    edits = _edits_of(call)
    choices = {key: f"edit {what}" for key, (what, _, _) in edits.items()} | {"g": "make it again"}
    about = [Text(f"{one_line(call.event.node)}: {describe_event(call.event, 300)}")]
    key = await view.dialog(Choose(f"Try call {call.number} anew, as a branch", about, choices))

    async def begin(change: CallChange) -> None:
        await view.controller.seek(branch)
        await view.controller.try_call(call.number, change)

    if key == "g":
        await begin(CallChange())
    elif key is None or not await _edited(view, edits[key], begin):
        return
    await view.select(branch, call.step - 1)
    await run_new_branch(view)


async def _edited(
    view: RunView, edit: _Edit, begin: Callable[[CallChange], Awaitable[None]]
) -> bool:
    what, value, change = edit
    # The field has one line, so other text is edited as a JSON string.
    is_plain = isinstance(value, str) and value.isprintable()

    async def take(text: str) -> None:
        await begin(change(text if is_plain else parse_user_input(text).value))

    shown = value if is_plain else json.dumps(value, ensure_ascii=False)
    prompt = Prompt(f"Edit {what}", "Text" if is_plain else "JSON", shown, take)
    return await view.dialog(prompt) is not None


def _edits_of(call: ListedCall) -> dict[str, _Edit]:
    event = call.event
    if call.type not in ("model", "tool", "http"):
        return {}
    if not isinstance(event, ModelEvent):
        result = getattr(event, "result", MISSING)
        return {"e": ("its result", "" if result is MISSING else result, CallChange)}
    text, calls = content_text((event.reply or {}).get("content")), calls_in(event.reply)
    system = (content_text(each["content"]) for each in event.messages if each["type"] == "system")
    edits: dict[str, _Edit] = {
        "e": (
            "the reply's text",
            text,
            lambda new: CallChange({"content": new, "tool_calls": calls}),
        )
    }
    if len(calls) == 1:
        what = f"the arguments of {one_line(calls[0]['name'])}"
        edits["a"] = (
            what,
            calls[0]["args"],
            lambda new: CallChange({"content": text, "tool_calls": [calls[0] | {"args": new}]}),
        )
    elif calls:
        edits["a"] = (
            "its tool calls",
            calls,
            lambda new: CallChange({"content": text, "tool_calls": new}),
        )
    edits["p"] = ("the system prompt", "\n".join(system), lambda new: CallChange(system=str(new)))
    if event.url:
        edits["m"] = ("the model", event.model, lambda new: CallChange(model=new))
    return edits


async def _pointed_at(view: RunView, calls: list[ListedCall]) -> ListedCall | None:
    """Returns the call of the event or the message under the cursor, in the focused pane."""
    step, event = await view.pointed_at()
    return next((call for call in calls if (call.step, call.event) == (step, event)), None)


async def _picked(view: RunView, calls: list[ListedCall]) -> ListedCall | None:
    items = [
        Item(
            Text.assemble(
                (f"{call.number:>3} {call.type:<6}", "cyan"),
                (f"{one_line(call.event.node, 24)} ", "bold"),
                describe_event(call.event, 120),
            ),
            call,
        )
        for call in reversed(calls)
    ]
    return await view.dialog(Picker("Try which call anew?", items, wide=True))
