"""Delete a run with all its branches, and free its disk space. On a terminal it asks first."""

import argparse
import sys

from graphdebug.cli import options, statuses, terminal
from graphdebug.cli.next_commands import NextCommands
from graphdebug.core.errors import UsageError
from graphdebug.core.text import plural
from graphdebug.store.store import Store

EXAMPLE = "graphdebug rm 3"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's number, or last")
    parser.add_argument("-y", "--yes", action="store_true", help="don't ask")
    options.add_database(parser)


async def run(arguments: argparse.Namespace) -> int:
    async with await Store.open(options.database_of(arguments), create=False) as store:
        stored_run = await store.run((await store.resolve(arguments.run)).run)
        if not (arguments.run.isdecimal() or arguments.run == "last"):
            command = NextCommands(arguments).command("rm", stored_run.number)
            raise UsageError(
                f"{arguments.run} is a branch, and rm deletes whole runs."
                f" To delete all of this one: {command}"
            )
        branches = plural(len(stored_run.branches), "branch", "branches")
        what = f"run {stored_run.number} ({stored_run.launch.target}, {branches})"
        asks = not arguments.yes and sys.stdin and sys.stdin.isatty()
        deletes = not asks or terminal.confirm(f"Delete {what}?")
        if deletes:
            await store.delete(stored_run.number)
    if arguments.json:
        terminal.say_json({"run": stored_run.number, "deleted": deletes})
    else:
        terminal.say(f"{'Deleted' if deletes else 'Kept'} {what}.")
    return statuses.OK
