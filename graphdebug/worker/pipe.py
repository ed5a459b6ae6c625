"""The worker's end of the pipes. They block, which is what holds a graph at a checkpoint."""

import os
import threading

from graphdebug.core.protocol import GREETING, Message
from graphdebug.core.values import from_bytes, to_bytes


class Pipe:
    def __init__(self) -> None:
        """Take over stdin and stdout. The graph then reads nothing, and writes to stderr."""
        self._reader = os.fdopen(os.dup(0), "rb")
        self._writer = os.fdopen(os.dup(1), "wb")
        self._sending = threading.RLock()
        self._process = os.getpid()
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self.send_line(b"\n" + GREETING)

    @property
    def is_ours(self) -> bool:
        """False in a process that the graph has forked, which must not talk to the debugger."""
        return os.getpid() == self._process

    def send(self, message: Message) -> None:
        self.send_line(to_bytes(message))

    def send_line(self, line: bytes) -> None:
        if not self.is_ours:
            return
        with self._sending:
            try:
                self._writer.write(line + b"\n")
                self._writer.flush()
            except OSError:
                os._exit(0)

    def receive(self) -> Message:
        line = self._reader.readline()
        return from_bytes(line) if line.endswith(b"\n") else {"op": "quit"}
