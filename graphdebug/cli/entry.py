"""Picks the command, runs it, and turns what ends it into an exit status."""

import asyncio
import sys
from collections.abc import Coroutine, Sequence

from graphdebug.cli import terminal
from graphdebug.cli.parser import parse
from graphdebug.cli.statuses import BAD_USAGE, INTERRUPTED
from graphdebug.core.errors import UsageError


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        command, arguments = parse(words)
        result = command.run(arguments)
        return int(asyncio.run(result) if isinstance(result, Coroutine) else result)
    except UsageError as error:
        terminal.complain(error)
        if "--json" in words:
            terminal.say_json({"error": error.message})
        return BAD_USAGE
    except KeyboardInterrupt:
        return INTERRUPTED
