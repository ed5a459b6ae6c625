"""Run a graph until it ends or has no answer left."""

import argparse

from graphdebug.cli import options
from graphdebug.debugger.session.head_start import head_start

EXAMPLE = """\
graphdebug run approval --answer approved
graphdebug run chat.py --input Hello --input 'And my order?'"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help=options.TARGET_HELP)
    options.add_input(parser)
    options.add_answers(parser)
    options.add_database(parser)
    options.add_running(parser)


async def run(arguments: argparse.Namespace) -> int:
    turns, answers = options.turns_of(arguments), options.answers_of(arguments)
    chosen, overrides = options.options_of(arguments), options.overrides_of(arguments, turns)
    async with head_start(arguments.target, overrides, chosen) as launch:
        # These are imported while the worker imports the graph.
        from graphdebug.cli.listener import TerminalListener
        from graphdebug.cli.runner import CommandRunner
        from graphdebug.debugger.parsing.answers import AnswerQueue
        from graphdebug.debugger.session.controller import Controller
        from graphdebug.store.store import Store

        async with (
            await Store.open(options.database_of(arguments)) as store,
            Controller(store, launch, chosen, TerminalListener(quiet=arguments.json)) as controller,
        ):
            runner = CommandRunner(controller, arguments, AnswerQueue(answers))
            await runner.load()
            await runner.start(turns)
            return await runner.finish()
