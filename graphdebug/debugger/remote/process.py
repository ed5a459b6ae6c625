"""A worker's process: starts it, splits its output into lines, and kills it."""

import asyncio
import contextlib
import fcntl
import os
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from graphdebug.core.errors import UsageError
from graphdebug.core.limits import MAX_LINE
from graphdebug.core.log import log
from graphdebug.core.protocol import GREETING
from graphdebug.debugger.remote.kernel import KernelWatcher
from graphdebug.debugger.remote.spawning import Interpreter, dying_with_us, kill_group
from graphdebug.debugger.remote.templates import PendingWorker

_DRAIN_SECONDS = 0.1
_READ_BYTES = 2**18


class WorkerProcess:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[None] = self._loop.create_future()
        self._unheard: list[tuple[int, bytes]] = []
        """The lines that came before `listen` was called, each with its descriptor."""
        self._on_message: Callable[[bytes], None] = lambda line: self._unheard.append((1, line))
        self._on_output: Callable[[bytes], None] = lambda line: self._unheard.append((2, line))
        self._buffers = {1: bytearray(), 2: bytearray()}
        self._pipes: dict[int, int] = {}
        """Our end of the worker's descriptors 1 and 2, while those are open."""
        self._has_greeted = self._spares_children = self._is_killed = False
        self._pid = 0
        self._status: int | None = None
        self._watch = contextlib.ExitStack()
        self.kernel = KernelWatcher()

    def listen(
        self, on_message: Callable[[bytes], None], on_output: Callable[[bytes], None]
    ) -> None:
        """`on_message` gets each line of the protocol, from the first.

        `on_output` gets each line written straight to a file descriptor, as by a subprocess.
        """
        self._on_message, self._on_output = on_message, on_output
        for descriptor, line in self._unheard:
            if descriptor == 1:
                on_message(line)
            else:
                on_output(line)
        self._unheard.clear()

    async def start(
        self,
        python: str,
        folder: Path,
        environment: dict[str, str],
        pipe_bytes: int,
        template_load: bytes = b"",
    ) -> None:
        """`pipe_bytes` is how far the worker may write ahead, or -1 for the system's default.

        With `template_load`, it may be forked from a template that has prepared for that.
        """
        stdin, writer = os.pipe()
        self._pipes[1], stdout = os.pipe()
        self._pipes[2], stderr = os.pipe()
        if pipe_bytes > 0 and sys.platform == "linux":
            with contextlib.suppress(OSError):  # The system may allow less.
                fcntl.fcntl(stdout, fcntl.F_SETPIPE_SZ, pipe_bytes)
        theirs = [stdin, stdout, stderr, self.kernel.workers_end.detach()]
        with contextlib.ExitStack() as undo:
            undo.callback(self.kernel.close)
            for descriptor in (*theirs, *self._pipes.values()):
                undo.callback(os.close, descriptor)
            file = os.fdopen(writer, "wb", buffering=0)
            self._stdin, _ = await self._loop.connect_write_pipe(asyncio.Protocol, file)
            undo.callback(self._stdin.close)
            interpreter = Interpreter(python or sys.executable, folder, environment)
            self._pending = PendingWorker(interpreter, template_load, theirs)
            undo.pop_all()
        for number, pipe in self._pipes.items():
            os.set_blocking(pipe, False)
            self._loop.add_reader(pipe, self._read, number)
        self.kernel.start()
        threading.Thread(target=self._wait_for_exit, args=[theirs], daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._status is None

    def describe_exit(self) -> str:
        status = self._status or 0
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
            self._is_killed = True
            if self._pid:
                kill_group(self._pid)
            else:
                self._pending.cancel()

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

    def _wait_for_exit(self, theirs: list[int]) -> None:
        """Runs on a thread of its own. `theirs` are the worker's ends of its pipes."""
        child, status = None, -signal.SIGKILL.value
        try:
            child = self._pending.wait(lambda line: self._call(lambda: self._on_message(line)))
        except (UsageError, OSError) as error:
            status = 1
            os.write(theirs[2], os.fsencode(str(error)))
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        if child:
            self._pid = child.pid
            log.info("started worker %d", child.pid)
            if self._is_killed:
                kill_group(child.pid)
            self._watch.enter_context(dying_with_us(child.pid))
            status = child.wait()
        self._call(lambda: self._exited(status))

    def _call(self, callback: Callable[[], None]) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has been closed.
            self._loop.call_soon_threadsafe(callback)

    def _read(self, fd: int) -> None:
        with contextlib.suppress(BlockingIOError):
            if data := os.read(self._pipes[fd], _READ_BYTES):
                self._split(fd, data)
            else:
                self._close_pipe(fd)
                if not (self._pipes or self.is_alive):
                    self._end()

    def _close_pipe(self, fd: int) -> None:
        pipe = self._pipes.pop(fd)
        self._loop.remove_reader(pipe)
        os.close(pipe)

    def _split(self, fd: int, data: bytes) -> None:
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

    def _exited(self, status: int) -> None:
        self._status = status
        # A child of the graph's may hold the pipes open for ever.
        self._loop.call_later(_DRAIN_SECONDS if self._pipes else 0, self._end)

    def _end(self) -> None:
        if not self.ended.done():
            self.flush_output()
            if not self._spares_children:
                self.kill()
            self._watch.close()
            for fd in list(self._pipes):
                self._close_pipe(fd)
            self._stdin.close()
            self.kernel.close()
            self.ended.set_result(None)
            log.info("worker %d ended: %s", self._pid, self.describe_exit())
