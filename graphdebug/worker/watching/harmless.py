"""Lists what any run may write to unasked: logs, temporary files, caches and watched sockets.

A guard that asked about these would be switched off by its users.
"""

import contextlib
import functools
import linecache
import os
import re
import sys
from collections.abc import Iterable

from graphdebug.engines.support.sources import is_users
from graphdebug.worker.watching.callers import library_files
from graphdebug.worker.watching.kernel import kernel

_DEVICES = ("null", "zero", "tty", "stdout", "stderr", "fd", "pts", "ptmx", "shm")
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "HF_HOME", "TIKTOKEN_CACHE_DIR", "PYTHONPYCACHEPREFIX")
_LOGGERS = re.compile(r"/(logging/(__init__|handlers)|(loguru|structlog)/\w+)\.py$")

names = {"/proc/self", *(f"/dev/{device}" for device in _DEVICES)}
"""The harmless paths. A folder covers all that is under it."""
understood: set[str] = set()
"""Files, sockets and pipes, as Linux names them, whose every write an adapter sees."""
temporary: set[str] = set()
"""The paths that `tempfile` has made. They are in `names` too."""


def add(name: str) -> None:
    if name not in names:
        names.add(name)
        kernel.publish(name)


def add_understood(name: str) -> None:
    if name not in understood:
        understood.add(name)
        kernel.publish(name)


def add_socket(descriptor: int) -> None:
    """Has the kernel's guard pass a socket, as an adapter sees each request on it."""
    with contextlib.suppress(OSError):
        add_understood(f"socket:[{os.fstat(descriptor).st_ino}]")


def add_temporary(path: str | bytes) -> None:
    temporary.add(os.fsdecode(path))
    add(os.path.realpath(os.fsdecode(path)))


def add_caches(project: str) -> None:
    """Adds the folders in which libraries keep what they have downloaded or worked out."""
    folders = ["~/.cache", "~/Library/Caches", *filter(None, map(os.environ.get, _CACHE_VARIABLES))]
    folders.append(os.path.join(os.environ.get("TMPDIR", "/tmp"), "data-gym-cache"))  # tiktoken's
    for folder in (os.path.realpath(os.path.expanduser(each)) for each in folders):
        if not os.path.realpath(project).startswith(folder):
            add(folder)


def covers(path: str) -> bool:
    """Returns True if a file may be written unasked. A file that a logger writes is added."""
    real = os.path.realpath(path)
    if "__pycache__" in real or not names.isdisjoint(_and_parents(os.path.abspath(path), real)):
        return True
    if is_logging():
        add(real)
        return True
    return False


@functools.cache
def is_librarys_own(path: str) -> bool:
    """Returns True for a file among applications' data, or a lock, that the user never names.

    It is still recorded and guarded, as a library may keep real data there.
    """
    folders = ["~/.local/share", "~/Library/Application Support", os.environ.get("XDG_DATA_HOME")]
    if path.endswith(".lock"):
        folders.append(os.environ.get("TMPDIR", "/tmp"))
    if not any(path.startswith(os.path.expanduser(each)) for each in folders if each):
        return False
    sources = ("".join(linecache.getlines(each)) for each in [*linecache.cache] if is_users(each))
    stem = os.path.splitext(os.path.basename(path))[0]
    return not any(stem in text for text in (*sources, *sys.argv, *os.environ.values()))


def is_logging() -> bool:
    """Returns True if a logging library is running, and not a handler of the user's own."""
    return any(map(_LOGGERS.search, library_files()))


def _and_parents(*paths: str) -> Iterable[str]:
    for path in paths:
        while path.strip("/"):
            yield path
            path = os.path.dirname(path)
