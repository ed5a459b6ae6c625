"""Runs a program in a pseudo-terminal, and times what it draws."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from collections.abc import Iterator
from pathlib import Path

_ROWS, _COLUMNS = 45, 140
_PATIENCE_SECONDS = 120


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def time(self, keys: str, text: str) -> float:
        """Returns the milliseconds from pressing `keys` until `text` is drawn."""
        started, drawn = time.perf_counter(), b""
        os.write(self._descriptor, keys.encode())
        while text.encode() not in drawn:
            if time.perf_counter() - started > _PATIENCE_SECONDS:
                raise AssertionError(f"{text!r} was never drawn")
            drawn = drawn[-len(text.encode()) :] + self._read(1)
        return (time.perf_counter() - started) * 1000

    def idle(self, seconds: float) -> bytes:
        end, drawn = time.perf_counter() + seconds, b""
        while (left := end - time.perf_counter()) > 0:
            drawn += self._read(left)
        return drawn

    def _read(self, timeout: float) -> bytes:
        is_ready = select.select([self._descriptor], [], [], timeout)[0]
        return os.read(self._descriptor, 2**16) if is_ready else b""


@contextlib.contextmanager
def running(command: list[str], folder: Path, **environment: str) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", _ROWS, _COLUMNS, 0, 0))
    settings = {"TERM": "xterm-256color", "LINES": str(_ROWS), "COLUMNS": str(_COLUMNS)}
    settings |= {"GRAPHDEBUG_DB": str(folder / "runs.db"), **environment}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, cwd=folder, env=os.environ | settings, **streams) as process:
        try:
            yield Terminal(ours)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
