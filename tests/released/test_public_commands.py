"""Uses each command, option, exit status and JSON key, as the first release documented it."""

import json
import shutil
import signal
import subprocess
import sys

import pytest

from tests.released.scenarios import FORMAT_1
from tests.support.mock_openai import MODEL

REPORT = (
    "branch step status path next input state output interrupts decisions model_calls tokens"
    " code_versions warnings error traceback"
)
REFUND = """
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from graphdebug import END, START, StateGraph, interrupt


class Refund(BaseModel):
    amount: int = 0
    verdict: str = ""
    seen: list = []


def review(state):
    Path("draft.txt").write_text("Draft")
    return {"verdict": interrupt({"amount": state.amount}, response_schema=Literal["pay", "drop"])}


def pay(state, context):
    if state.amount < 0:
        raise ValueError("a negative amount")
    return {"seen": [context.user, context.config.get("configurable", {}).get("plan")]}


graph = StateGraph(Refund).add_node("review", review).add_node("pay", pay)
graph.add_node("audit", lambda state: None).add_edge(START, "review")
routes = {"pay": "pay", "drop": END, "escalate": "audit"}
graph.add_conditional_edges("review", lambda state: state.verdict, routes)
"""
LOADING = "--python --model --config --context"
RUNNING = f"{LOADING} --live --offline --max-steps"
OPTIONS = {
    "open": f"--db {RUNNING}",
    "run": f"--input --answer --db --json {RUNNING}",
    "resume": f"--answer --interrupt --input --step --db --json {RUNNING}",
    "replay": f"--decision --step --answer --set --keep-answers --db --json {RUNNING}",
    "runs": "--db --json",
    "show": "--step --events --db --json",
    "map": f"--mermaid --db --json {LOADING}",
    "diff": "--db --json",
    "name": "--db --json",
    "rm": "-y --yes --db --json",
    "explore": f"--input --try --max-loops --max-depth --max-branches --db --json {RUNNING}",
    "export": "-o --output --force -y --yes --db --json",
    "import": "--from --thread --limit --page --db --json --python --config --context",
}


@pytest.fixture
def refund(project):
    project.write("refund.py", REFUND)
    return project


def assert_keys(document, keys):
    assert document.keys() >= set(keys.split())


def pick(document, keys):
    return [document[key] for key in keys.split()]


@pytest.mark.long
def test_a_run_is_resumed_replayed_compared_named_and_deleted(refund):
    refund.write("input.json", '{"amount": 40}')
    loading = ("--python", sys.executable, "--config", '{"plan": "pro"}')
    loading += ("--context", '{"user": "kim"}')
    paused = refund.report("run", "refund.py:graph", "--input", "@input.json", *loading, status=3)
    assert_keys(paused, f"{REPORT} unused_answers")
    assert pick(paused, "branch status next input") == ["1.1", "paused", ["review"], {"amount": 40}]
    [asked], [warning] = paused["interrupts"], paused["warnings"]
    assert pick(asked, "node payload") == ["review", {"amount": 40}]
    assert (asked["form"]["source"], asked["form"]["schema"]["enum"]) == (
        "declared",
        ["pay", "drop"],
    )
    assert_keys(warning, "node file line message")

    tip = ("--interrupt", asked["id"], "--step", paused["step"])
    done = refund.report("resume", "last", *tip, "--answer", "pay", "--answer", "spare", status=0)
    assert_keys(done, REPORT)
    assert pick(done, "status path unused_answers") == ["done", ["review", "pay"], ["spare"]]
    assert pick(done["decisions"][0], "number node answer") == [1, "review", "pay"]
    assert done["state"]["seen"] == ["kim", "pro"]

    edit = ("--set", "amount=-1", "--answer", "pay", "--yes")
    failed = refund.report("replay", "1.1", "--decision", 1, *edit, status=1)
    assert_keys(failed, f"{REPORT} unused_answers may_run_again")
    assert failed["status"] == "failed" and "a negative amount" in failed["error"]
    assert "refund.py" in failed["traceback"]
    effects = {each["node"]: each["effects"] for each in failed["may_run_again"]}
    assert "draft.txt" in str(effects["review"])

    compared = refund.report("diff", "1.1", "1.2")
    assert compared["shared_step"] == paused["step"]
    assert pick(compared["state"][0], "path left right") == ["amount", 40, -1]
    for side in ("left", "right"):
        assert_keys(compared[side], "branch status decision edits path output tokens")

    assert pick(refund.report("name", "1.2", "broken"), "branch name") == ["1.2", "broken"]
    [listed] = refund.report("runs", "refund", "broken")
    assert pick(listed, "run target") == [1, "refund.py:graph"]
    assert pick(listed["branches"][-1], "branch status name") == ["1.2", "failed", "broken"]

    shown = refund.report("show", "broken", "--step", 0, "--events", status=0)
    assert_keys(shown, REPORT)
    assert pick(shown["events"][0], "step kind node") == [0, "input", ""]

    assert pick(refund.report("rm", 1, "--yes"), "run deleted") == [1, True]
    assert refund.report("show", 1, status=2)["error"]


