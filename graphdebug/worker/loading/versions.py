"""Tracks the files that the graph's code came from, and derives the code's version from them."""

import hashlib
import importlib.util
import linecache
import os
import threading
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType

from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.protocol import SourcesRead
from graphdebug.core.secrets import without_credential_settings
from graphdebug.engines.support.import_scan import deferred_imports
from graphdebug.engines.support.sources import is_users
from graphdebug.worker.compiling import compile_users

_MAX_FILES = 200
"""The most non-Python files that are tracked as read, and the most as written."""
_MAX_FILE_BYTES = 16 * 2**20


class SourceTracker:
    """The code is the user's Python files, the env files, and the files read during the import.

    A file that the graph writes is its data, not its code. Such a file keeps the digest that it
    had when the run first wrote it, so that the graph can't change its own version.
    """

    def __init__(
        self, launch: Launch, location: GraphLocation, report: Callable[[SourcesRead], None]
    ) -> None:
        self._location, self._report = location, report
        self._runs_later = launch.is_whole_script
        self._data_files = dict(launch.data_files)
        self._watched: dict[str, str] = {}
        """The SHA-256 of each file whose change calls for a reload."""
        self._versioned: dict[str, str] = {}
        """The digests that make up the version."""
        self._read: dict[str, None] = {}
        self._is_loading = True
        self._lock = threading.RLock()

    def track_imports(self) -> None:
        """From now on, compiles the user's files from their text, and keeps that text.

        Cached bytecode is checked by the second and the size, so it can miss a quick edit. The text
        is kept so that a traceback shows the line that ran, even if the file has changed since.
        """
        get_cached_code = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            path = loader.get_filename(fullname)
            if not is_users(path):
                return get_cached_code(loader, fullname)
            data = loader.get_data(path)
            self._note_import(path, _digest(data))
            code = compile_users(data, path)
            _keep_text(path, data)
            return code

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

    def note_source(self, path: str, data: bytes) -> None:
        """Records a script that is run without being imported."""
        self._note_import(path, _digest(data))
        _keep_text(path, data)

    def note_notebook(self, path: str, data: bytes, cells: list[str]) -> None:
        """Records a notebook. Only its code makes the version, and not its text or its outputs."""
        self._note_import(path, _digest(data))
        self._versioned[path] = _digest("\0".join(cells).encode(errors="replace"))

    def note_access(self, path: str, is_write: bool) -> None:
        """Records that a file is about to be read or written."""
        if not (is_write or self._is_loading) or path.endswith((".py", ".pyc")):
            return
        path = os.path.abspath(path)
        if not self._is_in_project(path):
            return
        name = os.path.relpath(path, self._location.root)
        with self._lock:
            if not is_write:
                self._read[path] = None
            elif name not in self._data_files and (
                len(self._data_files) < _MAX_FILES or path in self._watched
            ):
                self._data_files[name] = self._versioned.pop(path, "")
                self._watched.pop(path, None)
                self._send()

    def finish_loading(self) -> None:
        with self._lock:
            self._is_loading = False
            root, env_files = self._location.root, self._location.env_files
            deferred = deferred_imports(self._watched, have_run=not self._runs_later)
            for path in [*deferred, *env_files, *[*self._read][:_MAX_FILES]]:
                is_data = os.path.relpath(path, root) in self._data_files
                if not (is_data or path in self._watched):
                    self._add_file(path)
            self._send()

    def _add_file(self, path: str) -> None:
        try:
            if not (os.path.isfile(path) and 0 < os.path.getsize(path) <= _MAX_FILE_BYTES):
                return
            data = Path(path).read_bytes()
        except OSError:
            return
        self._watched[path] = _digest(data)
        if path in self._location.env_files or "env" in Path(path).name.split("."):
            # The version is stored, so no key may go into it. Nor is a rotated key new code.
            data = without_credential_settings(data)
        if data:
            self._versioned[path] = _digest(data)

    def _note_import(self, path: str, digest: str) -> None:
        with self._lock:
            if self._watched.get(path) != digest:
                self._watched[path] = digest
                # A worker that has not reached a late import must have the same version.
                if self._is_loading or path in self._versioned:
                    self._versioned[path] = digest
                self._send()

    def _is_in_project(self, path: str) -> bool:
        """Returns True for a project's file, but not one in an environment, cache or dot folder."""
        root = os.path.join(self._location.root, "")
        folders = path.removeprefix(root).split(os.sep)[:-1]
        is_tools = any(
            each.startswith((".", "__pycache__")) or each.endswith("-info") for each in folders
        )
        return path.startswith(root) and not is_tools and is_users(path)

    def _send(self) -> None:
        if not self._is_loading:
            # Only content counts, so a project that was moved keeps its version.
            digests = filter(None, [*self._versioned.values(), *self._data_files.values()])
            version = _digest(" ".join(sorted(digests)).encode())[:12]
            self._report(SourcesRead(version, self._watched, self._data_files))


def _keep_text(path: str, data: bytes) -> None:
    lines = [f"{line}\n" for line in importlib.util.decode_source(data).split("\n")]
    linecache.cache[path] = (len(data), None, lines, path)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
