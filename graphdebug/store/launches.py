"""Stores a launch with relative paths, so that a project can be moved together with its runs."""

import dataclasses
import os
from pathlib import Path

from graphdebug.core.launch import Launch
from graphdebug.core.records import from_json, to_json
from graphdebug.core.values import to_bytes
from graphdebug.store import upgrades
from graphdebug.store.database import Database
from graphdebug.store.drafts import drafting
from graphdebug.store.encoding import from_blob, to_blob
from graphdebug.store.location import project_of, state_folder
from graphdebug.store.schema import FORMAT


def pack_launch(database: Database, launch: Launch) -> bytes:
    if launch.shared_folder:
        launch = dataclasses.replace(launch, folder=launch.shared_folder)
    elif project := project_of(database.path):
        folder, python = (_within(project, path) for path in (launch.folder, launch.python))
        launch = dataclasses.replace(launch, folder=folder, python=python)
    return to_blob(to_json(launch) | {"format": FORMAT})


def unpack_launch(database: Database, blob: bytes) -> Launch:
    fields = upgrades.launch_fields(from_blob(database, blob))
    if shared := fields.get("shared_folder"):
        folders = (above / shared for above in (Path.cwd(), *Path.cwd().parents))
        fields["folder"] = str(next(filter(os.path.isdir, folders), Path.cwd()))
    for name in ("folder", "python"):
        if fields.get(name, "").startswith(os.curdir):
            fields[name] = os.path.abspath(os.path.join(project_of(database.path), fields[name]))
    return from_json(Launch, fields)


def seal_of(database: Database, launch: Launch) -> str:
    """Signs what a launch would start, with a key that only this user's account has.

    A database names an interpreter and a target, so one from elsewhere could run any program.
    Returns "" if there is no key, and none can be made.
    """
    import hmac  # Only a command that runs a graph needs it.

    project = project_of(database.path)
    paths = [_within(project, path) if project else path for path in (launch.folder, launch.python)]
    signed: list[object] = [launch.target, launch.session, *paths]
    if launch.has_live_context:
        signed += [launch.script and to_json(launch.script), launch.context_from]
    signed += launch.env_files  # A variable such as PYTHONPATH can start any code.
    key = _signing_key()
    return key and hmac.new(key.encode(), to_bytes(signed), "sha256").hexdigest()


def is_sealed(database: Database, launch: Launch) -> bool:
    return bool(launch.seal) and launch.seal == seal_of(database, launch)


def _signing_key() -> str:
    path = state_folder() / "signing-key"
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with drafting(path, keep_existing=True) as draft:
                draft.touch(0o600, exist_ok=False)
                draft.write_text(os.urandom(32).hex())
        return path.read_text()
    except (OSError, ValueError):
        return ""


def _within(project: str, path: str) -> str:
    if path and Path(path).is_relative_to(project):
        return os.path.join(os.curdir, os.path.relpath(path, project))
    return path