def test_a_map_has_its_keys(refund):
    drawn = refund.report("map", "refund.py", status=0)
    assert_keys(drawn, "name engine limits nodes edges mermaid")
    assert [each["node"] for each in drawn["nodes"]] == ["review", "pay", "audit"]
    assert ["review", "pay"] in [pick(each, "from to") for each in drawn["edges"]]


def test_explore_has_its_limits_and_keys(refund):
    limits = ("--max-loops", 1, "--max-depth", 5, "--max-branches", 5, "--max-steps", 50)
    tries = ("--input", "{}", "--try", "review=drop", "--yes")
    found = refund.report("explore", "refund.py", *tries, *limits, status=0)
    assert sorted(each["state"]["verdict"] for each in found["branches"]) == ["drop", "pay"]
    assert pick(found, "nodes_not_reached complete reasons") == [["audit"], True, []]
    assert ["review", "audit"] in found["edges_not_taken"]
    assert_keys(found["model_calls"], "live recorded")


@pytest.mark.long
@pytest.mark.parametrize("command", OPTIONS)
def test_a_command_lists_its_options(project, command):
    words = project.run(command, "--help", status=0).out.replace(",", " ").split()
    assert set(OPTIONS[command].split()) <= set(words)


@pytest.mark.long
def test_the_version_a_completion_script_and_mermaid_are_printed(refund):
    assert any(map(str.isdigit, refund.run("--version", status=0).out))
    assert "replay" in refund.run("completion", "bash", status=0).out
    assert "flowchart" in refund.run("map", "refund.py", "--mermaid", status=0).out


@pytest.mark.long
@pytest.mark.parametrize("sample", ["approval", "bank", "external_tool"])
def test_a_sample_runs_to_its_question(project, sample):
    assert project.report("run", sample, status=3)["interrupts"]


@pytest.mark.long
def test_the_database_is_named_by_an_option_or_a_variable(refund, monkeypatch):
    refund.run("run", "refund.py", "--input", "{}", "--db", "other.db", status=3)
    monkeypatch.setenv("GRAPHDEBUG_DB", "other.db")
    assert refund.report("show", "last")["status"] == "paused"
    assert not refund.database.exists()


@pytest.mark.long
def test_the_step_limit_a_stale_step_and_the_next_turn(refund):
    start = ("run", "refund.py", "--input", "{}", "--answer", "pay")
    assert refund.report(*start, "--max-steps", 1, status=1)["status"] == "stopped"
    assert refund.report("resume", 1, "--step", 0, status=2)["error"]
    refund.run("resume", 1, "--answer", "pay", status=0)
    report = refund.report("resume", 1, "--input", '{"amount": 2}', status=3)
    assert report["input"] == {"amount": 2}


