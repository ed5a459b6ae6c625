"""Notices when the files that a worker has loaded change on disk."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from graphdebug.core.protocol import SourcesRead


class LoadedSources:
    def __init__(self) -> None:
        self.code = ""
        """The version of the code that the worker runs."""
        self.data_files: dict[str, str] = {}
        self._digests: dict[str, str] = {}
        self._stamps: dict[str, tuple[int, int]] = {}

    @property
    def files(self) -> Mapping[str, str]:
        """The SHA-256 of each file, by its path."""
        return self._digests

    def update(self, message: SourcesRead) -> list[str]:
        """Takes in what the worker has read, and returns the Python files that are new."""
        added = [path for path in message.files if path not in self._digests]
        self.code, self._digests = message.code, message.files
        self._stamps = {}
        self.data_files = message.data_files
        return [path for path in added if Path(path).suffix in (".py", ".ipynb", "")]

    def changed_files(self) -> list[str]:
        """Returns the files whose content is no longer what the worker loaded."""
        return [path for path in self._digests if self._has_changed(path)]

    def _has_changed(self, path: str) -> bool:
        try:
            status = os.stat(path)
            stamp = (status.st_mtime_ns, status.st_size)
            if self._stamps.get(path) != stamp:
                if hashlib.sha256(Path(path).read_bytes()).hexdigest() != self._digests[path]:
                    return True
                self._stamps[path] = stamp
        except OSError:
            return True
        return False
