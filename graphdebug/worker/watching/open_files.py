"""Records the writes to an open file. Those that one tool or node makes in a row are one call."""

import contextlib
import contextvars
import functools
import io
import shutil
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any

from graphdebug.core.boundary import Io, content_json
from graphdebug.core.limits import MAX_IO_BYTES
from graphdebug.core.values import Json
from graphdebug.worker.watching import harmless
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.callers import CallingLine, users_line
from graphdebug.worker.watching.file_states import content_of, real_open
from graphdebug.worker.watching.open_calls import PendingIo, pending_here
from graphdebug.worker.watching.sections import Section

_open_files: weakref.WeakSet[Any] = weakref.WeakSet()


def flush_open_files() -> None:
    """Flushes the program's open files, so that writes which were allowed are not held later."""
    for file in list(_open_files):
        with contextlib.suppress(OSError, ValueError):
            file.flush()


@dataclass(slots=True)
class _Change:
    is_whole: bool
    """True if it replaces the file's content. Otherwise it adds `data`."""
    response: Json
    """The write's reply, if the write was let out as it began."""
    data: bytearray = field(default_factory=bytearray)
    line: CallingLine = field(default_factory=users_line)
    context: contextvars.Context = field(default_factory=contextvars.copy_context)


class OpenFile:
    """One file that is open for writing.

    In a live step, writes go straight to the file. In a re-run they go to a copy or to memory,
    until the whole change is known and the debugger has decided on it.
    """

    def __init__(
        self, boundary: Boundary, path: str, name: str, mode: str, allow: Callable[[], Json]
    ) -> None:
        """`allow` waits until a write may go out, and returns the reply to record for it."""
        self.copy: IO[bytes] | None = None
        """The temporary file that is open in the real one's place."""
        self._boundary, self._path, self._name = boundary, path, name
        self._mode, self._allow = mode, allow
        self._changes: dict[PendingIo, _Change] = {}
        self._file: Callable[[], Any] = lambda: None

    def begin_change(self, *, is_whole: bool) -> _Change:
        goes_out = self._boundary.writes_unasked and not self.copy
        pending = pending_here()
        change = _Change(is_whole, self._allow() if goes_out else None)
        self._changes[pending] = change
        pending.writes[self] = functools.partial(self._settle, pending)
        return change

    def cancel(self) -> None:
        """Forgets its changes, as the file could not be opened."""
        for pending in self._changes:
            pending.writes.pop(self, None)

    def wrap(self, raw: Any, buffering: int) -> Any:
        """Returns the binary file that the program gets, as `open` would make it from `raw`."""
        if buffering == 0:
            file = raw
        else:
            kind = _watched_class(io.BufferedRandom if "+" in self._mode else io.BufferedWriter)
            size = getattr(raw, "_blksize", io.DEFAULT_BUFFER_SIZE)
            file = kind(raw, buffering if buffering > 1 else size)
        file.graphdebug_file = self
        self._file = weakref.ref(file)
        _open_files.add(file)
        return file

    def passes(self, data: Any) -> bool:
        """Notes a write. Returns False if it must wait in memory for the debugger's decision."""
        if not (change := self._changes.get(pending_here())):
            if not self.copy and (harmless.is_logging() or self._path in harmless.names):
                harmless.add(self._path)
                return True
            is_whole = "+" in self._mode and "a" not in self._mode
            if not self.copy and (is_whole or not self._boundary.location()):
                self._boundary.effects.note("file", self._name)
                return True
            change = self.begin_change(is_whole=is_whole)
        if not change.is_whole:
            change.data += memoryview(data).cast("B")
        return bool(change.response or self.copy)

    def after_write(self) -> None:
        pending = pending_here()
        change = self._changes.get(pending)
        if change and len(change.data) > MAX_IO_BYTES:
            self._settle(pending)

    def before_truncating(self) -> None:
        change = self._changes.get(pending_here())
        if not (change and change.is_whole):
            self._boundary.effects.note("file", f"{self._name} (truncated)")

    def settle_all(self) -> None:
        for pending in list(self._changes):
            self._settle(pending)

    def _settle(self, pending: PendingIo) -> None:
        pending.writes.pop(self, None)
        if change := self._changes.pop(pending, None):
            change.context.run(self._make, change)

    def _make(self, change: _Change) -> None:
        """Records a finished change as one call, and writes it out if it has waited and may go."""
        if (file := self._file()) and not file.closed:
            file.flush()
        action = "write" if change.is_whole else "append"
        text = self._content() if change.is_whole else content_json(bytes(change.data))
        request = {"path": self._name, "action": action, "text": text}
        call = Io("file", self._name, request, writes=True, empty={"done": True})
        call.file, call.line, call.recorded_line, _ = change.line
        if change.response:
            call.response = change.response
            self._boundary.report_made(call)
        elif not self._boundary.begin(call).is_served:
            self._boundary.finish(call, self._allow())
            self._write_out(change)

    def _content(self) -> Json:
        if self.copy:
            with _from_start(self.copy) as copy:
                return content_of(copy)
        try:
            with real_open(self._path, "rb") as file:
                return content_of(file)
        except OSError:
            return {}

    def _write_out(self, change: _Change) -> None:
        if not self.copy and (file := self._file()) and not file.closed:
            file.write_unwatched(change.data)
            file.flush()
            return
        with Section("file"), real_open(self._path, "wb" if change.is_whole else "ab") as real:
            real.write(change.data)
            if change.is_whole and self.copy:
                with _from_start(self.copy) as copy:
                    shutil.copyfileobj(copy, real)


@contextlib.contextmanager
def _from_start(copy: IO[bytes]) -> Iterator[IO[bytes]]:
    """Rewinds a copy for the block only, as the program's file shares its position."""
    position = copy.tell()
    copy.seek(0)
    try:
        yield copy
    finally:
        copy.seek(position)


def raw_class(buffering: int) -> Any:
    return _watched_class(io.FileIO) if buffering == 0 else io.FileIO


@functools.cache
def _watched_class(kind: Any) -> Any:
    class Watched(kind):  # type: ignore[misc]
        graphdebug_file: OpenFile | None = None

        def write(self, data: Any, /) -> Any:
            if self.closed or not (watcher := self.graphdebug_file):
                return super().write(data)
            written = super().write(data) if watcher.passes(data) else memoryview(data).nbytes
            watcher.after_write()
            return written

        def write_unwatched(self, data: Any) -> None:
            super().write(data)

        def truncate(self, size: int | None = None, /) -> Any:
            if self.graphdebug_file:
                self.graphdebug_file.before_truncating()
            return super().truncate(size)

        def close(self) -> None:
            try:
                if self.graphdebug_file and not self.closed:
                    self.flush()
                    self.graphdebug_file.settle_all()
            finally:
                super().close()

    Watched.__name__ = Watched.__qualname__ = kind.__name__
    return Watched
