"""Finds the database file."""

import os
from pathlib import Path

DEFAULT_PATH = Path(".graphdebug", "runs.db")


def database_path(given: str | None = None) -> Path:
    """Returns the file named by `--db` or GRAPHDEBUG_DB, else the nearest default one."""
    if named := given or os.environ.get("GRAPHDEBUG_DB"):
        return Path(os.path.expanduser(named))
    return default_database_path()


def state_folder() -> Path:
    """Returns the folder for what graphdebug remembers about a user, across projects."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(state, "graphdebug")


def default_database_path() -> Path:
    """Returns the nearest `.graphdebug/runs.db` in or above this folder, else a new one here."""
    here = Path.cwd()
    existing = (folder / DEFAULT_PATH for folder in (here, *here.parents))
    return next((path for path in existing if os.path.isfile(path)), here / DEFAULT_PATH)


def project_of(database: Path | None) -> str:
    """Returns the folder whose default database this is, or ""."""
    if database and database.parent.name == DEFAULT_PATH.parent.name:
        return os.path.realpath(database.parents[1])
    return ""
