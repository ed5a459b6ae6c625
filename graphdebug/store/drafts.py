"""Writes a file under a hidden name first, so that a reader or a crash never meets half of it."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

_MARK = "graphdebug-draft"


@contextlib.contextmanager
def drafting(file: Path, *, keep_existing: bool = False) -> Iterator[Path]:
    """Yields the path to write, which then becomes `file`. Raises OSError.

    With `keep_existing`, the draft is dropped if another command has made `file` first.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(file)
    draft = file.with_name(f".{file.name}.{_MARK}.{os.getpid()}")
    try:
        draft.unlink(missing_ok=True)  # In a container, each command may have the same id.
        yield draft
        if keep_existing:
            with contextlib.suppress(FileExistsError):
                os.link(draft, file)
        else:
            draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _remove_abandoned(file: Path) -> None:
    """Removes the drafts that killed commands have left beside `file`, and SQLite's journals."""
    name = rf"\.(?:.+\.{_MARK}|{re.escape(file.name)})\.(\d{{1,9}})(?:-journal)?"
    for path in file.parent.glob(".*"):
        if (found := re.fullmatch(name, path.name)) and _has_ended(int(found[1])):
            with contextlib.suppress(OSError):
                path.unlink()


def _has_ended(process: int) -> bool:
    if os.name != "posix":
        return True  # Windows removes no file that is still open.
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
