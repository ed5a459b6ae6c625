"""Each case gives under graphdebug what it gave on plain LangGraph, however it is driven."""

import json
import subprocess
import venv

import pytest

from tests.langgraph_engine.cases import (
    EXPECTED,
    Trace,
    assert_outcome,
    case_file,
    check_every_way,
    id_for,
)

# `check_every_way` restores each script at each step. These few also cross the command line.
SCRIPTS = [(name, 1) for name in ("functional", "nested", "parallel", "rich_state", "static_break")]
QUICK = ("parallel",)

OLDER = {
    "1.0": ["langgraph==1.0.3", "langgraph-prebuilt==1.0.5", "langgraph-checkpoint==3.0.1"],
    "1.2": ["langgraph==1.2.*"],
}
# 1.0 takes every case that it can run. 1.2 takes those that it adds, and the likeliest to break.
OLDER_CASES = {
    "1.0": sorted(EXPECTED.keys() - {"delta_channel", "schema", "agent_middleware"}),
    "1.2": ["delta_channel", "schema", "functional", "nested", "parallel"],
}


@pytest.fixture
def trace(tmp_path, monkeypatch):
    return Trace(tmp_path, monkeypatch)


@pytest.mark.sampled(
    "agent_middleware", "goto", "rich_state", "send", "static_break", "subgraph", "two_questions"
)
@pytest.mark.parametrize(
    "name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.long) for n in EXPECTED]
)
async def test_straight_stepped_restored_and_replayed(name, open_controller, trace):
    await check_every_way(await open_controller(case_file(name)), EXPECTED[name], trace)


@pytest.mark.sampled("parallel-1")
@pytest.mark.long
@pytest.mark.parametrize(("name", "number"), SCRIPTS)
def test_a_new_process_for_every_answer(name, number, project, trace):
    def past_static_pauses(report):
        while report["status"] == "stopped":
            report = project.report("resume", "last")
        return report

    script = EXPECTED[name]["scripts"][number]
    given = json.dumps(EXPECTED[name]["input"])
    report = past_static_pauses(project.report("run", case_file(name), "--input", given))
    ran = [trace.take()]
    for answer in script["answers"]:
        asked = id_for(answer, {each["id"]: each["payload"] for each in report["interrupts"]})
        words = ["--interrupt", asked, "--answer", json.dumps(answer["answer"])]
        report = past_static_pauses(project.report("resume", "last", *words))
        ran.append(trace.take())
    assert report["status"] == "done"
    assert_outcome(report["state"], script)
    assert ran == script["ran"]


@pytest.fixture(scope="module")
def python_with(tmp_path_factory):
    """Installs a version of LangGraph from the package index, once."""

    def python_with(version):
        folder = tmp_path_factory.getbasetemp() / f"langgraph-{version}"
        python = folder / "bin" / "python"
        if not folder.exists():
            venv.create(folder, with_pip=True, symlinks=True)
            install = [python, "-m", "pip", "install", "--quiet", *OLDER[version]]
            subprocess.run(install, check=True)
        return str(python)

    return python_with


@pytest.mark.wide
@pytest.mark.parametrize(
    ("version", "name"),
    [(version, name) for version in OLDER for name in OLDER_CASES[version]],
)
async def test_older_versions(version, name, python_with, open_controller, trace):
    controller = await open_controller(case_file(name), python=python_with(version))
    await check_every_way(controller, EXPECTED[name], trace)
