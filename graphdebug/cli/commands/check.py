"""Run stored branches again on today's code, and say which of them differ.

It is dry and offline: your code runs, its calls and writes get their recorded replies, and any
other write is held. A branch that differs is kept as a new one. The status is 1 unless all
are the same.
"""

import argparse
import asyncio
import signal

from graphdebug.cli import options, statuses, terminal
from graphdebug.cli.listener import TerminalListener
from graphdebug.cli.next_commands import NextCommands
from graphdebug.core.values import Json
from graphdebug.debugger.check import CheckedBranch, Checker, CheckResults
from graphdebug.debugger.options import Overrides
from graphdebug.debugger.reports import check_summary, verdict_line
from graphdebug.store.store import Store

EXAMPLE = """\
graphdebug check
graphdebug check 3 4.2 --live"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "refs",
        metavar="REF",
        nargs="*",
        help="a branch, or a run's number for its finished branches (default: every run's)",
    )
    parser.add_argument(
        "--live", action="store_true", help="send changed prompts, and compare the outcomes"
    )
    options.add_python(parser)
    options.add_allow_start_up(parser)
    options.add_trust(parser)
    options.add_database(parser)


async def run(arguments: argparse.Namespace) -> int:
    async with await Store.open(options.database_of(arguments), create=False) as store:
        listener = TerminalListener(quiet=arguments.json, trusts=arguments.trust)
        checker = await Checker.prepare(store, arguments.refs, listener)
        total, width = len(checker.branches), max(len(str(ref)) for ref in checker.branches)
        numbers = iter(range(1, total + 1))

        def say(checked: CheckedBranch) -> None:
            found = checked.finding
            terminal.say(
                (f"{next(numbers):>{len(str(total))}}/{total}  ", "dim"),
                f"{checked.ref!s:<{width}}  ",
                *verdict_line(checked),
                f": {found.text}" if found else "",
                (f"  (kept as {checked.kept})" if checked.kept else "", "dim"),
                error=arguments.json,
            )

        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, checker.stop)
        overrides = Overrides(arguments.python or "")
        results = await checker.run(
            say, live=arguments.live, overrides=overrides, allowed=tuple(arguments.allow)
        )
    if arguments.json:
        terminal.say_json(_as_json(results))
    else:
        _say_summary(results, NextCommands(arguments))
    if results.unchecked:
        return statuses.INTERRUPTED
    return statuses.OK if results.is_all_same else statuses.FAILED


def _as_json(results: CheckResults) -> Json:
    return {
        "branches": [
            {"branch": str(each.ref), "verdict": each.verdict}
            | ({"step": each.finding.step, "difference": each.finding.text} if each.finding else {})
            | ({"kept": str(each.kept)} if each.kept else {})
            | {"changed_tools": []}  # A changed tool now always runs, or is held.
            for each in results.branches
        ],
        "unchecked": list(map(str, results.unchecked)),
        "model_calls": dict(results.model_calls),
        "approximate_calls": results.approximate_calls,
    }


def _say_summary(results: CheckResults, commands: NextCommands) -> None:
    terminal.say()
    terminal.say_lines(check_summary(results))
    if first := next((each for each in results.branches if each.kept), None):
        terminal.say(f"Compare with: {commands.command('diff', str(first.ref), str(first.kept))}")
