"""A terminal debugger for agent graphs that stop to ask a human.

With no arguments it opens the start screen. With a TARGET it opens a new run, stopped before
its first node.
"""

import argparse

from graphdebug.cli import options, statuses, terminal
from graphdebug.cli.parser import COMMANDS_BY_TASK
from graphdebug.cli.screen import open_screen

EXAMPLE = """\
graphdebug approval
graphdebug path/to/project --input '{"amount": 40}'"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "graphdebug [TARGET] [options]\n       graphdebug COMMAND ... [--help]"
    for task, commands in COMMANDS_BY_TASK.items():
        lines = "".join(f"  {name:<12}{summary}\n" for name, summary in commands.items())
        parser.description = f"{parser.description}\n{task}:\n{lines}"
    parser.add_argument("target", metavar="TARGET", nargs="?", default="", help=options.TARGET_HELP)
    parser.add_argument("--version", action="store_true", help="print the version")
    options.add_input(parser)
    options.add_database(parser, json=False)
    options.add_running(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.version:
        from importlib.metadata import version

        terminal.say(f"graphdebug {version('graphdebug')}")
        return statuses.OK
    return open_screen(arguments, target=arguments.target, turns=options.turns_of(arguments))
