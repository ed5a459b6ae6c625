"""Writes to the terminal and reads from it. A graph's escape sequences never reach it."""

import contextlib
import errno
import json
import os
import signal
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from graphdebug.core.errors import UsageError
from graphdebug.core.text import printable
from graphdebug.core.values import Json

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def is_interactive() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


def say(*pieces: str | tuple[str, str], error: bool = False) -> None:
    """Prints a line. Each piece is text, or a pair of text and the name of a style."""
    stream = sys.stderr if error else sys.stdout
    coloured = stream and stream.isatty() and not os.environ.get("NO_COLOR")
    line = ""
    for piece in pieces:
        text, style = (piece, "") if isinstance(piece, str) else piece
        text = printable(text)
        line += f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if coloured and style else text
    _write(stream, line)


def say_lines(lines: Iterable[Sequence[tuple[str, str]]]) -> None:
    for line in lines:
        say(*line)


def say_json(value: Json) -> None:
    _write(sys.stdout, json.dumps(value, indent=2 if sys.stdout and sys.stdout.isatty() else None))


def warn(text: str) -> None:
    say(("graphdebug: ", "yellow"), text, error=True)


def complain(message: str, traceback: str = "") -> None:
    if traceback:
        say(traceback, error=True)
    say(("graphdebug: ", "red"), " ".join(message.splitlines()), error=True)


def ask(prompt: str, *, is_password: bool = False) -> str | None:
    """Returns the typed line, or None at the end of input. Ctrl-C raises KeyboardInterrupt."""
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401 (importing it gives the prompt line editing)
    # asyncio's own handler would only cancel the task, and leave the prompt waiting.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        if is_password:
            import getpass  # Few commands need it.

            return getpass.getpass(printable(prompt))
        if sys.stdout.isatty():
            return input(printable(prompt))
        print(printable(prompt), end="", file=sys.stderr, flush=True)
        return input()
    except (EOFError, OSError):
        say(error=True)
        return None
    finally:
        signal.signal(signal.SIGINT, handler)


def confirm(question: str) -> bool:
    return (ask(f"{question} [y/N] ") or "").strip().lower() in ("y", "yes")


def _write(stream: TextIO | None, line: str) -> None:
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(line.encode(encoding, "replace").decode(encoding) + "\n")
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # If the reader has closed the pipe, as `head` does, the command still finishes.
        if stream is sys.stdout and error.errno not in (errno.EPIPE, errno.EIO):
            raise UsageError(
                f"can't write the output: {error.strerror}. Send it elsewhere"
            ) from None
