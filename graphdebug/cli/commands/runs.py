"""List the stored runs, oldest first."""

import argparse
import time

from graphdebug.cli import options, statuses, terminal
from graphdebug.cli.next_commands import NextCommands
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.store.model import Branch, StoredRun
from graphdebug.store.store import Store

EXAMPLE = """\
graphdebug runs
graphdebug runs bank paused"""

_MAX_BRANCHES = 8


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        metavar="WORD",
        nargs="*",
        help="only runs with each word in their target, input, or a branch's name or status",
    )
    options.add_database(parser)


async def run(arguments: argparse.Namespace) -> int:
    async with await Store.open(options.database_of(arguments), create=False) as store:
        runs = await store.runs(" ".join(arguments.words))
    if arguments.json:
        terminal.say_json([_as_json(each) for each in runs])
    elif runs:
        terminal.say("\n".join(map(_as_text, runs)))
    elif arguments.words:
        terminal.say(f"No such runs in {store.path}.")
    else:
        start = NextCommands(arguments).command("run", "approval")
        terminal.say(f"No runs in {store.path}. Start one: {start}")
    return statuses.OK


def _as_json(run: StoredRun) -> Json:
    branches = [
        {"branch": str(each.ref), "status": each.status}
        | ({"name": each.name} if each.name else {})
        for each in run.branches
    ]
    return {"run": run.number, "target": run.launch.target, "branches": branches}


def _as_text(run: StoredRun) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.created))
    branches = ", ".join(map(_label, run.branches[-_MAX_BRANCHES:]))
    if (hidden := len(run.branches) - _MAX_BRANCHES) > 0:
        branches = f"{hidden:,} more, then {branches}"
    heading = f"{run.number:>3}  {one_line(run.launch.target)}  {when}  {one_line(run.summary, 70)}"
    return f"{heading}\n     {branches}"


def _label(branch: Branch) -> str:
    return " ".join(
        filter(None, [str(branch.ref), branch.name and f'"{branch.name}"', branch.status])
    )
