"""The file beside a database that keeps the credentials which have no variable."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from graphdebug.store.database import StoreError
from graphdebug.store.drafts import drafting
from graphdebug.store.locks import locked_folder

_Contents = dict[str, dict[str, str]]


class Vault:
    """Only its owner can read it. Copying the database alone copies no credential."""

    def __init__(self, database: Path | None) -> None:
        self._path = database and Path(f"{database}-secrets")

    def read(self, run: int, session: str) -> dict[str, str]:
        """Returns a run's credentials by name. The session tells databases of one name apart."""
        return self._load().get(f"{run}:{session}", {})

    def add(self, run: int, session: str, credentials: dict[str, str]) -> None:
        with self._editing() as contents:
            contents.setdefault(f"{run}:{session}", {}).update(credentials)

    def remove(self, run: int) -> None:
        if self._path and self._path.exists():
            with self._editing() as contents:
                for key in [key for key in contents if key.startswith(f"{run}:")]:
                    del contents[key]

    def _load(self) -> _Contents:
        if not (self._path and os.access(self._path, os.R_OK)):
            return {}
        try:
            return {key: dict(each) for key, each in json.loads(self._path.read_bytes()).items()}
        except (OSError, ValueError, TypeError, AttributeError):
            raise StoreError(f"{self._path} is damaged. Restore it, or delete it") from None

    @contextlib.contextmanager
    def _editing(self) -> Iterator[_Contents]:
        if self._path is None:
            yield {}
            return
        try:
            with locked_folder(self._path.parent):
                contents = self._load()
                yield contents
                with drafting(self._path) as draft:
                    draft.touch(0o600, exist_ok=False)
                    draft.write_text(json.dumps(contents))
        except OSError as error:
            cause = f"can't write to {self._path}: {error.strerror}"
            raise StoreError(f"{cause}. Name another database with --db") from None
