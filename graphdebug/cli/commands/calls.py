"""List a branch's model calls, tool calls and I/O, or print one of them in full."""

import argparse
import json

from graphdebug.cli import options, statuses, terminal
from graphdebug.core.text import one_line
from graphdebug.debugger.queries.calls import (
    ListedCall,
    calls_of,
    numbered,
    request_and_reply,
)
from graphdebug.debugger.queries.descriptions import describe_event, describe_place
from graphdebug.store.store import Store

EXAMPLE = """\
graphdebug calls last
graphdebug calls 3.2 4 --json"""

_WIDTH = 100


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ref", metavar="REF", help=options.REF_HELP)
    parser.add_argument("number", metavar="N", type=int, nargs="?", help="a call's number")
    options.add_database(parser)


async def run(arguments: argparse.Namespace) -> int:
    async with await Store.open(options.database_of(arguments), create=False) as store:
        ref = await store.resolve(arguments.ref)
        history = store.history(ref.run)
        calls = await calls_of(history, ref.branch)
        if arguments.number is None:
            if arguments.json:
                terminal.say_json([each.to_json() for each in calls])
            elif calls:
                _say_table(calls)
            else:
                terminal.say(f"{ref} has made no calls.")
            return statuses.OK
        call = numbered(calls, arguments.number, ref)
        parts = request_and_reply(call, await history.call_of(ref.branch, call.step, call.event))
    if arguments.json:
        terminal.say_json(call.to_json() | parts)
        return statuses.OK
    place = describe_place(call.event.node, call.event.task)
    terminal.say((f"Call {call.number}: {call.type} {one_line(call.name)}", "bold"))
    terminal.say(f"{place} · step {call.step} · {call.source}")
    for name, value in parts.items():
        if value is not None or name != "error":
            terminal.say("\n", (name.capitalize(), "bold"))
            terminal.say(json.dumps(value, indent=2, ensure_ascii=False))
    return statuses.OK


def _say_table(calls: list[ListedCall]) -> None:
    rows = [
        [
            str(each.number),
            str(each.step),
            each.type,
            describe_place(each.event.node, each.event.task),
        ]
        for each in calls
    ]
    header = ["call", "step", "kind", "node"]
    widths = [max(map(len, column)) + 2 for column in zip(header, *rows, strict=True)]
    terminal.say(("".join(map(str.ljust, header, widths)).rstrip(), "bold"))
    for call, row in zip(calls, rows, strict=True):
        terminal.say("".join(map(str.ljust, row, widths)), describe_event(call.event, _WIDTH))
