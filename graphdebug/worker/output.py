"""Turns what the graph prints into events, a line at a time, under the node that printed it."""

import codecs
import io
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from graphdebug.core.events import PrintEvent
from graphdebug.core.limits import MAX_LINE
from graphdebug.worker.pipe import is_worker
from graphdebug.worker.watching.sink import CallSink


class Output:
    def __init__(self, sink: CallSink) -> None:
        self.on_stdout: Callable[[str], None] = lambda text: None
        self._sink = sink
        self._unfinished: dict[tuple[str, str, int], io.StringIO] = {}
        """The lines that have no end yet, by stream, node and thread."""

    def capture(self) -> None:
        # They are held here, or a program that wraps their buffers anew would have them closed.
        self._streams = _Stream(self, "stdout", 1), _Stream(self, "stderr", 2)
        sys.stdout, sys.stderr = self._streams

    def write(self, stream: str, text: str) -> None:
        if not is_worker():
            os.write(2, text.encode("utf-8", "backslashreplace"))
            return
        location = self._sink.locate()
        if stream == "stdout":
            self.on_stdout(text)
        key = (stream, location.node if location else "", threading.get_ident())
        *lines, rest = text.split("\n")
        if lines and (start := self._unfinished.pop(key, None)):
            lines[0] = start.getvalue() + lines[0]
        if rest:
            line = self._unfinished.pop(key, None) or io.StringIO(newline="")
            line.write(rest)
            if line.tell() > MAX_LINE:
                lines.append(line.getvalue())
            else:
                self._unfinished[key] = line
        for each in lines:
            self._emit(key, each)

    def flush(self) -> None:
        for stream in (sys.stdout, sys.stderr):
            if type(stream) is io.TextIOWrapper and not stream.closed:
                stream.flush()
        while self._unfinished:
            key, line = self._unfinished.popitem()
            self._emit(key, line.getvalue())

    def _emit(self, key: tuple[str, str, int], line: str) -> None:
        stream, node, _ = key
        self._sink.emit(PrintEvent(node, line, stream))


class _Buffer(io.FileIO):
    """Takes the bytes that are written under a text stream."""

    def __init__(self, output: Output, stream: str, descriptor: int) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._output, self._stream = output, stream
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def write(self, data: Any, /) -> int:
        self._output.write(self._stream, self._decoder.decode(bytes(data)))
        return len(data)


class _Stream(io.TextIOWrapper):
    """A real text file, so that `buffer`, `fileno` and `reconfigure` work as they always do."""

    def __init__(self, output: Output, stream: str, descriptor: int) -> None:
        file: Any = _Buffer(output, stream, descriptor)
        super().__init__(file, encoding="utf-8", errors="backslashreplace", write_through=True)
        self._output, self._stream = output, stream

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        self._output.write(self._stream, text)
        return len(text)
