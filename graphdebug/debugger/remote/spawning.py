"""Starts the worker's interpreter, and has its process group killed if the debugger dies."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from graphdebug.core.errors import UsageError

_BOOT = Path(__file__).parents[2] / "worker" / "boot.py"
# A process of its own, because nothing in the debugger runs after `kill -9`. Its input ends
# without a line only if the debugger has died, and it then kills the worker's process group.
_PARENT_WATCH = 'read -r _ || kill -s KILL -- "-$0"'


class Child(NamedTuple):
    pid: int
    wait: Callable[[], int]
    """Blocks until it ends, and returns its exit status as `subprocess` would."""


@dataclass(frozen=True)
class Interpreter:
    python: str
    folder: Path
    environment: dict[str, str]

    def boot(self, descriptors: Sequence[int]) -> Child:
        """The first three `descriptors` are its standard streams, and the others its arguments."""
        stdin, stdout, stderr, *others = descriptors
        try:
            process = subprocess.Popen(
                [self.python, _BOOT, *map(str, others)],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=others,
                cwd=self.folder,
                env=self.environment,
                # Ctrl-C is for the debugger to act on, and a kill must reach the graph's children.
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            if not self.folder.is_dir():
                message = f"this run's folder, {self.folder}, is gone. Put it back"
            else:
                message = f"can't start {self.python}: {error}. Name another with --python"
            raise UsageError(message) from None
        return Child(process.pid, process.wait)


def kill_group(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)


@contextlib.contextmanager
def dying_with_us(pid: int) -> Iterator[None]:
    """Has the process group `pid` killed if the debugger dies inside the block."""
    watch = subprocess.Popen(
        ["/bin/sh", "-c", _PARENT_WATCH, str(pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        watch.communicate(b"\n")
