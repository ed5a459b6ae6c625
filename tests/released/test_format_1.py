"""The first release's runs still open, resume and replay, and its exported tests still pass.

Like the rest of the public interface, they are used only through the command and through pytest.
"""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.released.scenarios import (
    CONFIG_KEY,
    CONFIG_TOKEN,
    FORMAT_1,
    FORMAT_1_SCENARIOS,
    OTHER_MODEL,
    SHOP_TOKEN,
    play_the_model,
)
from tests.support.mock_openai import MODEL

REPORTS = {
    report.pop("name"): report
    for report in map(json.loads, (FORMAT_1 / "reports.jsonl").read_text().splitlines())
}
OUTCOME = ("status", "path", "next", "input", "state", "output", "decisions", "tokens", "error")
CREDENTIALS = {
    "config_token": CONFIG_TOKEN,
    "config_key": CONFIG_KEY,
    "masked_token": SHOP_TOKEN,
    "written_key": "sk-made-up-3c7a9e1f5b2d8046",
}
MARK = re.compile(r"<secret \w+>")


def cases(names, *, quick):
    """Marks all but the `quick` names as long. A framework takes seconds to import."""
    return [pytest.param(n, marks=() if n in quick else pytest.mark.long) for n in names]


@pytest.fixture
def released(project, monkeypatch):
    """A copy of the project and its database, in a new folder."""
    shutil.copytree(FORMAT_1, project.folder, dirs_exist_ok=True)
    project.database.parent.mkdir()
    (project.folder / "runs.db").rename(project.database)
    monkeypatch.setenv("SHOP_TOKEN", SHOP_TOKEN)
    return project


@pytest.fixture
def model(mock_model, monkeypatch):
    """A mock on a new port. The shell names no model, so a run must remember its own."""
    play_the_model(mock_model)
    monkeypatch.delenv("OPENAI_MODEL")
    return mock_model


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
        assert isinstance(new, str) and new not in CREDENTIALS.values(), where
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


def assert_ends_like(report, name):
    """Checks that a new branch ended as the first release's branch `name` did."""
    expected = {key: REPORTS[name][key] for key in OUTCOME}
    if name == "trpc":
        # Each call of the Runner has a new invocation id.
        expected["state"] = without(expected["state"], "metadata")
    assert_holds(report, expected)


def finish(project, *command):
    """Runs a command offline, and resumes it if it stops at a static pause."""
    report = project.report(*command, "--offline")
    if report.get("status") == "stopped":
        report = project.report("resume", report["branch"], "--offline")
    return report


def test_the_fixtures_have_each_kind_of_stored_event():
    kinds = {event["kind"] for report in REPORTS.values() for event in report["events"]}
    assert kinds == {
        *("input", "node", "model", "tool", "effect", "print", "custom"),
        *("notice", "interrupt", "decision", "edit", "warning", "error"),
    }


def test_every_branch_is_listed_with_its_name_and_status(released):
    listed = [each for run in released.report("runs") for each in run["branches"]]
    assert {each["name"]: (each["branch"], each["status"]) for each in listed} == {
        name: (report["branch"], report["status"]) for name, report in REPORTS.items()
    }


READ_QUICKLY = (
    *("agent-two-turns", "ledger-edited", "ledger-failed"),
    *("claims-paused", "chat", "masked_token", "trpc"),
)


@pytest.mark.parametrize("name", cases(REPORTS, quick=READ_QUICKLY))
def test_a_branch_reads_as_it_did(released, name):
    assert_holds(released.report("show", name, "--events"), facts_of(REPORTS[name]))


@pytest.mark.parametrize("name", cases(FORMAT_1_SCENARIOS, quick=("agent", "ledger")))
def test_a_paused_run_resumes_with_its_recordings(released, model, name):
    scenario = FORMAT_1_SCENARIOS[name]
    report = finish(released, "resume", f"{name}-paused", *scenario.answering)
    assert_ends_like(report, name)
    assert_holds(report["model_calls"], {"live": 0, "recorded": scenario.calls[1]})
    assert model.requests == []


@pytest.mark.parametrize("name", cases(FORMAT_1_SCENARIOS, quick=("agent_model",)))
def test_a_replay_from_the_input_uses_the_recordings(released, model, name):
    report = finish(released, "replay", name, "--step", 0, *FORMAT_1_SCENARIOS[name].answering)
    assert_ends_like(report, name)
    assert_holds(
        report["model_calls"], {"live": 0, "recorded": sum(FORMAT_1_SCENARIOS[name].calls)}
    )
    assert model.requests == []


@pytest.mark.parametrize("name", cases(FORMAT_1_SCENARIOS, quick=()))
def test_a_decision_is_replayed(released, model, name):
    report = finish(released, "replay", name, "--decision", 1, *FORMAT_1_SCENARIOS[name].answering)
    assert_ends_like(report, name)
    assert model.requests == []


