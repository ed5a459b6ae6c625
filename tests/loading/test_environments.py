"""graphdebug in one environment, and the graph in another that has nothing of ours."""

import subprocess
import venv

import pytest

from tests.langgraph_engine.cases import EXPECTED, Trace, case_file, check_every_way

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def only_langgraph(tmp_path_factory):
    folder = tmp_path_factory.mktemp("only-langgraph")
    venv.create(folder, with_pip=True, symlinks=True)
    python = folder / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "langgraph>=1.3,<2"], check=True)
    for ours in ("graphdebug", "aiosqlite", "textual"):
        assert subprocess.run([python, "-c", f"import {ours}"], cwd=folder).returncode == 1
    return python


@pytest.mark.wide
async def test_it_steps_and_replays(only_langgraph, open_controller, tmp_path, monkeypatch):
    controller = await open_controller(case_file("subgraph"), python=str(only_langgraph))
    await check_every_way(controller, EXPECTED["subgraph"], Trace(tmp_path, monkeypatch))


@pytest.mark.wide
def test_a_run_names_and_remembers_its_interpreter(only_langgraph, project):
    words = ["--python", only_langgraph, "--input", '{"amount": 40}', "--answer", "approve"]
    assert f"in {only_langgraph}" in project.run("run", case_file("route"), *words, status=0).out
    replay = project.run("replay", "1", "--decision", 1, "--answer", "reject", "--json", status=0)
    assert replay.json["path"] == ["prepare", "gate", "decline"]
    assert f"running in {only_langgraph}" in replay.err


@pytest.mark.wide
def test_our_packages_do_not_show_through(only_langgraph, project):
    project.write("flow.py", "import textual")
    result = project.run("run", "flow.py", "--python", only_langgraph, status=2)
    assert f"needs textual, which {only_langgraph} does not have" in result.err


def test_a_missing_framework_in_the_projects_own_environment(project):
    venv.create(project.folder / ".venv", symlinks=True)
    project.write("flow.py", "from langgraph.graph import StateGraph")
    last = project.run("run", "flow.py", status=2).err.splitlines()[-1]
    assert f"{project.folder}/.venv/bin/python does not have" in last
    assert "pip install langgraph" in last


def test_a_project_in_a_subfolder_gets_the_repositorys_environment(project):
    venv.create(project.folder / ".venv", symlinks=True)
    project.write("apps/mail/flow.py", "from langgraph.graph import StateGraph")
    project.write("apps/mail/langgraph.json", '{"graphs": {"mail": "./flow.py:graph"}}')
    last = project.run("run", "apps/mail", status=2).err.splitlines()[-1]
    assert f"{project.folder}/.venv/bin/python does not have" in last
