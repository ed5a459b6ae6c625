"""Asks before a tool or a node acts again."""

from rich.text import Text

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line
from graphdebug.debugger.parsing.user_input import parse_user_input
from graphdebug.debugger.session.listener import Choice, Repeat
from graphdebug.tui.dialogs.choose import Choose
from graphdebug.tui.dialogs.prompt import Prompt
from graphdebug.tui.render.values import value_lines
from graphdebug.tui.run.view import RunView

_MAX_LINES = 200
_CAPITALS = "A capital letter holds for the rest of this run. Esc stops here."


async def ask_about(view: RunView, repeat: Repeat) -> Choice:
    """Returns the user's choice about a call. Closing the dialog holds it."""
    choices, reason = repeat.choices(), one_line(repeat.reason, 600)
    lines = [Text(f"{reason[0].upper()}{reason[1:]}.", "yellow")]
    lines += [Text(line, "bold") for line in repeat.write]
    lines += value_lines(repeat.arguments)[:_MAX_LINES] if repeat.arguments else []
    title, words = f"Run the {repeat.type} {repeat.name}?", {k: v[1] for k, v in choices.items()}
    title = title if repeat.has_result else f"Let {repeat} write?"
    while key := await view.dialog(Choose(title, lines, words, capitals=_CAPITALS)):
        choice = Choice(choices[key.lower()][0], is_lasting=key.isupper())
        if choice.action not in ("return", "fail"):
            return choice
        if typed := await _typed(view, repeat, choice):
            return typed
    return Choice("hold")


async def _typed(view: RunView, repeat: Repeat, choice: Choice) -> Choice | None:
    made: list[Choice] = []

    async def take(text: str) -> None:
        if not text.strip():
            raise UsageError("type something first")
        value = text if choice.action == "fail" else parse_user_input(text).value
        made.append(repeat.checked(choice._replace(value=value)))

    if choice.action == "fail":
        await view.dialog(Prompt(f"{repeat.name} raises", "The error's text", take=take))
    else:
        await view.dialog(Prompt(f"{repeat.name} returns", "JSON, or text", take=take))
    return made[0] if made else None
