"""Records what a script finds in its folders, as it may go on to move or remove those files."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from types import MethodType
from typing import Any, Self

from graphdebug.core.boundary import Io
from graphdebug.core.limits import MAX_SHOWN_ITEMS
from graphdebug.core.values import Json
from graphdebug.engines.support.sources import is_users
from graphdebug.worker.watching.boundary import Boundary

_LISTERS = (
    *("/glob.py", "/pathlib.py", "/pathlib/__init__.py", "/pathlib/_local.py"),
    *("/os.py", "<frozen os>"),
)


class _RecordedEntry(os.PathLike[str]):
    """Stands for an `os.DirEntry`."""

    def __init__(self, folder: str, name: str, is_folder: bool) -> None:
        self.name = name
        self.path = os.path.join(folder, name)
        self._is_folder = is_folder
        self.stat = functools.partial(os.stat, self.path)

    def is_dir(self, **_: object) -> bool:
        return self._is_folder

    def is_file(self, **_: object) -> bool:
        return not self._is_folder

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def __fspath__(self) -> str:
        return self.path


class _Scan(contextlib.nullcontext[Any]):
    """Stands for the iterator of `os.scandir`."""

    def __init__(self, entries: list[Any]) -> None:
        super().__init__(self)
        self._entries: Iterator[Any] = iter(entries)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return next(self._entries)

    def close(self) -> None:
        pass


def watch_listings(boundary: Boundary) -> None:
    def recorded(folder: Any, fresh: Json) -> Json:
        if len(fresh) > MAX_SHOWN_ITEMS:
            return fresh
        call = boundary.begin(Io("chance", "a folder's listing", [os.path.relpath(folder)]))
        boundary.finish(call, {"value": fresh})
        return call.response["value"] if call.is_served else fresh

    def scandir(real: Any, path: Any = ".") -> Any:
        if not _is_users_listing(path):
            return real(path)
        with real(path) as scan:
            entries = {each.name: each for each in scan}
        listed = recorded(path, [[name, each.is_dir()] for name, each in entries.items()])
        return _Scan([entries.get(n) or _RecordedEntry(os.fspath(path), n, d) for n, d in listed])

    def listdir(real: Any, path: Any = ".") -> Any:
        if not _is_users_listing(path):
            return real(path)
        fresh = [[name, os.path.isdir(os.path.join(path, name))] for name in real(path)]
        return [name for name, _ in recorded(path, fresh)]

    for watched in (scandir, listdir):
        real = getattr(os, watched.__name__)
        # A bound method, as a plain function would bind again as a class's attribute.
        bound = MethodType(watched, real)
        setattr(os, watched.__name__, bound)
        os.supports_fd.add(bound)


def _is_users_listing(path: object) -> bool:
    """Returns True if the user's own code lists it, directly or through the standard library."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_code.co_filename.endswith(_LISTERS):
        frame = frame.f_back
    is_text = isinstance(path, str | os.PathLike) and isinstance(os.fspath(path), str)
    return is_text and is_users(frame.f_code.co_filename)
