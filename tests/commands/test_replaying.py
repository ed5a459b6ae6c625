"""Run, resume, replay and diff, each as a new process."""

import pytest

from tests.support.graphs import chain, leaves_mark, marks

TWO_GATES = chain(
    first=f"{leaves_mark('ran')}\nreturn {{'log': ['first']}}",
    one="return {'log': [interrupt('One?')]}",
    two="return {'log': [interrupt({'n': state.n})]}",
)


@pytest.mark.long
def test_a_replay_leaves_the_first_branch_as_it_was(project):
    paused = project.report("run", "approval", status=3)
    assert (paused["branch"], paused["step"], paused["path"]) == ("1.1", 2, ["draft_action"])
    assert paused["interrupts"][0]["form"]["source"] == "declared"
    project.run("resume", "last", "--answer", "approved", status=0)
    first = project.report("show", "1.1")
    second = project.report("replay", "last", "--decision", 1, "--answer", "rejected", status=0)
    assert project.report("show", "1.1") == first
    assert second["model_calls"] == {"live": 0, "recorded": 0}
    assert second["decisions"][0]["answer"] == {"status": "rejected"}
    assert project.report("show", "1.2", "--step", 2)["state"] == paused["state"]
    assert project.report("runs") == [
        {
            "run": 1,
            "target": "approval",
            "branches": [{"branch": "1.1", "status": "done"}, {"branch": "1.2", "status": "done"}],
        }
    ]
    text = project.run("diff", "1.1", "1.2", status=0).out
    assert "part after step 2" in text and "[-approved-]{+rejected+}" in text


@pytest.mark.long
def test_later_questions_are_asked_again_unless_kept_and_unchanged(project):
    project.write("flow.py", TWO_GATES)
    done = project.report("run", "flow.py", "--answer", "a", "--answer", "b", "--answer", "spare")
    assert (done["state"]["log"], done["unused_answers"]) == (["first", "a", "b"], ["spare"])
    replay = ("replay", "1.1", "--decision", 1, "--answer", "x")
    assert project.report(*replay, status=3)["interrupts"][0]["node"] == "two"
    assert project.report(*replay, "--keep-answers")["state"]["log"] == ["first", "x", "b"]
    project.run(*replay, "--keep-answers", "--set", "n=5", status=3)
    assert len(marks(project.folder / "ran")) == 1


@pytest.mark.long
def test_setting_the_balance_makes_the_transfer_fail(project):
    project.run("run", "bank", "--answer", "yes", status=0)
    replay = ("replay", "1.1", "--decision", 1, "--set", "balance=100", "--answer", "yes")
    poor = project.report(*replay, status=0)
    assert "insufficient funds" in poor["output"]
    diff = project.report("diff", "1.1", "1.2", status=0)
    assert {"path": "balance", "left": 500, "right": 100} in diff["state"]
    assert diff["right"]["edits"] == [{"path": "balance", "value": 100}]


def test_set_replaces_a_list_that_appends(project):
    project.write("flow.py", TWO_GATES)
    project.run("run", "flow.py", status=3)
    report = project.report("replay", "last", "--step", 1, "--set", 'log=["new"]', "--answer", "a")
    assert report["state"]["log"] == ["new", "a"]


def test_the_step_limit_stops_a_run_that_can_be_resumed(project):
    stopped = project.report("run", "approval", "--max-steps", 1, status=1)
    assert (stopped["status"], stopped["step"]) == ("stopped", 1)
    assert "not step 0" in project.refusal("resume", "last", "--step", 0)
    project.run("resume", "last", "--step", 1, status=3)


def test_changed_code_gets_no_answer_meant_for_the_old_question(project):
    project.write("flow.py", chain(gate="return {'value': interrupt('Pay $5?')}"))
    project.run("run", "flow.py", status=3)
    project.write("flow.py", chain(other="return {}"))
    assert "gate" in project.refusal("resume", "last", "--answer", "yes")
    project.write("flow.py", chain(gate="return {'value': interrupt('Pay $5000?')}"))
    report = project.report("resume", "last", "--answer", "yes", status=3)
    assert (report["decisions"], report["interrupts"][0]["payload"]) == ([], "Pay $5000?")
    assert len(report["code_versions"]) == 2


def test_a_run_is_read_without_its_code(project):
    flow = project.write("flow.py", TWO_GATES)
    project.run("run", "flow.py", status=3)
    flow.unlink()
    assert "One?" in project.run("show", "last", status=0).out
    assert "flow.py" in project.refusal("resume", "last", "--answer", "a")
