"""Each command here is a new process, which must catch up before it can go on."""

import itertools
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.mock_openai import Refusal

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("scripted")]
wide = pytest.mark.wide


@pytest.fixture
def start(project, case):
    """Runs an agent of `programs` or of the faults' cases, until it stops."""
    shutil.copytree(Path(__file__).parent / "programs", project.folder, dirs_exist_ok=True)

    def start(target, *options, text="go", status=3):
        if not (project.folder / (file := target.partition(":")[0])).exists():
            case(file)
        return project.report("run", target, "--input", text, *options, status=status)

    return start


def approve(project, status=0) -> str:
    return project.report("resume", "last", "--answer", "approve", status=status)["state"]["output"]


def lines(project, name="ledger.txt") -> list[str]:
    return (project.folder / name).read_text().splitlines()


def change(project, name, old, new) -> None:
    project.write(name, (project.folder / name).read_text().replace(old, new))


def test_a_rule_is_not_asked_again_about_a_finished_call(project, start):
    start("daily_limit.py:agent")
    assert approve(project) == "done: paid 60 | paid 70"
    assert lines(project, "paid.txt") == ["60", "70"]


def test_a_validator_does_not_find_its_own_file(project, start):
    start("name_taken.py:agent")
    assert approve(project) == "done: added guest | added admin"
    assert "1 the same" in project.run("check", status=0).out


@wide
def test_a_question_can_be_replayed_after_its_tool_has_changed_the_world(project, start):
    start("name_taken.py:agent", "--answer", "approve", status=0)
    report = project.report("replay", "1.1", "--decision", 1, "--answer", "reject", status=0)
    assert report["state"]["output"] == "done: added guest | The tool call was denied."


def test_an_output_function_writes_once(project, start):
    start("output_function.py:agent")
    assert approve(project) == "filed 90"
    assert lines(project, "filings.txt") == ["claim for 900", "claim for 90"]


def test_fields_that_shared_an_object_still_do(project, start):
    start("current_cart.py:agent")
    assert approve(project) == "done: opened | added | total 25"


def test_a_summary_is_kept_after_an_answer(start):
    text, answer = "do: read(); read()", ("--answer", "approve")
    report = start("summarised_history.py:agent", *answer, text=text, status=0)
    assert report["state"]["output"] == "done: page | sent"


def test_a_result_comes_back_as_its_own_class(project, start):
    start("hooked.py:clerk", "--max-steps", 4, status=1)
    # After a change to the code, the last tool's hook runs again, on the stored result.
    project.write("hooked.py", (project.folder / "hooked.py").read_text() + "X = 1\n")
    assert project.report("resume", "last", status=3)["status"] == "paused"
    approve(project, status=3)
    assert lines(project) == ["40", "80", "82"]


@wide
def test_the_hooks_of_an_agent_in_a_tool_may_write(project, start):
    assert start("hooked.py:manager", "--max-steps", 4, status=1)["unsettled_writes"] == []
    project.run("resume", "last", "--answer", "approve", status=3)
    assert approve(project).endswith("receipt for 40 | receipt for 2 | receipt for 2")
    assert lines(project) == ["40", "80", "82", "84"]
    project.run("check", status=0)


@wide
def test_a_hook_that_opened_a_connection_runs_again(project, start):
    start("hooked.py:counter", "--max-steps", 2, status=1)
    report = project.report("resume", "last", status=0)
    assert report["state"]["output"] == "done: receipt for 40 | 7"


@wide
def test_a_model_that_a_hook_calls_is_recorded(project, start, scripted):
    start("hooked.py:drafter")
    approve(project)
    project.run("check", status=0)
    assert scripted.seen["/v1/chat/completions"] == 2


@wide
def test_a_changed_rule_shows_past_the_restored_step(project, start):
    start("daily_limit.py:agent", "--answer", "approve", status=0)
    change(project, "daily_limit.py", "> 100", "> 50")
    report = project.report("replay", "1.1", "--step", 1, status=3)
    assert report["interrupts"][0]["payload"]["args"] == {"amount": 60}
    project.run("check", "1.1", status=1)


def test_the_retry_of_a_call_does_not_repeat_the_hooks_before_it(project, case, mock_model):
    mock_model.script(Refusal(400, "Too long"), "Hello.")
    failed = project.report("run", case("hook_repeats.py"), "--input", "hi", status=1)
    assert failed["unsettled_writes"] == []
    assert project.report("resume", "last", status=0)["state"]["output"] == "Hello."
    project.run("check", status=0)
    assert lines(project) == ["billed"]


def test_genkits_middleware_gets_its_outcomes(project, start):
    start("limited.py:agent", "--max-steps", 3, status=1)
    project.run("resume", "last", status=3)
    assert approve(project) == "done: paid 30 after 1 | paid 30 after 2 | paid 70 after 0"
    assert lines(project) == ["30", "30", "70"]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("any_agent.py", ["--config", '{"auto_previous_response_id": true}'], "--config"),
        ("deps_missing.py", [], "--context"),
    ],
)
def test_a_usage_error_is_not_called_our_bug(name, options, cause, start):
    error = start(name, *options, status=2)["error"]
    assert cause in error and "bug" not in error


@wide
def test_nor_is_a_hook_with_the_wrong_parameters(project, start):
    change(project, "hooked.py", "on_start(self, context, agent)", "on_start(self)")
    message = start("hooked.py:counter", status=1)["error"]
    assert "on_start() takes 1 positional argument" in str(message) and "bug" not in str(message)


@wide
@pytest.mark.parametrize("name", ["openai_hooks.py", "pydantic_hooks.py"])
async def test_no_hook_runs_again_from_any_step(name, project, start, open_controller):
    def take_trace() -> list[str]:
        ran = lines(project, "trace")
        project.write("trace", "")
        return ran

    async def advance(steps=None) -> None:
        if controller.head.checkpoint.status == "paused":
            await controller.answer(controller.waiting().id, {"type": "approve"})
        else:
            await controller.run(steps)

    plain = subprocess.check_output([sys.executable, name], cwd=project.folder, text=True)
    all_hooks = sorted(take_trace())
    controller = await open_controller(f"{name}:agent")
    await controller.start("go")
    ran_after: list[list[str]] = []
    while controller.head.checkpoint.status != "done":
        assert not controller.head.checkpoint.failure
        await advance(1)
        ran_after.append(take_trace())
    end = controller.head.state
    assert (end["output"], sorted(itertools.chain(*ran_after))) == (plain.strip(), all_hooks)

    for step in reversed(range(1, len(ran_after))):
        await controller.seek(1, step, fork=True)
        while controller.head.checkpoint.status in ("paused", "stopped"):
            await advance()
        assert controller.head.state["output"] == end["output"], step
        assert sorted(take_trace()) == sorted(itertools.chain(*ran_after[step:])), step
