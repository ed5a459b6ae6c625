"""The worker's end of the pipes. They block, which is what holds a graph at a checkpoint."""

import contextlib
import os
import threading

from graphdebug.core.conversations import Conversations
from graphdebug.core.log import log
from graphdebug.core.protocol import (
    END_OF_OUTPUT,
    GREETING,
    DebuggerMessage,
    WorkerMessage,
    decode_from_debugger,
)
from graphdebug.core.records import to_tagged_json
from graphdebug.core.values import to_bytes
from graphdebug.worker.identity import is_worker


class Pipe:
    def __init__(self) -> None:
        """Takes over stdin and stdout. The graph then reads nothing, and writes to stderr."""
        self._reader = os.fdopen(os.dup(0), "rb")
        self._writer = os.fdopen(os.dup(1), "wb")
        self._output = os.dup(2)
        self.descriptors = self._writer.fileno(), self._output
        self._sending = threading.RLock()
        self._conversations = Conversations()
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self.send_line(b"\n" + GREETING)

    def send(self, message: WorkerMessage) -> None:
        if is_worker():
            with self._sending:
                self.send_line(to_bytes(self._conversations.shorten(to_tagged_json(message))))

    def send_line(self, line: bytes) -> None:
        if not is_worker():
            return
        with self._sending:
            try:
                self._writer.write(line + b"\n")
                self._writer.flush()
            except OSError:
                os._exit(0)

    def end_output(self) -> None:
        with contextlib.suppress(OSError):
            os.write(self._output, END_OF_OUTPUT + b"\n")

    def has_message(self) -> bool:
        # `select` would miss one that is in the reader's buffer already.
        os.set_blocking(self._reader.fileno(), False)
        try:
            return bool(self._reader.peek(1))
        finally:
            os.set_blocking(self._reader.fileno(), True)

    def receive(self) -> DebuggerMessage | None:
        """Returns None once the debugger has closed the pipe."""
        line = self._reader.readline()
        if not line.endswith(b"\n"):
            return None
        message = decode_from_debugger(line)
        log.debug("received %s, %d bytes", message.kind, len(line))
        return message
