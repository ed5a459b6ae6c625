"""Writes the fixtures of a new format, once: python -m tests.released.make

Copy the last format's graphs into the new format's folder first.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

from graphdebug.store.schema import FORMAT
from tests.support.commands import Project
from tests.support.mock_openai import MODEL, MockOpenAI

FOLDER = Path(__file__).with_name(f"format_{FORMAT}")


def make(project: Project) -> None:
    project.run("run", "notice.py", "--model", MODEL, "--answer", "send", status=0)
    project.run("replay", "1.1", "--decision", 1, "--answer", "drop", status=0)
    project.run("export", 1, "--output", "test_notice.py", status=0)
    project.run("replay", "1.1", "--decision", 1, "--set", "verdict=unsure", status=3)
    project.run("name", "1.3", "edited", status=0)
    project.run("run", "order.py", "--input", "One lamp", status=3)
    project.run("run", "release.py", "--input", "Version 2", status=3)
    branches = [each["branch"] for run in project.report("runs") for each in run["branches"]]
    reports = {branch: project.report("show", branch, "--events") for branch in branches}
    (FOLDER / "reports.json").write_text(json.dumps(reports, indent=1) + "\n")
    for file in (project.database, *project.folder.glob("test_notice.*")):
        shutil.copy(file, FOLDER)


def make_calls(project: Project) -> None:
    """A shared run with a recorded tool, a stub, an edited reply and a held call, and its tests."""
    approve = ("replay", "1.1", "--decision", 1, "--answer", "true")
    dearer = '{"tool_calls": [{"name": "refund", "args": {"order": "1042", "amount": 99}}]}'
    project.run("run", "refunds.py", "--answer", "true", status=0)
    project.run(*approve, "--fail", "refund=the bank is down", status=1)
    edit = ("--call", 3, "--reply", dearer, "--answer", "true", "--dry-run")
    project.run("replay", "1.1", *edit, status=3)
    project.run("export", "1.1", "1.2", "--dry-run", "--output", "test_refunds.py", status=0)
    project.run("share", 1, "--output", FOLDER / "calls.db", status=0)
    for file in project.folder.glob("test_refunds.*"):
        shutil.copy(file, FOLDER)


if __name__ == "__main__":
    if (FOLDER / "runs.db").exists():
        raise SystemExit(f"{FOLDER.name} has its fixtures, and they must not change")
    with tempfile.TemporaryDirectory() as name, MockOpenAI() as model:
        os.environ.update(model.environment)
        make(Project(shutil.copytree(FOLDER, Path(name, "project"))))
    os.environ.pop("OPENAI_MODEL")
    with tempfile.TemporaryDirectory() as name:
        make_calls(Project(shutil.copytree(FOLDER, Path(name, "project"))))
