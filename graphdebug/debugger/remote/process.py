"""A worker's process: starts it, splits its output into lines, and kills it."""

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import cast

from graphdebug.core.errors import UsageError
from graphdebug.core.limits import MAX_LINE
from graphdebug.core.log import log
from graphdebug.core.protocol import GREETING

_BOOT = Path(__file__).parents[2] / "worker" / "boot.py"
_EXIT_SECONDS = 2
_DRAIN_SECONDS = 0.1


class WorkerProcess(asyncio.SubprocessProtocol):
    def __init__(
        self, on_message: Callable[[bytes], None], on_output: Callable[[bytes], None]
    ) -> None:
        """`on_message` gets each line of the protocol.

        `on_output` gets each line written straight to a file descriptor, as by a subprocess.
        """
        self._loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[None] = self._loop.create_future()
        self._on_message, self._on_output = on_message, on_output
        self._buffers = {1: bytearray(), 2: bytearray()}
        self._has_greeted = False

    async def start(self, python: str, folder: Path, environment: dict[str, str]) -> None:
        python = python or sys.executable
        try:
            await self._loop.subprocess_exec(
                lambda: self,
                *(python, str(_BOOT), str(os.getpid())),
                cwd=folder,
                env=environment,
                # Ctrl-C is for the debugger to act on, and a kill must reach the graph's children.
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            if not folder.is_dir():
                raise UsageError(f"this run's folder, {folder}, is gone. Put it back") from None
            raise UsageError(f"can't start {python}: {error}. Name another with --python") from None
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

    async def close(self) -> None:
        """Lets the worker exit as a program would, so that the graph's open files are flushed."""
        self._stdin.close()
        try:
            await asyncio.wait([self.ended], timeout=_EXIT_SECONDS)
        finally:
            self.kill()
        await self.ended

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))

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
            self.kill()
            self._transport.close()
            self.ended.set_result(None)
            log.info("worker %d ended: %s", self._transport.get_pid(), self.describe_exit())
