"""Knows exactly which source the worker is running."""

import hashlib
import importlib.util
import linecache
from importlib.machinery import SourceFileLoader
from types import CodeType

from graphdebug.engines.support.sources import is_users


class Sources:
    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        """The SHA-256 of each file of the user's that has been imported."""

    def version(self) -> str:
        """Depends on content alone, so a project that was moved keeps its version."""
        return hashlib.sha256(" ".join(sorted(self.files.values())).encode()).hexdigest()[:12]


def track_sources() -> Sources:
    """From now on, compile the user's files from their text, and keep that text.

    Cached bytecode is checked by the second and the size, so it can miss a quick edit. The text
    is kept so that a traceback shows the line that ran, though the file has changed since.
    """
    sources = Sources()
    get_cached_code = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        path = loader.get_filename(fullname)
        if not is_users(path):
            return get_cached_code(loader, fullname)
        data = loader.get_data(path)
        sources.files[path] = hashlib.sha256(data).hexdigest()
        code = compile(data, path, "exec", dont_inherit=True)
        lines = [f"{line}\n" for line in importlib.util.decode_source(data).split("\n")]
        linecache.cache[path] = (len(data), None, lines, path)
        return code

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    return sources
