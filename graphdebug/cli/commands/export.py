"""Write branches as pytest tests, with their calls recorded in a file beside them.

It runs each branch once more, to find what differs between runs. That run and the tests are dry:
your code runs, and each write is compared and not sent. Only what --allow names really writes.
"""

import argparse
import asyncio
import os
import signal
from pathlib import Path

from graphdebug.cli import options, statuses, terminal
from graphdebug.cli.listener import TerminalListener
from graphdebug.debugger.export import Exported, Exporter
from graphdebug.debugger.reports import export_summary, export_warnings
from graphdebug.store.store import Store

EXAMPLE = "graphdebug export 3 --output tests/test_refund.py"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "refs",
        metavar="REF",
        nargs="+",
        help="a branch, or a run's number for all its finished branches",
    )
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="the test file")
    parser.add_argument(
        "--from-step", metavar="N", type=_step, help="start each test from this stored checkpoint"
    )
    parser.add_argument("--force", action="store_true", help="replace files that exist")
    options.add_allow(parser, "really run that tool or node, now and in the tests; may be repeated")
    parser.add_argument(
        "--dry-run", "-y", "--yes", action="store_true", help="change nothing: it is always dry"
    )
    options.add_trust(parser)
    options.add_database(parser)


async def run(arguments: argparse.Namespace) -> int:
    file = Path(os.path.expanduser(arguments.output))
    async with await Store.open(options.database_of(arguments), create=False) as store:
        exporter = await Exporter.prepare(
            store, arguments.refs, file, overwrite=arguments.force, from_step=arguments.from_step
        )
        await exporter.require_trust(TerminalListener(quiet=arguments.json, trusts=arguments.trust))
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, exporter.stop)
        exported = await exporter.run(
            lambda ref: terminal.say((f"trying {ref}", "dim"), error=True), tuple(arguments.allow)
        )
    for warning in export_warnings(exported):
        terminal.warn(warning)
    if arguments.json:
        _say_json(exported)
    else:
        terminal.say_lines(export_summary(exported))
    return statuses.INTERRUPTED if exporter.was_stopped else statuses.OK


def _step(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"takes a step's number, not {text!r}")
    return int(text)


def _say_json(exported: Exported) -> None:
    terminal.say_json(
        {
            "file": str(exported.file),
            "recordings": exported.recordings and str(exported.recordings),
            "tests": [{"branch": str(ref), "test": name} for ref, name in exported.tests.items()],
            "skipped": [{"branch": str(r), "reason": why} for r, why in exported.skipped.items()],
            "warnings": exported.warnings,
            "requirements": exported.requirements,
            "servers": exported.servers,
        }
    )
