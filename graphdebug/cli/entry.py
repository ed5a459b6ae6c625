"""Picks the command, runs it, and turns its result or error into an exit status."""

import argparse
import asyncio
import gc
import sys
from collections.abc import Coroutine, Sequence

from graphdebug.cli import terminal
from graphdebug.cli.next_commands import NextCommands
from graphdebug.cli.parser import parse
from graphdebug.cli.statuses import BAD_USAGE, FAILED, INTERRUPTED
from graphdebug.core.errors import UsageError
from graphdebug.core.log import log, log_internal_error, start_log
from graphdebug.core.text import one_line

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main(argv: Sequence[str] | None = None) -> int:
    # A command makes many objects and frees few, so collecting often would only delay it.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    words = list(sys.argv[1:] if argv is None else argv)
    arguments = argparse.Namespace()
    try:
        start_log("debugger")
        command, arguments = parse(words)
        log.info("running %s", command.__name__)
        result = command.run(arguments)
        return int(asyncio.run(result) if isinstance(result, Coroutine) else result)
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
        terminal.say_json({"error": message})
    return status
