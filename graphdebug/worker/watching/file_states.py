"""Works out what a file held at this point of a dry branch, from the branch's writes to it."""

import enum
import hashlib
import os
import stat
from typing import Any

from graphdebug.core.boundary import content_bytes, content_json
from graphdebug.core.limits import MAX_IO_BYTES
from graphdebug.core.values import Json

real_open, real_stat = open, os.stat


class FileState(enum.Enum):
    """What there is at a path, unless it is a file whose bytes are known."""

    MISSING = enum.auto()
    FOLDER = enum.auto()
    AS_NOW = enum.auto()
    """Whatever is on the disk now."""


def content_of(file: Any) -> Json:
    """Returns a whole file as `content_json` does, without holding a large one in memory."""
    if (size := file.seek(0, os.SEEK_END)) <= MAX_IO_BYTES:
        file.seek(0)
        return content_json(file.read())
    file.seek(0)
    return {"bytes": size, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def content_now(path: str) -> Json:
    """Returns a file as `content_json` does, None if it is missing, or {} if it can't be kept."""
    try:
        status = real_stat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_IO_BYTES:
            with real_open(path, "rb") as file:
                return content_json(file.read())
    except FileNotFoundError:
        return None
    except OSError:
        pass
    return {}


def state_after(path: str, history: Json) -> bytes | FileState:
    """Returns what a path holds after the changes in `history`, the reply to FileAsked."""
    before = history["before"] if "before" in history else content_now(path)
    state = FileState.MISSING if before is None else _known(before)
    for change in history["changes"]:
        match change["action"]:
            case "write":
                state = _known(change["text"])
            case "append":
                old = b"" if state is FileState.MISSING else state
                new = _known(change["text"])
                if isinstance(old, bytes) and isinstance(new, bytes):
                    state = old + new
                else:
                    state = FileState.AS_NOW
            case "removed" | "folder removed":
                state = FileState.MISSING
            case "folder made":
                state = FileState.FOLDER
            case "database made":
                state = FileState.AS_NOW
    return state


def _known(content: Json) -> bytes | FileState:
    data = content_bytes(content)
    return FileState.AS_NOW if data is None else data
