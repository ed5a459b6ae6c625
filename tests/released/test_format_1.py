"""The first release's runs still open, resume and replay, and so do its tests' recordings.

Like the rest of the public interface, they are used only through the command and through pytest.
Where CHANGELOG.md has an upgrade step, the test takes it.
"""

import re
import shutil

import pytest

from tests.released.checks import (
    assert_ends_like,
    assert_holds,
    cases,
    copy_project,
    facts_of,
    reports_in,
    run_pytest,
)
from tests.released.scenarios import (
    CONFIG_KEY,
    CONFIG_TOKEN,
    FORMAT_1,
    OTHER_MODEL,
    SHOP_TOKEN,
    play_the_model,
)
from tests.released.scenarios import FORMAT_1_SCENARIOS as SCENARIOS

REPORTS = reports_in(FORMAT_1)
CREDENTIALS = {
    "config_token": CONFIG_TOKEN,
    "config_key": CONFIG_KEY,
    "masked_token": SHOP_TOKEN,
    "written_key": "sk-made-up-3c7a9e1f5b2d8046",
}
# That release signed no run, recorded no tool, and did not store its choice of sync or async.
OLD_WAY = ("--trust", "--yes")
MODES = {"both_forms": ("--async",)}


@pytest.fixture
def released(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", SHOP_TOKEN)
    return copy_project(FORMAT_1, project)


@pytest.fixture
def model(mock_model, monkeypatch):
    """A mock on a new port. The shell names no model, so a run must remember its own."""
    play_the_model(mock_model)
    monkeypatch.delenv("OPENAI_MODEL")
    return mock_model


def finish(project, *command):
    """Runs a command offline, and resumes it if it stops at a static pause."""
    report = project.report(*command, "--offline", *OLD_WAY)
    if report.get("status") == "stopped":
        report = project.report("resume", report["branch"], "--offline", *OLD_WAY)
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


READ_QUICKLY = ("agent-two-turns", "ledger-edited", "ledger-failed", "chat", "trpc")


@pytest.mark.parametrize("name", cases(REPORTS, quick=READ_QUICKLY))
def test_a_branch_reads_as_it_did(released, name):
    assert_holds(released.report("show", name, "--events"), facts_of(REPORTS[name]))


@pytest.mark.sampled("agent", "chat", "imported", "config_token")
@pytest.mark.parametrize("name", cases(SCENARIOS, quick=("agent_model", "ledger")))
def test_a_decision_is_replayed_with_its_recordings(released, model, name):
    """The stored snapshot of the pause is restored, as it is by `resume`."""
    scenario = SCENARIOS[name]
    replay = ("replay", name, "--decision", 1, *scenario.answering, *MODES.get(name, ()))
    report = finish(released, *replay)
    assert_ends_like(report, REPORTS[name])
    assert_holds(report["model_calls"], {"live": 0, "recorded": scenario.calls[1]})
    assert model.requests == []


@pytest.mark.sampled("agent", "responses")
@pytest.mark.parametrize("name", cases(SCENARIOS))
def test_a_replay_from_the_input_keeps_the_answers(released, model, name):
    again = (*SCENARIOS[name].repeated, *MODES.get(name, ()))
    report = finish(released, "replay", name, "--step", 0, "--keep-answers", *again)
    assert_ends_like(report, REPORTS[name])
    assert_holds(report["model_calls"], {"live": 0, "recorded": sum(SCENARIOS[name].calls)})
    assert model.requests == []


@pytest.mark.long
def test_a_live_call_goes_to_the_same_model_on_a_new_server(released, model):
    resume = ("resume", "agent_model-paused", "--answer", "yes", "--live", *OLD_WAY)
    assert released.report(*resume)["output"] == "Done: refunded 5"
    assert [request["model"] for request in model.requests] == [OTHER_MODEL]


def test_a_failed_step_has_its_error_and_is_retried(released):
    failed = released.report("show", "ledger-failed")
    assert "the ledger is locked" in failed["error"] and "ledger.py" in failed["traceback"]
    assert_ends_like(finish(released, "resume", "ledger-failed"), REPORTS["ledger"])


@pytest.mark.long
def test_a_node_that_asks_twice_keeps_its_first_answer(released):
    answers = ("--answer", "Kim", "--answer", 7)
    assert_ends_like(
        finish(released, "resume", "ledger-half-answered", *answers), REPORTS["ledger"]
    )


@pytest.mark.long
def test_a_finished_chat_takes_another_turn(released, model):
    turn = ("--input", "Again", *SCENARIOS["chat"].answering, *OLD_WAY)
    report, earlier = released.report("resume", "chat", *turn), REPORTS["chat"]["state"]["messages"]
    assert_holds(report["state"]["messages"][: len(earlier)], earlier)
    assert (report["output"], len(model.requests), model.refused) == ("Done: refunded 5", 2, [])


@pytest.mark.sampled("config_key", "masked")
@pytest.mark.parametrize("name", cases(CREDENTIALS))
def test_the_graph_gets_its_credential_back(released, name):
    token, answering = CREDENTIALS[name], SCENARIOS[name].answering
    result = released.run("resume", f"{name}-paused", *answering, "--trust", "--json", status=0)
    assert result.json["state"]["endings"] == [token[-4:]]
    assert token not in result.out + result.err


def test_a_call_is_printed_with_its_recording(released):
    assert released.report("calls", "agent", 1)["reply"]["tool_calls"][0]["name"] == "refund"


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


TEST_STEPS = {
    "own_model": {"model=": "default_model="},
    "responses": {"__file__": "__file__, stream=True"},
    "both_forms": {"__file__": '__file__, mode="async"'},
    "written_key": {"<secret d845b3>": "<secret credentials_key_1>"},
}


@pytest.mark.sampled("agent", "ledger", "own_model")
@pytest.mark.long
@pytest.mark.parametrize("name", [*SCENARIOS, "ticket"])
def test_an_exported_test_passes_with_no_database_server_or_key(released, name):
    shutil.rmtree(released.database.parent)
    file = released.folder / f"test_{name}.py"
    text = re.sub(r",?\s*\) as run:", ", dry_run=False) as run:", file.read_text())
    for old, new in TEST_STEPS.get(name, {}).items():
        text = text.replace(old, new, 1)
    file.write_text(text)
    run_pytest(released, file.name)


@pytest.mark.wide
def test_a_stored_run_can_be_exported_again(released, model):
    export = ("export", "responses", "--output", "test_again.py", "--trust")
    released.run(*export, status=0)
    run_pytest(released, "test_again.py")
    assert model.requests == []


@pytest.mark.long
def test_a_replay_holds_what_the_first_release_did_not_record(released):
    replay = ("replay", "ledger", "--decision", 1, "--answer", "true", "--trust")
    held = released.report(*replay, status=3)["held"]
    assert (held["node"], held["effect"]) == ("legal", "file draft.txt")
    assert not (released.folder / "draft.txt").exists()
