"""Asks at the terminal before a tool or a node acts again."""

from graphdebug.cli import terminal
from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line
from graphdebug.debugger.parsing.user_input import read_user_input
from graphdebug.debugger.session.listener import Choice, Repeat


def ask_about(repeat: Repeat) -> Choice:
    """Returns the user's choice about a call. Leaving the prompt holds it."""
    choices = repeat.choices()
    terminal.say()
    terminal.say((f"◆ About to run {repeat}", "bold"))
    terminal.say(f"  {one_line(repeat.reason[0].upper() + repeat.reason[1:], 600)}.")
    for shown in repeat.write:
        terminal.say("  ", (shown, "yellow"))
    for key, (_, text) in choices.items():
        terminal.say("  ", (key, "cyan"), f"  {text}")
    terminal.say(("  A capital letter holds for the rest of this run. /exit stops here.", "dim"))
    while (line := terminal.ask(f"{'/'.join(choices)}> ")) is not None and line.strip() != "/exit":
        if (key := line.strip()).lower() not in choices:
            continue
        choice = Choice(choices[key.lower()][0], is_lasting=key.isupper())
        if choice.action not in ("return", "fail"):
            return choice
        if typed := terminal.ask("its result> " if choice.action == "return" else "its error> "):
            try:
                value = typed if choice.action == "fail" else read_user_input(typed).value
                return repeat.checked(choice._replace(value=value))
            except UsageError as error:
                terminal.complain(error.message)
    return Choice("hold")
