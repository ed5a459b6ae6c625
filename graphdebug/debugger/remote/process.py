"""A worker's process: starts it, splits its output into lines, and kills it."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import cast

from graphdebug.core.errors import UsageError
from graphdebug.core.limits import MAX_LINE
from graphdebug.core.log import log
from graphdebug.core.protocol import GREETING
from graphdebug.debugger.remote.kernel import KernelWatcher

_BOOT = Path(__file__).parents[2] / "worker" / "boot.py"
# A process of its own, because nothing in the debugger runs after `kill -9`. Its input ends
# without a line only if the debugger has died, and it then kills the worker's process group.
_PARENT_WATCH = 'read -r _ || kill -s KILL -- "-$0"'
_DRAIN_SECONDS = 0.1


class WorkerProcess(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[None] = self._loop.create_future()
        self._unheard: list[tuple[int, bytes]] = []
        self._on_message: Callable[[bytes], None] = lambda line: self._unheard.append((1, line))
        self._on_output: Callable[[bytes], None] = lambda line: self._unheard.append((2, line))
        self._buffers = {1: bytearray(), 2: bytearray()}
        self._has_greeted = self._spares_children = False
        self.kernel = KernelWatcher()

    def listen(
        self, on_message: Callable[[bytes], None], on_output: Callable[[bytes], None]
    ) -> None:
        """`on_message` gets each line of the protocol, from the first.

        `on_output` gets each line written straight to a file descriptor, as by a subprocess.
        """
        self._on_message, self._on_output = on_message, on_output
        for descriptor, line in self._unheard:
            (on_message if descriptor == 1 else on_output)(line)
        self._unheard.clear()

    async def start(
        self, python: str, folder: Path, environment: dict[str, str], pipe_bytes: int
    ) -> None:
        """`pipe_bytes` is how far the worker may write ahead, or -1 for the system's default."""
        python, channel = python or sys.executable, self.kernel.workers_end.fileno()
        try:
            await self._loop.subprocess_exec(
                lambda: self,
                *(python, str(_BOOT), str(channel)),
                pass_fds=[channel],
                pipesize=pipe_bytes,
                cwd=folder,
                env=environment,
                # Ctrl-C is for the debugger to act on, and a kill must reach the graph's children.
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            self.kernel.close()
            if not folder.is_dir():
                raise UsageError(f"this run's folder, {folder}, is gone. Put it back") from None
            raise UsageError(f"can't start {python}: {error}. Name another with --python") from None
        self.kernel.start()
        log.info("started worker %d in %s", self._transport.get_pid(), folder)

    @property
    def is_alive(self) -> bool:
        return self._transport.get_returncode() is None

    def describe_exit(self) -> str:
        status = self._transport.get_returncode() or 0
        if status >= 0:
            return f"its process exited with status {status}"
        name = signal.Signals(-status).name if -status in set(signal.Signals) else -status
        return f"its process was killed by {name}"

    def write_line(self, line: bytes) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(line + b"\n")

    def flush_output(self) -> None:
        """Passes on output that has no line end yet."""
        if self._buffers[2]:
            self._on_output(bytes(self._buffers[2]))
            self._buffers[2].clear()

    def kill(self) -> None:
        if not self.ended.done():
            with contextlib.suppress(OSError):
                os.killpg(self._transport.get_pid(), signal.SIGKILL)

    async def close(self, seconds: float, *, spare_children: bool = False) -> bool:
        """Lets the worker exit as a program would, and kills it if that takes over `seconds`.

        Returns True if it exited by itself. Its subprocesses are killed too, unless spared.
        """
        self._spares_children = spare_children
        self.kernel.on_trap = self.kernel.refuse  # Nobody can be asked any more.
        self._stdin.close()
        try:
            has_exited = bool((await asyncio.wait([self.ended], timeout=seconds))[0])
        finally:
            self.kill()
        await self.ended
        return has_exited

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
        self._parent_watch = subprocess.Popen(
            ["/bin/sh", "-c", _PARENT_WATCH, str(self._transport.get_pid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        buffer = self._buffers[fd]
        *lines, unfinished = data.split(b"\n")
        if lines and buffer:
            lines[0] = bytes(buffer + lines[0])
            buffer.clear()
        buffer += unfinished
        for line in lines:
            if fd == 1 and self._has_greeted:
                self._on_message(line)
            elif line == GREETING:
                self._has_greeted = True
            elif line or fd == 2:
                self._on_output(line)
        if len(self._buffers[2]) > MAX_LINE:
            self.flush_output()

    def process_exited(self) -> None:
        # A child of the graph's may hold the pipes open for ever.
        self._loop.call_later(_DRAIN_SECONDS, self.connection_lost, None)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.ended.done():
            self.flush_output()
            if not self._spares_children:
                self.kill()
            self._parent_watch.communicate(b"\n")
            self._transport.close()
            self.kernel.close()
            self.ended.set_result(None)
            log.info("worker %d ended: %s", self._transport.get_pid(), self.describe_exit())
