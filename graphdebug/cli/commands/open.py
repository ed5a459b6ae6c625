"""Open a stored run in the TUI."""

import argparse

from graphdebug.cli import options
from graphdebug.cli.screen import open_screen

EXAMPLE = "graphdebug open last"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ref", metavar="REF", help=options.REF_HELP)
    options.add_database(parser, json=False)
    options.add_running(parser)


def run(arguments: argparse.Namespace) -> int:
    return open_screen(arguments, ref=arguments.ref)
