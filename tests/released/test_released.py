"""What each released format stored still opens, whole, and can be gone on from."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(params=[1, 2])
def released(request, project):
    folder = Path(__file__).with_name(f"format_{request.param}")
    shutil.copytree(folder, project.folder, dirs_exist_ok=True)
    project.database.parent.mkdir()
    (project.folder / "runs.db").rename(project.database)
    return project


def holds(new, old):
    """A later release may add keys."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_every_branch_reads_as_it_did(released):
    for branch, old in json.loads((released.folder / "reports.json").read_text()).items():
        assert holds(released.report("show", branch, "--events"), old), branch


def test_our_runtime_goes_on_with_the_recorded_reply(released, mock_model):
    report = released.report(
        "resume", "edited", "--answer", "send", "--offline", "--trust", status=0
    )
    assert report["state"] == released.report("show", "1.1")["state"]
    assert (report["model_calls"], mock_model.requests) == ({"live": 0, "recorded": 1}, [])


def test_langgraph_goes_on(released):
    report = released.report("resume", 2, "--answer", "yes", "--trust", status=0)
    assert [each["content"] for each in report["state"]["messages"]] == ["One lamp", "You said yes"]


@pytest.mark.long
def test_the_exported_tests_pass(released):
    command = [sys.executable, "-m", "pytest", "test_notice.py"]
    assert "2 passed" in subprocess.check_output(command, cwd=released.folder, text=True)


@pytest.mark.long
@pytest.mark.parametrize("released", [2], indirect=True)
def test_recorded_tools_stubs_and_held_calls_are_read(released):
    calls = ("--db", "calls.db")
    dry = ("--decision", 1, "--answer", "true", "--dry-run", "--trust", *calls)
    assert "as entry 1" in released.report("replay", "1.1", *dry, status=0)["output"]
    assert "the bank is down" in released.report("replay", "1.2", *dry, status=1)["error"]
    assert released.report("show", "1.3", *calls)["held"]["tool"] == "refund"
    command = [sys.executable, "-m", "pytest", "test_refunds.py"]
    assert "2 passed" in subprocess.check_output(command, cwd=released.folder, text=True)
    assert not (released.folder / "support-ledger.txt").exists()
