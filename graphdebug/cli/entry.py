"""Picks the command, runs it, and turns its result or error into an exit status."""

import argparse
import asyncio
import gc
import signal
import sys
import threading
from collections.abc import Coroutine, Sequence

from graphdebug.cli import terminal
from graphdebug.cli.next_commands import NextCommands
from graphdebug.cli.parser import parse
from graphdebug.cli.statuses import BAD_USAGE, FAILED, INTERRUPTED, WAITING
from graphdebug.core.calls import StartUpHeld
from graphdebug.core.errors import UsageError
from graphdebug.core.log import log, log_internal_error, start_log
from graphdebug.core.text import one_line
from graphdebug.core.values import Json

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_ENDING_SIGNALS = ("SIGHUP", "SIGTERM")


def main(argv: Sequence[str] | None = None) -> int:
    # A command makes many objects and frees few, so collecting often would only delay it.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if threading.current_thread() is threading.main_thread():
        for number in signal.Signals:
            if number.name in _ENDING_SIGNALS and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, _end_with_whole_files)
    words = list(sys.argv[1:] if argv is None else argv)
    arguments = argparse.Namespace()
    report: dict[str, Json] = {}
    try:
        start_log("debugger")
        command, arguments = parse(words)
        log.info("running %s", command.__name__)
        result = command.run(arguments)
        return int(asyncio.run(result) if isinstance(result, Coroutine) else result)
    except StartUpHeld as error:
        status, message, traceback = WAITING, error.message, ""
        report = {"status": "stopped", "held": error.held.report()}
    except UsageError as error:
        status, message, traceback = (
            BAD_USAGE,
            NextCommands(arguments).explain(error),
            error.traceback,
        )
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        cause = one_line(f"{type(error).__name__}: {error}")
        status, message, traceback = FAILED, f"{cause}. {log_internal_error(error)}", ""
    terminal.complain(message, traceback)
    if "--json" in words:
        terminal.say_json({"error": message, **report})
    return status


def _end_with_whole_files(number: int, _frame: object) -> None:
    """Handles a fatal signal: moves SQLite's log into the database, and then dies of it."""
    try:
        from graphdebug.store.database import Database  # The TUI draws before it imports this.

        Database.empty_logs()
    finally:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
