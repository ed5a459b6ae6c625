"""Locks on a running branch, and on a folder. The system drops a lock when its process dies."""

import contextlib
import glob
import os
import time
from collections.abc import Iterator
from pathlib import Path

from graphdebug.store.model import Ref

_TRIES = 5
_PAUSE_SECONDS = 0.01


class BranchLock:
    """Marks a branch that a command is running, with a locked file beside the database."""

    def __init__(self, database: Path | None, ref: Ref) -> None:
        self.ref = ref
        self._path = database and f"{database.resolve()}-{ref}.lock"
        self._descriptor: int | None = None

    def acquire(self) -> bool:
        """Returns False if another command has the lock."""
        if not self._path:
            return True
        # Where no file can be made or locked, the database's own error is the one to report.
        with contextlib.suppress(OSError):
            for _ in range(_TRIES):
                if self._try_to_acquire():
                    return True
                time.sleep(_PAUSE_SECONDS)  # `is_held` takes it for a moment.
            return False
        return True

    def release(self) -> None:
        if self._path and self._descriptor is not None:
            with contextlib.suppress(OSError):
                os.unlink(self._path)
            os.close(self._descriptor)
            self._descriptor = None

    def is_held(self) -> bool:
        with contextlib.suppress(OSError), open(self._path or "", "rb") as file:
            return not _lock(file.fileno(), is_shared=True)
        return False

    def _try_to_acquire(self) -> bool:
        assert self._path
        with open(self._path, "ab") as file:
            # Its last holder may have deleted this file since it was opened.
            if _lock(file.fileno(), is_shared=False) and os.fstat(file.fileno()).st_nlink:
                self._descriptor = os.dup(file.fileno())
        return self._descriptor is not None


def remove_locks(database: Path | None, run: int) -> None:
    if not database:
        return
    for path in glob.glob(f"{glob.escape(str(database.resolve()))}-{run}.*.lock"):
        Path(path).unlink(missing_ok=True)


@contextlib.contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Waits for other processes' locks on a folder, and locks it during the block."""
    import fcntl  # Windows has none, and can still read runs.

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _lock(descriptor: int, *, is_shared: bool) -> bool:
    import fcntl  # Windows has none, and can still read runs.

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
