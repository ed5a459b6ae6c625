"""Print a script that completes graphdebug's commands and options in a shell."""

import argparse

import shtab

from graphdebug.cli import statuses, terminal
from graphdebug.cli.parser import full_parser

EXAMPLE = 'eval "$(graphdebug completion bash)"'


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def run(arguments: argparse.Namespace) -> int:
    terminal.say(shtab.complete(full_parser(), arguments.shell))
    return statuses.OK
