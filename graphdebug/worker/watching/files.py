"""Records changes to files. In a dry run, a file that the run has written reads as it was then."""

import builtins
import errno
import fcntl
import functools
import io
import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import MethodType, ModuleType
from typing import IO, Any

from graphdebug.core.boundary import LIBRARY_FILE, Io
from graphdebug.core.events import CallEvent
from graphdebug.core.protocol import FileAsked
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.engines.support.sources import is_users
from graphdebug.worker.watching import harmless
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.effects import is_housekeeping
from graphdebug.worker.watching.file_states import (
    FileState,
    content_now,
    content_of,
    real_open,
    real_stat,
    state_after,
)
from graphdebug.worker.watching.open_calls import pending_here
from graphdebug.worker.watching.open_files import OpenFile, raw_class
from graphdebug.worker.watching.sections import Section, is_inside

_DONE = {"done": True}
_ACTIONS = {
    "remove": "removed",
    "unlink": "removed",
    "rmdir": "folder removed",
    "mkdir": "folder made",
    "chmod": "permissions changed",
    "utime": "touched",
}
_MINOR = ("folder made", "database made", "touched")


class Files:
    """Replaces `open`, and the functions of `os` and `shutil` that change or inspect a path."""

    def __init__(self, boundary: Boundary) -> None:
        self._boundary = boundary
        self._folder = os.path.join(os.getcwd(), "")
        self._written: set[str] = set()
        """The names of the files that this worker has written, or been served a write to."""
        self._kept: set[str] = set()
        """The names of the files whose content before the first write is recorded."""

    def watch(self) -> None:
        # Bound methods, as a plain function would bind again as a class's attribute.
        vars(builtins)["open"] = vars(io)["open"] = self.open
        for name, action in _ACTIONS.items():
            self._replace(os, name, functools.partial(self._change, action))
        self._replace(shutil, "rmtree", functools.partial(self._change, "folder removed"))
        for name in ("rename", "replace"):
            self._replace(os, name, self._move)
        for name in ("stat", "lstat"):
            self._replace(os, name, self._stat)
        Path.touch = _touch_by_open(Path.touch)  # type: ignore[method-assign]
        settle = vars(tempfile)["_sanitize_params"]
        vars(tempfile)["_sanitize_params"] = functools.partial(self._place_temporary, settle)

    def open(self, file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        is_read = not isinstance(mode, str) or set(mode).isdisjoint("wax+")
        if isinstance(file, int) or arguments[4:] or options.get("opener"):
            return real_open(file, mode, *arguments, **options)
        if is_read:
            return self._open_to_read(file, mode, *arguments, **options)
        if is_inside("file"):
            return real_open(file, mode, *arguments, **options)
        path = os.fsdecode(file)
        if harmless.covers(path) or is_housekeeping() or not _is_file_or_missing(path):
            return real_open(file, mode, *arguments, **options)
        return self._open_to_write(file, mode, *arguments, **options)

    def may_make_database(self, path: str) -> bool:
        """Records that SQLite is about to make a file. Returns False if it must not."""
        if os.path.exists(path) or harmless.covers(path):
            return True
        call = self._begin(path, "database made")
        self._boundary.finish(call, self._reply_for(path) if not call.is_served else _DONE)
        return not call.is_served or content_now(path) is not None

    def name_of(self, path: str) -> str:
        """Returns a path as it is recorded, so that the project can be moved."""
        name = os.path.abspath(path).removeprefix(self._folder)
        if self._boundary.sink.script and harmless.is_librarys_own(name):
            return LIBRARY_FILE + os.path.basename(name)
        return name

    def _replace(self, module: ModuleType, name: str, watched: Callable[..., Any]) -> None:
        """Has a function call `watched(real, ...)` whenever it is given a plain path."""
        real = getattr(module, name)

        @functools.wraps(real)
        def replacement(real: Any, /, *arguments: Any, **options: Any) -> Any:
            by_path = arguments and isinstance(arguments[0], str | bytes | os.PathLike)
            has_descriptor = any("dir_fd" in key and fd is not None for key, fd in options.items())
            if not by_path or has_descriptor or is_inside("file"):
                return real(*arguments, **options)
            return watched(real, *arguments, **options)

        bound = MethodType(replacement, real)
        setattr(module, name, bound)
        for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if real in abilities:
                abilities.add(bound)

    # Reading.

    def _state_of(self, path: Any) -> bytes | FileState:
        """Returns what the calling code must find at a path. That differs only in a dry step."""
        guard = self._boundary.sink.guard
        if not (guard.holds_writes and (guard.files or self._written)):
            return FileState.AS_NOW
        name = self.name_of(os.fsdecode(path))
        is_written = name in self._written or name in guard.files
        if not (is_written and self._boundary.location() and self._boundary.is_dry):
            return FileState.AS_NOW
        history = self._boundary.sink.start_call(FileAsked(name)).response
        return state_after(os.fsdecode(path), history)

    def _open_to_read(self, file: Any, mode: str, *arguments: Any, **options: Any) -> Any:
        if isinstance(file, str | bytes | os.PathLike):
            if (pending := pending_here()).writes:
                pending.settle_writes()
            path = os.path.abspath(os.fsdecode(file)) if self._boundary.sink.script else ""
            if path and is_users(path) and _is_file_or_missing(path):
                self._boundary.files_read.append(path)
        state = self._state_of(file)
        if state is FileState.AS_NOW:
            return real_open(file, mode, *arguments, **options)
        if location := self._boundary.location():
            name = self.name_of(os.fsdecode(file))
            self._boundary.sink.emit(CallEvent(location.node, "file", name, "recorded", "read"))
        with self._copy_of(file, state) as copy:
            options["opener"] = lambda *_: os.dup(copy.fileno())
            return real_open(file, mode, *arguments, **options)

    def _stat(self, real: Callable[..., Any], path: Any, **options: Any) -> Any:
        state = self._state_of(path)
        if state is FileState.AS_NOW:
            return real(path, **options)
        if state is FileState.FOLDER:
            return real_stat(self._folder)
        with self._copy_of(path, state) as copy:
            return os.fstat(copy.fileno())

    def _copy_of(self, path: Any, state: bytes | FileState) -> IO[bytes]:
        """Returns a temporary file that holds `state`, or raises as `open` would."""
        if state in (FileState.MISSING, FileState.FOLDER):
            raise _error(errno.ENOENT if state is FileState.MISSING else errno.EISDIR, path)
        with Section("file"):
            copy = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        if isinstance(state, bytes):
            copy.write(state)
        else:
            with real_open(path, "rb") as real:
                shutil.copyfileobj(real, copy)
        copy.seek(0)
        return copy

    # Writing.

    def _open_to_write(
        self,
        file: Any,
        mode: str,
        buffering: int = -1,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        closefd: bool = True,
        opener: None = None,
    ) -> Any:
        path = os.path.abspath(os.fsdecode(file))
        is_binary = "b" in mode
        # Has `open` itself refuse what it would, before anything is changed.
        nowhere = lambda *_: os.open(os.devnull, os.O_RDWR)  # noqa: E731
        real_open(os.devnull, mode, buffering, encoding, errors, newline, closefd, nowhere).close()
        allow = functools.partial(self._allow, path)
        watcher = OpenFile(self._boundary, os.path.realpath(path), self.name_of(path), mode, allow)
        if not self._boundary.location():
            self._boundary.effects.note("file", self.name_of(path))
        else:
            if not self._boundary.writes_unasked:
                watcher.copy = self._copy_to_write(file, mode)
            self._written.add(self.name_of(path))
            watcher.begin_change(is_whole="a" not in mode)
        copy = watcher.copy
        try:
            with Section("file"):
                use_copy = (lambda *_: os.dup(copy.fileno())) if copy else None
                raw = raw_class(buffering)(os.fspath(file), mode.replace("t", ""), opener=use_copy)
        except OSError:
            watcher.cancel()
            raise
        binary = watcher.wrap(raw, buffering)
        if is_binary:
            return binary
        text = io.TextIOWrapper(
            binary, encoding, errors, newline, buffering == 1, write_through=True
        )
        vars(text)["mode"] = mode
        return text

    def _copy_to_write(self, file: Any, mode: str) -> IO[bytes]:
        """Returns a temporary file to open in its place. It raises where `open` would."""
        exists = os.path.exists(file)
        if exists and "x" in mode:
            raise _error(errno.EEXIST, file)
        if not exists and ("r" in mode or not _has_folder(file)):
            raise _error(errno.ENOENT, file)
        is_read_too = exists and "w" not in mode and "+" in mode
        copy = self._copy_of(file, self._state_of(file) if is_read_too else b"")
        if "a" in mode:
            copy.truncate(os.path.getsize(file) if exists else 0)  # For `tell`.
            fcntl.fcntl(copy, fcntl.F_SETFL, os.O_APPEND)
        return copy

    def _allow(self, path: str) -> Json:
        """Waits until the file may be written, and returns the reply to record."""
        location = self._boundary.effects.locate()
        self._boundary.sink.before_write(location, one_line(f"file {self.name_of(path)}"))
        return self._reply_for(path)

    def _reply_for(self, path: str) -> Json:
        """Returns a write's reply. The first has the file's old content, for earlier steps."""
        if (name := self.name_of(path)) in self._kept:
            return _DONE
        self._kept.add(name)
        return {"before": content_now(path)}

    def _begin(self, path: str, action: str, **values: Json) -> Io:
        name = self.name_of(path)
        request = {"path": name, "action": action, **values}
        call = Io("file", name, request, writes=True, empty=_DONE, is_minor=action in _MINOR)
        if self._boundary.begin(call).id:
            self._written.add(name)
        return call

    def _change(self, action: str, real: Any, given: Any, *arguments: Any, **options: Any) -> Any:
        """Removes a path, makes a folder or changes its metadata, unless that is served."""
        path = os.fsdecode(given)
        if not (harmless.covers(path) or is_housekeeping("os.chmod")):
            pending_here().settle_writes()  # One of them may make the file.
            # A call that would fail raises here, so that it is not held or recorded as a write.
            exists = os.path.lexists(path)
            must_exist = action != "folder made"
            if exists != must_exist:
                if options.get("ignore_errors") or arguments[:1] == (True,):  # As for `rmtree`.
                    return None
                raise _error(errno.EEXIST if exists else errno.ENOENT, given)
            if not (exists or _has_folder(path)):
                raise _error(errno.ENOENT, given)
            is_chmod = action == "permissions changed" and arguments
            values = {"mode": f"{arguments[0]:o}"} if is_chmod else {}
            call = self._begin(path, action, **values)
            if call.is_served:
                return None
            self._boundary.finish(call, self._reply_for(path))
        with Section("file"):
            return real(given, *arguments, **options)

    def _place_temporary(self, settle: Any, prefix: Any, suffix: Any, folder: Any) -> Any:
        """Puts a temporary file in the usual folder, if its own exists only in the recording."""
        is_served = folder and self._state_of(folder) is FileState.FOLDER
        return settle(prefix, suffix, None if is_served else folder)

    def _move(self, real: Any, source: Any, *arguments: Any, **options: Any) -> Any:
        """Records a file's move as a write of its content, and then its removal."""
        if not os.path.lexists(source):
            raise _error(errno.ENOENT, source)
        if not arguments or not os.path.isfile(source):
            return real(source, *arguments, **options)
        origin, target = os.fsdecode(source), os.fsdecode(arguments[0])
        calls = []
        if not harmless.covers(target):
            with self._copy_of(source, self._state_of(source)) as copy:
                calls.append((target, self._begin(target, "write", text=content_of(copy))))
        if not harmless.covers(origin):
            calls.append((origin, self._begin(origin, "removed")))
        if any(call.is_served for _, call in calls):
            if os.path.abspath(origin) in harmless.temporary:
                os.remove(origin)
            return None
        for path, call in calls:
            self._boundary.finish(call, self._reply_for(path))
        with Section("file"):
            return real(source, *arguments, **options)


def _touch_by_open(touch: Callable[..., None]) -> Any:
    """Has `Path.touch` make its file by `open`, since its own `os.open` is not recorded."""

    @functools.wraps(touch)
    def replacement(path: Path, mode: int = 0o666, exist_ok: bool = True) -> None:
        if mode == 0o666 and not (exist_ok and path.exists()):
            open(path, "ab" if exist_ok else "xb").close()
        else:
            touch(path, mode, exist_ok)

    return replacement


def _has_folder(path: Any) -> bool:
    return os.path.isdir(os.path.dirname(os.path.abspath(path)))


def _is_file_or_missing(path: str) -> bool:
    try:
        return stat.S_ISREG(real_stat(path).st_mode)
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError)


def _error(number: int, path: Any) -> OSError:
    return OSError(number, os.strerror(number), os.fspath(path))