@pytest.mark.long
def test_a_replay_keeps_the_stored_answers(released):
    assert_ends_like(finish(released, "replay", "ledger", "--step", 0, "--keep-answers"), "ledger")


MODELS = {"agent_model": OTHER_MODEL, "chat_model": OTHER_MODEL, "own_model": MODEL}


@pytest.mark.parametrize("name", cases(MODELS, quick=()))
def test_a_live_call_goes_to_the_same_model_on_a_new_server(released, model, monkeypatch, name):
    monkeypatch.setenv("OPENAI_MODEL", "a-model-that-the-option-overrides")
    report = released.report(
        "resume", f"{name}-paused", *FORMAT_1_SCENARIOS[name].answering, "--live"
    )
    assert report["output"] == "Done: refunded 5"
    assert [request["model"] for request in model.requests] == [MODELS[name]]


def test_a_failed_step_has_its_error_and_is_retried(released):
    failed = released.report("show", "ledger-failed")
    assert "the ledger is locked" in failed["error"] and "ledger.py" in failed["traceback"]
    assert_ends_like(released.report("resume", "ledger-failed", status=0), "ledger")


@pytest.mark.long
def test_a_node_that_asks_twice_keeps_its_first_answer(released):
    answers = ("--answer", "Kim", "--answer", 7)
    assert_ends_like(released.report("resume", "ledger-half-answered", *answers), "ledger")


@pytest.mark.long
def test_a_static_pause_is_passed(released):
    assert_ends_like(released.report("resume", "claims-static-pause", status=0), "claims")


@pytest.mark.long
@pytest.mark.parametrize("name", ["agent", "chat"])
def test_a_finished_chat_takes_another_turn(released, model, name):
    report = released.report(
        "resume", name, "--input", "Again", *FORMAT_1_SCENARIOS[name].answering
    )
    earlier = REPORTS[name]["state"]["messages"]
    assert_holds(report["state"]["messages"][: len(earlier)], earlier)
    assert (report["output"], len(model.requests), model.refused) == ("Done: refunded 5", 2, [])


@pytest.mark.parametrize("name", cases(CREDENTIALS, quick=()))
def test_the_graph_gets_its_credential_back(released, name):
    token, answering = CREDENTIALS[name], FORMAT_1_SCENARIOS[name].answering
    result = released.run("resume", f"{name}-paused", *answering, "--json", status=0)
    assert result.json["state"]["endings"] == [token[-4:]]
    assert token not in result.out + result.err


@pytest.mark.long
def test_an_edit_shows_in_a_comparison(released):
    report = released.report("diff", "ledger", "ledger-edited")
    assert_holds(report["state"], [{"path": "limit", "left": 10, "right": 99}])
    assert_holds(report["right"]["edits"], [{"path": "limit", "value": 99}])


@pytest.mark.long
def test_stored_breakpoints_are_listed_and_stop_the_run(released, terminal):
    terminal.start("bank", size=(140, 45))
    terminal.see("bank_agent")
    terminal.do("B", "transferMoney", "balance < 600", "messages[0]")
    terminal.do("Escape", "continue")
    terminal.do("c", "breakpoint", "transferMoney")
    report = released.report("show", "last")
    assert (report["status"], report["decisions"]) == ("stopped", [])


def run_pytest(project, file):
    """Runs a test file, and checks that each of its tests passed."""
    command = [sys.executable, "-m", "pytest", "-q", file]
    result = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    count = (project.folder / file).read_text().count("\ndef test_")
    assert result.returncode == 0 and f"{count} passed" in result.stdout, result.stdout


@pytest.mark.long
@pytest.mark.parametrize("name", [*FORMAT_1_SCENARIOS, "ticket"])
def test_an_exported_test_passes_with_no_database_server_or_key(released, name):
    shutil.rmtree(released.database.parent)
    run_pytest(released, f"test_{name}.py")


@pytest.mark.long
@pytest.mark.parametrize("name", ["agent", "chat", "responses"])
def test_a_stored_run_can_be_exported_again(released, model, name):
    released.run("export", name, "--output", "test_again.py", "--yes", status=0)
    run_pytest(released, "test_again.py")
    assert model.requests == []


@pytest.mark.long
def test_a_dry_replay_holds_what_the_first_release_did_not_record(released):
    replay = ("replay", REPORTS["ledger"]["branch"], "--decision", 1, "--answer", "true")
    held = released.report(*replay, "--dry-run", status=3)["held"]
    assert held == {"node": "legal", "tool": None, "effect": "file draft.txt"}
    assert not (released.folder / "draft.txt").exists()

    assert "it had this effect last time: file draft.txt" in released.run(*replay, status=3).err
