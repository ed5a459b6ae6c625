"""Write one run, with its branches and recordings, as a database that --db opens.

It holds no credential, breakpoint, other run or path of this machine.
"""

import argparse
import shlex
from pathlib import Path

from graphdebug.cli import options, statuses, terminal
from graphdebug.core.text import listing, one_line, plural
from graphdebug.debugger.share import Shared, share
from graphdebug.store.store import Store

EXAMPLE = "graphdebug share 3 --output refund-bug.db"

_CALLS = {"model": "model call", "tool": "tool call", "node": "node result", "http": "request"}
_CALLS |= {"sql": "statement", "file": "file change", "process": "command", "mail": "mail"}
_CALLS |= {"mcp": "MCP call", "chance": "random or clock value"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's number, or last")
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="the file to write")
    options.add_database(parser)


async def run(arguments: argparse.Namespace) -> int:
    file = Path(arguments.output).expanduser()
    async with await Store.open(options.database_of(arguments), create=False) as store:
        shared = await share(store, (await store.resolve(arguments.run)).run, file)
    if shared.has_changed_values:
        terminal.warn("a path was taken out of the graph's state, so a replay may differ there")
    if arguments.json:
        keys = ("run", "target", "folder", "branches", "checkpoints", "calls", "credentials")
        terminal.say_json({"file": str(file), **{key: getattr(shared, key) for key in keys}})
    else:
        _say(shared, file)
    return statuses.OK


def _say(shared: Shared, file: Path) -> None:
    sizes = [
        plural(shared.branches, "branch", "branches"),
        plural(shared.checkpoints, "checkpoint"),
        *(plural(count, f"recorded {_CALLS[kind]}") for kind, count in shared.calls.items()),
    ]
    terminal.say(f"Wrote run {shared.run} ({one_line(shared.target)}) to {file}: {listing(sizes)}.")
    terminal.say(
        "It holds the run's inputs, states, answers, prompts, replies, printed output and config,"
        " the rows that it read, the files that it wrote, and the source of its nodes and tools."
        " Read it before you send it."
    )
    if shared.credentials:
        terminal.say(f"These credentials are in it by name only: {listing(shared.credentials)}.")
    where = f"{shared.run} --db {shlex.quote(file.name)}"
    terminal.say((f"Read it with: graphdebug show {where}", "dim"))
    terminal.say((f"Replay it in a checkout: graphdebug replay {where} --step 0 --offline", "dim"))
