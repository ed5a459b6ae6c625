"""Compares what today's release gives with what an earlier one stored."""

import json
import re
import shutil
import subprocess
import sys

import pytest

OUTCOME = ("status", "path", "next", "input", "state", "output", "decisions", "tokens", "error")
MARK = re.compile(r"<secret \w+>")


def reports_in(folder):
    lines = (folder / "reports.jsonl").read_text().splitlines()
    return {report.pop("name"): report for report in map(json.loads, lines)}


def copy_project(folder, project):
    shutil.copytree(folder, project.folder, dirs_exist_ok=True)
    project.database.parent.mkdir()
    (project.folder / "runs.db").rename(project.database)
    return project


def cases(names, *, quick=()):
    """Marks all but the `quick` names as long. A framework takes seconds to import."""
    return [pytest.param(n, marks=() if n in quick else pytest.mark.long) for n in names]


def assert_holds(new, old, where="report"):
    """Checks that `new` has all that `old` has. It may have more keys, at any depth."""
    if isinstance(old, dict):
        assert isinstance(new, dict) and new.keys() >= old.keys(), where
        for key, value in old.items():
            assert_holds(new[key], value, f"{where}.{key}")
    elif isinstance(old, list):
        assert isinstance(new, list) and len(new) == len(old), where
        for index, value in enumerate(old):
            assert_holds(new[index], value, f"{where}[{index}]")
    elif isinstance(old, str) and MARK.fullmatch(old):
        # A credential may be masked in another way, but must stay masked.
        assert isinstance(new, str) and new.startswith("<secret "), where
    else:
        assert new == old, where


def without(values, *keys):
    return {key: value for key, value in values.items() if key not in keys}


def facts_of(report):
    """Removes wording, paths, and the forms that are worked out when a run is read."""
    worded = ("notice", "warning", "error")
    return without(report, "error", "traceback") | {
        "warnings": [without(each, "message", "file") for each in report["warnings"]],
        "interrupts": [
            each if each["form"]["source"] == "declared" else without(each, "form")
            for each in report["interrupts"]
        ],
        "events": [
            without(each, "file", "text") if each["kind"] in worded else without(each, "file")
            for each in report["events"]
        ],
    }


def assert_ends_like(report, old):
    """Checks that a new branch ended as a stored one did."""
    expected = {key: old[key] for key in OUTCOME}
    # In tRPC-Agent, each call of the Runner has a new invocation id.
    assert_holds(report, expected | {"state": without(old["state"], "metadata")})


def run_pytest(project, file, status=0):
    """Runs a test file, and returns its output. With status 0, each of its tests must pass."""
    command = [sys.executable, "-m", "pytest", "-q", file]
    result = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    count = (project.folder / file).read_text().count("\ndef test_")
    assert result.returncode == status, result.stdout
    assert status or f"{count} passed" in result.stdout, result.stdout
    return result.stdout
