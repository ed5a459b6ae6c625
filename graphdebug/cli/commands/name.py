"""Give a branch a name. The name then works as a REF, and `runs` finds it."""

import argparse

from graphdebug.cli import options, statuses, terminal
from graphdebug.store.store import Store

EXAMPLE = "graphdebug name 3.2 'rejected by legal'"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ref", metavar="REF", help=options.REF_HELP)
    parser.add_argument("name", metavar="NAME", help="the name, or '' for none")
    options.add_database(parser)


async def run(arguments: argparse.Namespace) -> int:
    async with await Store.open(options.database_of(arguments), create=False) as store:
        ref = await store.resolve(arguments.ref)
        await store.name_branch(ref, arguments.name)
    if arguments.json:
        terminal.say_json({"branch": str(ref), "name": arguments.name})
    else:
        terminal.say(
            f'{ref} is named "{arguments.name}".' if arguments.name else f"{ref} has no name."
        )
    return statuses.OK
