"""Stores a launch with relative paths, so that a project can be moved together with its runs."""

import dataclasses
import os
from pathlib import Path

from graphdebug.core.launch import Launch
from graphdebug.core.records import from_json, to_json
from graphdebug.store.checksums import from_blob, to_blob
from graphdebug.store.database import Database
from graphdebug.store.location import project_of


def pack_launch(database: Database, launch: Launch) -> bytes:
    if project := project_of(database.path):
        folder, python = (_within(project, path) for path in (launch.folder, launch.python))
        launch = dataclasses.replace(launch, folder=folder, python=python)
    return to_blob(to_json(launch))


def unpack_launch(database: Database, blob: bytes) -> Launch:
    fields = from_blob(database, blob)
    for name in ("folder", "python"):
        if fields.get(name, "").startswith(os.curdir):
            fields[name] = os.path.abspath(os.path.join(project_of(database.path), fields[name]))
    return from_json(Launch, fields)


def _within(project: str, path: str) -> str:
    if path and Path(path).is_relative_to(project):
        return os.path.join(os.curdir, os.path.relpath(path, project))
    return path
