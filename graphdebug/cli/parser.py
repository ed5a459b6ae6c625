"""Builds the parser of one command, or of all of them for help and completion."""

import argparse
import difflib
import importlib
import keyword
import os
import re
from types import ModuleType
from typing import NoReturn

from graphdebug.cli import terminal
from graphdebug.core.errors import UsageError

COMMANDS_BY_TASK = {
    "run a graph": {
        "run": "run a graph until it ends or has no answer left",
        "resume": "continue from a branch's tip",
        "open": "open a stored run in the TUI",
    },
    "see what happened": {
        "runs": "list the stored runs",
        "show": "print a branch, or one step of it",
        "calls": "list a branch's calls, or print one",
        "lines": "print the lines of a step or a tool call, with their values",
        "map": "draw a graph",
    },
    "try another way": {
        "replay": "start a new branch from a decision, a step or a call",
        "explore": "try every answer at every interrupt",
        "diff": "compare two branches",
    },
    "keep it working": {
        "check": "run stored branches again on today's code",
        "export": "write branches as pytest tests",
    },
    "bring in and hand on": {
        "import": "list the threads of a database or a server, or copy one in",
        "share": "write one run as a file that someone else can open",
    },
    "tidy up and set up": {
        "name": "give a branch a name",
        "rm": "delete a run",
        "completion": "print a shell completion script",
    },
}
COMMANDS = {name: text for group in COMMANDS_BY_TASK.values() for name, text in group.items()}
_TAKE_ANY_TEXT = ("--answer", "--answer-all", "--input", "--reply", "--system")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse quotes unknown arguments, and one may be a database's URL with a password.
        message = re.sub(r"(?<=://)\S*@|(?<=password=)\S+", "", message)
        raise UsageError(f"{message}. See: {self.prog} --help")

    def print_help(self, file: object = None) -> None:
        terminal.say(self.format_help().rstrip())


def parse(words: list[str]) -> tuple[ModuleType, argparse.Namespace]:
    name = words[0] if words and words[0] in COMMANDS else ""
    if not name and words:
        _refuse_a_misspelt_command(words)
    module = _module_of(name or "debug")
    parser = Parser(prog=f"graphdebug {name}".strip(), allow_abbrev=False)
    _configure(parser, module)
    words = words[1:] if name else words
    end = words.index("--") if "--" in words else len(words)
    if "--main" not in words[:end] and "--script" not in words[:end]:
        end = len(words)  # Only a script takes the arguments after `--`.
    arguments = parser.parse_args(_with_dashed_values(words[:end]))
    arguments.script_arguments = words[end + 1 :]
    return module, arguments


def full_parser() -> argparse.ArgumentParser:
    parser = Parser(prog="graphdebug")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers()
    for name, summary in COMMANDS.items():
        _configure(commands.add_parser(name, help=summary), _module_of(name))
    return parser


def _module_of(name: str) -> ModuleType:
    module = f"{name}_" if keyword.iskeyword(name) else name
    return importlib.import_module(f"graphdebug.cli.commands.{module}")


def _configure(parser: argparse.ArgumentParser, module: ModuleType) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.description = module.__doc__
    parser.epilog = "example:\n" + "\n".join(f"  {line}" for line in module.EXAMPLE.splitlines())
    module.configure(parser)


def _refuse_a_misspelt_command(words: list[str]) -> None:
    if words[0].startswith("-"):
        if name := next((word for word in words[1:3] if word in COMMANDS), None):
            raise UsageError(f"options go after the command, as in: graphdebug {name} … {words[0]}")
    elif len(words) > 1 and not words[1].startswith("-") and not os.path.exists(words[0]):
        close = difflib.get_close_matches(words[0], COMMANDS, 1)
        way_out = f"Did you mean {close[0]}?" if close else "See: graphdebug --help"
        raise UsageError(f"there is no command {words[0]!r}. {way_out}")


def _with_dashed_values(words: list[str]) -> list[str]:
    """Joins `--answer -x` into `--answer=-x`, as argparse would take `-x` for an option."""
    joined: list[str] = []
    for word in words:
        is_dashed = word.startswith("-") and not word.startswith("--")
        if is_dashed and joined and joined[-1] in _TAKE_ANY_TEXT:
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
