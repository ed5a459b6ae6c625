"""Installs the committed project as a stranger would, and does the main job outside it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import uv

from tests.support.graphs import chain
from tests.tui.test_in_a_terminal import do_the_main_job

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv"]

pytestmark = pytest.mark.wide


def run(*command, **options):
    subprocess.run(command, check=True, **options)


@pytest.fixture(params=["wheel", "git"])
def source(request, tmp_path):
    if request.param == "git":
        if not (ROOT / ".git").exists():
            pytest.skip("this is not a git checkout")
        return f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path / "dist", ROOT)
    return next(tmp_path.glob("dist/*.whl"))


def with_pip(source, folder):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "-q", source)


def as_a_uv_tool(source, folder):
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    run(*UV, "tool", "install", "-q", "--python", sys.executable, source, env=os.environ | places)


@pytest.mark.parametrize("install", [with_pip, as_a_uv_tool])
def test_the_main_job(project, terminal, source, install):
    install(source, project.folder / "installed")
    do_the_main_job(terminal, command=[project.folder / "installed/bin/graphdebug"])
    events = project.report("show", "1.2", "--events")["events"]
    assert [event["node"] for event in events if event["kind"] == "model"] == ["draft_action"]


def test_the_commands_that_export_advises_work_and_move_no_pin(project, source, monkeypatch):
    as_a_uv_tool(source, project.folder / "installed")
    python = project.folder / ".venv/bin/python"
    run(*UV, "venv", "-q", "--python", sys.executable, project.folder / ".venv")
    run(*UV, "pip", "install", "-q", "--python", python, "pydantic==2.9.2")
    freeze = [*UV, "pip", "freeze", "--python", python]
    pinned = subprocess.check_output(freeze)
    project.write("flow.py", chain(gate='return {"value": interrupt("Go on?")}'))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("PATH", f"{Path(uv.find_uv_bin()).parent}{os.pathsep}{os.environ['PATH']}")

    def shell(command):
        return subprocess.check_output(command, shell=True, cwd=project.folder, text=True)

    shell("installed/bin/graphdebug run flow.py --input {} --answer yes")
    said = shell("installed/bin/graphdebug export 1 --output test_flow.py")
    here, elsewhere = re.search("Run them with: (.*)\n.*`(.*)`", said).groups()
    assert "1 passed" in shell(here) and "1 passed" in shell(elsewhere)
    assert subprocess.check_output(freeze) == pinned
