"""The runs, the shared file and the exported tests that commit 2b8e981 made still work."""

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
from tests.released.scenarios import CONFIG_TOKEN, FORMAT_2, play_the_model
from tests.released.scenarios import FORMAT_2_SCENARIOS as SCENARIOS

REPORTS = reports_in(FORMAT_2)


@pytest.fixture
def released(project, monkeypatch):
    """A copy of the project. Nothing that a test does may pay."""
    monkeypatch.setenv("GRAPHDEBUG_SECRET_AUTH_TOKEN", CONFIG_TOKEN)
    yield copy_project(FORMAT_2, project)
    assert not (project.folder / "books.db").exists()


@pytest.fixture
def model(mock_model):
    play_the_model(mock_model)
    yield mock_model
    assert mock_model.requests == []


@pytest.mark.parametrize("name", cases(REPORTS, quick=("claims", "held", "stubbed", "genkit")))
def test_a_branch_reads_as_it_did(released, name):
    report = released.report("show", name, "--events")
    assert_holds(report, facts_of(REPORTS[name]))
    assert report["live"] is False


@pytest.mark.sampled("langgraph", "script", "pydantic")
@pytest.mark.parametrize("name", cases(SCENARIOS))
def test_a_paused_branch_ends_on_its_recordings(released, model, name):
    resume = ("resume", f"{name}-paused", *SCENARIOS[name].answering, "--trust")
    assert_ends_like(released.report(*resume, status=0), REPORTS[name])


@pytest.mark.long
def test_the_shared_run_is_checked(released, model):
    checked = released.report("check", "--db", "shared.db", "--trust", status=0)
    assert [each["verdict"] for each in checked["branches"]] == ["same"] * 3


@pytest.mark.long
@pytest.mark.parametrize("name", ["held", "imported"])
def test_a_dry_or_an_imported_branch_does_not_pay(released, model, name):
    answers = ("--answer-all", "approve") if name == "imported" else ()
    assert released.report("resume", name, *answers, "--trust", status=3)["held"]


def test_a_call_is_printed_with_its_reply(released):
    assert released.report("calls", "langgraph", 2)["reply"] == "refunded 5"


@pytest.mark.sampled("langgraph", "pydantic")
@pytest.mark.long
@pytest.mark.parametrize("name", [*(name for name in SCENARIOS if name != "script"), "others"])
def test_an_exported_test_passes_unchanged(released, name):
    shutil.rmtree(released.database.parent)
    run_pytest(released, f"test_{name}.py")


@pytest.mark.long
def test_a_test_that_really_paid_now_says_to_export_it_again(released):
    assert "Export it again" in run_pytest(released, "test_really_pays.py", status=1)
