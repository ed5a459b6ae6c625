"""The debugger's end of a worker: starts it, talks to it and kills it."""

import asyncio
import contextlib
import os
import signal
import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Self, cast

from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event
from graphdebug.core.limits import MAX_LINE
from graphdebug.core.protocol import GREETING, Message
from graphdebug.core.secrets import Secrets, mark_in
from graphdebug.core.text import one_line
from graphdebug.core.values import from_bytes, to_bytes

_BOOT = Path(__file__).parents[2] / "worker" / "boot.py"
_EXIT_SECONDS = 2
_DRAIN_SECONDS = 0.1
_GIVE_KEY = "Set it in a variable such as OPENAI_API_KEY, then replay"


class WorkerGone(Exception):
    """The message says how it ended."""


class WorkerProcess(asyncio.SubprocessProtocol):
    def __init__(self, secrets: Secrets, on_event: Callable[[Event], None]) -> None:
        self._secrets = secrets
        self._on_event = on_event
        self._loop = asyncio.get_running_loop()
        self._buffers = {1: bytearray(), 2: bytearray()}
        self._greeted = self._has_missed_key = False
        self._last_words = ""
        self._messages: deque[Message] = deque()
        self._waiter: asyncio.Future[None] | None = None
        self._ended = self._loop.create_future()

    @classmethod
    async def spawn(
        cls,
        python: str,
        folder: Path,
        environment: dict[str, str],
        on_event: Callable[[Event], None],
    ) -> Self:
        python = python or sys.executable
        try:
            _, client = await asyncio.get_running_loop().subprocess_exec(
                lambda: cls(Secrets(environment), on_event),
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
        return client

    @property
    def is_alive(self) -> bool:
        return self._transport.get_returncode() is None

    def send(self, message: Message) -> None:
        if user_input := message.get("launch") or message.get("fields"):
            self._secrets.add_typed_in(to_bytes(user_input))
        line = self._secrets.reveal(to_bytes(message))
        if not self._has_missed_key and (mark := mark_in(line)):
            self._has_missed_key = True
            text = f"the graph gets {mark} in place of a key that was not stored. {_GIVE_KEY}"
            self._on_event(Event("notice", "", {"text": text}))
        if not self._stdin.is_closing():
            self._stdin.write(line + b"\n")

    async def receive(self) -> Message:
        """The next message that is not an event."""
        while not self._messages:
            if self._ended.done():
                raise WorkerGone(self._cause_of_death())
            self._waiter = self._loop.create_future()
            await self._waiter
        return self._messages.popleft()

    def conceal(self, data: bytes) -> bytes:
        return self._secrets.conceal(data)

    def kill(self) -> None:
        if not self._ended.done():
            with contextlib.suppress(OSError):
                os.killpg(self._transport.get_pid(), signal.SIGKILL)

    async def close(self) -> None:
        """Let it exit as a program would, so that the graph's open files are flushed."""
        self._stdin.close()
        try:
            await asyncio.wait([self._ended], timeout=_EXIT_SECONDS)
        finally:
            self.kill()
        await self._ended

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
            if fd == 1 and self._greeted:
                self._take_message(line)
            elif line == GREETING:
                self._greeted = True
            elif line or fd == 2:
                self._take_output(line)
        if len(self._buffers[2]) > MAX_LINE:
            self._flush_output()

    def process_exited(self) -> None:
        # A child of the graph's may hold the pipes open for ever.
        self._loop.call_later(_DRAIN_SECONDS, self.connection_lost, None)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._ended.done():
            self._flush_output()
            self.kill()
            self._transport.close()
            self._ended.set_result(None)
            self._wake()

    def _take_message(self, line: bytes) -> None:
        if line.startswith((b'{"op":"loaded"', b'{"op":"refused"')):
            self._find_keys_in_source(line)
        message = from_bytes(self._secrets.conceal(line))
        if message["op"] == "secret":
            self._secrets.add(message["value"])
            return
        if message["op"] == "rest":
            self._flush_output()
            self._last_words = ""
        for event in message.get("events", ()):
            self._on_event(Event(*event))
        if message["op"] != "events":
            self._messages.append(message)
            self._wake()

    def _find_keys_in_source(self, line: bytes) -> None:
        """Source text is stored and shown before any request has told us its key."""
        self._secrets.add_written_in(line)
        for path in from_bytes(line).get("files", ()):
            with contextlib.suppress(OSError):
                self._secrets.add_written_in(Path(path).read_bytes())

    def _take_output(self, line: bytes) -> None:
        """What went straight to a file descriptor: a subprocess's output, or a crash."""
        text = self._secrets.conceal(line).decode("utf-8", "backslashreplace")
        self._last_words = text.strip() or self._last_words
        self._on_event(Event("print", "", {"text": text, "stream": "stderr"}))

    def _flush_output(self) -> None:
        if self._buffers[2]:
            self._take_output(bytes(self._buffers[2]))
            self._buffers[2].clear()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _cause_of_death(self) -> str:
        status = self._transport.get_returncode() or 0
        cause = f"its process exited with status {status}"
        if status < 0:
            name = signal.Signals(-status).name if -status in set(signal.Signals) else -status
            cause = f"its process was killed by {name}"
        return f"{cause} ({one_line(self._last_words)})" if self._last_words else cause
