"""The worker's end of its pipes. Reading blocks, which is what holds a graph at a checkpoint."""

import contextlib
import os
import threading

from graphdebug.core.conversations import Conversations
from graphdebug.core.limits import MAX_LEAD
from graphdebug.core.log import log
from graphdebug.core.protocol import (
    END_OF_OUTPUT,
    GREETING,
    DebuggerMessage,
    HoldBack,
    NextStep,
    WorkerMessage,
    decode_from_debugger,
)
from graphdebug.core.records import to_tagged_json
from graphdebug.core.values import to_bytes

_worker = os.getpid()


def is_worker() -> bool:
    """Returns False in a process that the graph has forked, which can't reach the debugger."""
    return os.getpid() == _worker


def become_worker() -> None:
    """Call it in a worker that a template has forked."""
    global _worker
    _worker = os.getpid()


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
        """Marks the end of a step in the raw output, which has a pipe of its own."""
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


class Lead:
    """Reads the pipe for the host, and counts the steps that begin before the debugger asks.

    The debugger still sends NextStep for each of them, once it has stored the step before. One
    thread at a time may use this.
    """

    def __init__(self, pipe: Pipe) -> None:
        self.allowed = 0
        """How many more steps may begin without waiting."""
        self._pipe = pipe
        self._steps = 0
        """How many steps have begun whose NextStep has not come yet."""

    def may_go_on(self) -> bool:
        """Returns True if the next step may begin unasked. At MAX_LEAD, it waits for the store."""
        while self.allowed and (self._steps >= MAX_LEAD or self._pipe.has_message()):
            self._absorb(self._pipe.receive())
        return self.allowed > 0

    def go_on(self) -> None:
        self.allowed -= 1
        self._steps += 1
        self._pipe.end_output()

    def wait_until_stored(self) -> bool:
        """Returns once all earlier steps are stored, or False if the debugger has gone."""
        while self._steps:
            if not self._absorb(self._pipe.receive()):
                return False
        return True

    def receive(self) -> DebuggerMessage | None:
        """Returns the next message that is not about running ahead."""
        while self._absorb(message := self._pipe.receive()):
            pass
        return message

    def _absorb(self, message: DebuggerMessage | None) -> bool:
        """Returns True if the message was only about running ahead, and so is dealt with."""
        if isinstance(message, NextStep) and self._steps:
            self._steps -= 1
            return True
        if message is None or isinstance(message, HoldBack):
            self.allowed = 0
        return isinstance(message, HoldBack)