@pytest.mark.long
def test_model_calls_are_live_or_recorded(project, mock_model, monkeypatch):
    monkeypatch.delenv("OPENAI_MODEL")
    first = project.report("run", "approval", "--model", MODEL, "--answer", "approved", status=0)
    calls = len(mock_model.requests)
    assert calls and pick(first["model_calls"], "live recorded") == [calls, 0]
    again = ("replay", "1.1", "--step", 0, "--keep-answers")
    recorded = project.report(*again, "--offline", status=0)
    assert pick(recorded["model_calls"], "live recorded") == [0, calls]
    assert pick(recorded, "output tokens") == [first["output"], 18 * calls]
    live = project.report("replay", "1.1", "--step", 0, "--answer", "approved", "--live", status=0)
    assert pick(live["model_calls"], "live recorded") == [calls, 0]


@pytest.mark.long
def test_export_replaces_a_file_only_when_forced(refund):
    refund.run("run", "refund.py", "--input", "{}", "--answer", "pay", status=0)
    file = refund.write("test_refund.py", "")
    refund.run("export", 1, "--output", file.name, "--yes", status=2)
    exported = refund.report("export", 1, "-o", file.name, "-y", "--force", status=0)
    recordings = "test_refund.recordings.json"
    assert pick(exported, "file recordings skipped") == [file.name, recordings, []]
    [test] = exported["tests"]
    assert test["branch"] == "1.1" and f"def {test['test']}(" in file.read_text()


@pytest.mark.long
def test_a_variable_makes_a_test_record_its_calls(project, mock_model, monkeypatch):
    for file in (FORMAT_1 / "shop.py", FORMAT_1 / "test_ticket.py"):
        shutil.copy(file, project.folder)
    mock_model.script("Noted.")
    monkeypatch.setenv("GRAPHDEBUG_RECORD", "1")
    command = [sys.executable, "-m", "pytest", "test_ticket.py"]
    assert "1 passed" in subprocess.check_output(command, cwd=project.folder, text=True)
    assert len(mock_model.requests) == 1
    assert "Noted." in (project.folder / "test_ticket.recordings.json").read_text()


@pytest.mark.long
def test_threads_are_listed_and_imported(project):
    shutil.copy(FORMAT_1 / "service.py", project.folder)
    subprocess.run([sys.executable, "service.py"], cwd=project.folder, check=True)
    source = ("import", "service.py", "--from", "checkpoints.db")
    [thread] = project.report(*source, "--limit", 1, "--page", 1, status=0)
    assert_keys(thread, "thread status updated next payloads problem")
    assert pick(thread, "thread status payloads") == ["waiting", "paused", ["Order it?"]]
    imported = project.report(*source, "--thread", "finished", status=0)
    assert_keys(imported, REPORT)
    assert imported["output"] == "You said yes"


@pytest.mark.long
def test_a_question_in_a_subgraph_has_its_scope_and_state(project):
    shutil.copy(FORMAT_1.parent / "order.py", project.folder)
    report = project.report("run", "order.py", "--input", "One lamp", status=3)
    [asked] = report["interrupts"]
    assert (report["next"][-1], asked["scope"]) == ("shipping/confirm", ["shipping"])
    assert pick(asked["state"]["messages"][0], "type content tool_calls") == [
        "human",
        "One lamp",
        [],
    ]


@pytest.mark.long
def test_ctrl_c_exits_with_130(project):
    waits = 'print("waiting"); __import__("time").sleep(600)'
    project.write("refund.py", REFUND.replace('Path("draft.txt").write_text("Draft")', waits))
    with project.start("run", "refund.py", "--input", "{}", stderr=subprocess.STDOUT) as process:
        try:
            assert any("waiting" in line for line in process.stdout)
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == 130


@pytest.mark.long
def test_the_screen_opens_on_its_start_a_target_and_a_stored_run(refund, terminal):
    new_run = ("refund.py", "--input", json.dumps({"amount": 4321}))
    for words, shown in [((), "external_tool"), (new_run, "4321"), (("open", "last"), "4321")]:
        terminal.start(*words)
        terminal.see(shown)
        terminal.do("q", "exit status 0")
    assert refund.report("show", "last")["input"] == {"amount": 4321}
