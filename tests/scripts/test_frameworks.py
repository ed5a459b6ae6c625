"""A script on each of five frameworks, for none of which graphdebug has any code."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.scripts.conftest import answers, plainly
from tests.scripts.desk import Desk
from tests.support.commands import CASES

UV = [sys.executable, "-m", "uv"]
PACKAGES = {
    "adk.py": ["google-adk"],
    "crew.py": ["crewai"],
    "strands_desk.py": ["strands-agents[openai]"],
    "agent_framework_desk.py": ["agent-framework-core", "agent-framework-openai"],
}
BOTH_REFUNDS = "A1 4000\nB2 4000\n"


@pytest.fixture
def desk(monkeypatch, tmp_path_factory):
    quiet = {"CREWAI_DISABLE_TELEMETRY": "true", "CREWAI_DISABLE_VERSION_CHECK": "true"}
    data = {"XDG_DATA_HOME": str(tmp_path_factory.mktemp("data"))}
    with Desk() as mock:
        for name, value in (mock.environment | quiet | data).items():
            monkeypatch.setenv(name, value)
        yield mock


def python_for(file, folder):
    """Gives the project an environment of its own, where the framework needs one."""
    if file not in PACKAGES:
        return sys.executable
    python = folder / ".venv" / "bin" / "python"
    subprocess.run([*UV, "venv", "-q", "--python", sys.executable, folder / ".venv"], check=True)
    install = [*UV, "pip", "install", "-q", "--compile-bytecode", "--python", python]
    subprocess.run([*install, *PACKAGES[file]], check=True)
    return python


@pytest.mark.long
@pytest.mark.sampled("openai")
@pytest.mark.parametrize("file", ["openai_sdk.py", *PACKAGES])
def test_it_runs_as_without_us_and_replays_checks_and_exports(project, desk, file, monkeypatch):
    shutil.copy(CASES / "scripts" / file, project.folder)
    python, ledger = python_for(file, project.folder), project.folder / "ledger.txt"
    rejected = plainly(project.folder, file, "y", "n", python=python)
    rejected_bodies = desk.restart()
    ledger.unlink()
    approved = plainly(project.folder, file, "y", "y", python=python)
    approved_bodies = desk.restart()
    ledger.unlink()

    paused = project.report("run", file, "--script", *answers("y"), status=3)
    assert paused["interrupts"][0]["form"]["schema"]["enum"] == ["y", "n"]
    done = project.report("resume", 1, *answers("y"), status=0)
    assert done["state"]["printed"] == approved
    assert desk.restart() == approved_bodies
    assert ledger.read_text() == BOTH_REFUNDS

    replayed = project.report("replay", 1, "--decision", 2, *answers("n"), status=0)
    assert replayed["state"]["printed"] == rejected
    assert desk.restart() == rejected_bodies[-1:]

    assert "2 the same" in project.run("check", status=0).out
    project.run("export", 1, "-o", "test_desk.py", status=0)
    # As on another machine, where the framework has kept nothing.
    elsewhere = os.environ | {"XDG_DATA_HOME": str(project.folder.parent / f"other-{file}")}
    command = [sys.executable, "-m", "pytest", "-q", "test_desk.py"]
    tested = subprocess.run(
        command, cwd=project.folder, env=elsewhere, capture_output=True, text=True
    )
    assert "2 passed" in tested.stdout, tested.stdout
    assert desk.restart() == []
    assert ledger.read_text() == BOTH_REFUNDS
