"""A change inside a tool or a node shows, and unchanged code is the same."""

import subprocess
import sys
import uuid

import pytest

from tests.support.mock_openai import call

AGAIN = ("replay", "1.1", "--decision", 1, "--answer", "yes")


def verdicts(project, *refs):
    return [each["verdict"] for each in project.report("check", *refs)["branches"]]


@pytest.mark.long
def test_check_sees_a_change_to_a_constant_or_a_class(project, case, edit, payments):
    name = case("skipped_change.py")
    project.run("run", f"{name}:writer", "--input", "{}", status=0)
    project.run("run", f"{name}:pure", "--input", "hi", status=0)
    assert verdicts(project) == ["same", "same"]
    for old, new, expected in [
        ("FEE = 1", "FEE = 5", ["differs", "same"]),
        ("RATE = 2", "RATE = 5", ["same", "differs"]),
        ("amount * 3", "amount * 4", ["same", "differs"]),
    ]:
        edit(name, old, new)
        assert verdicts(project, "1.1", "2.1") == expected
        edit(name, new, old)
    assert payments() == 1


@pytest.mark.long
def test_a_changed_write_is_held_pretended_and_pinned(project, case, edit, payments, python):
    name = case("writing_tool.py")
    project.run("run", name, "--input", "hi", "--answer", "yes", status=0)
    edit(name, "amount = 315", "amount = 390")
    held = project.report(*AGAIN, "--dry-run", status=3)["held"]
    assert (held["recorded"]["text"], held["request"]["text"]) == ("315\n", "390\n")
    assert "315 → 390" in project.run("export", "1.1", "-o", "test_a.py", status=2).err

    project.run("resume", "last", "--pretend", status=0)
    [write] = [each for each in project.report("calls", "last") if each["writes"]]
    assert (write["kind"], write["source"]) == ("file", "pretended")
    project.run("export", "last", "-o", "test_a.py", status=0)
    assert (
        '{"file": "ledger.txt", "append": "390\\n"}' in (project.folder / "test_a.py").read_text()
    )
    assert python("-m", "pytest", "test_a.py")[0] == 0
    project.run(*AGAIN, status=3)  # What was only pretended is no recording for another branch.
    edit(name, "amount = 390", "amount = 315")
    assert python("-m", "pytest", "test_a.py")[0] == 1
    assert payments() == 1


@pytest.mark.long
def test_a_dry_run_reaches_a_breakpoint_and_quitting_spoils_no_recording(
    project, case, edit, payments, terminal
):
    name = case("writing_tool.py")
    project.run("run", name, "--input", "hi", "--answer", "yes", status=0)
    edit(name, "    amount = 315\n", "    amount = 315\n    breakpoint()\n")
    terminal.start(*map(str, AGAIN), "--dry-run", size=(140, 45))
    terminal.see("(Pdb)")
    terminal.type("q")
    terminal.do("Enter", "failed")
    edit(name, "    breakpoint()\n", "")
    assert project.report(*AGAIN, status=0)["state"]["messages"][-1]["content"] == "315"
    assert payments() == 1


@pytest.mark.long
@pytest.mark.parametrize("name", ["receipt_object.py", "aliased_result.py"])
def test_a_result_keeps_its_type(name, project, case, scripted):
    project.run("run", f"{case(name)}:agent", "--input", "go", "--answer", "approve", status=0)
    assert verdicts(project) == ["same"]


@pytest.mark.wide
def test_a_deep_agent_keeps_its_files(project, case, scripted):
    uv, python = [sys.executable, "-m", "uv"], project.folder / ".venv/bin/python"
    subprocess.run([*uv, "venv", "-q", "--python", sys.executable, python.parents[1]], check=True)
    install = [*uv, "pip", "install", "-q", "--python", python, "deepagents", "langchain-openai"]
    subprocess.run(install, check=True)
    report = project.report("run", f"{case('deep_files.py')}:agent", "--input", "go", status=0)
    assert "/plan.txt" in report["state"]["files"]
    assert verdicts(project) == ["same"]


@pytest.mark.long
def test_a_recording_has_its_cookies(project, case, scripted):
    name = case("cookie_login.py")
    project.run("run", f"{name}:graph", "--input", "{}", "--answer", "yes", status=0)
    assert verdicts(project) == ["same"]
    assert scripted.seen["/login"] == 1


@pytest.mark.long
def test_a_request_that_means_something_else_gets_no_recording(project, case, ledger_server):
    name = case("other_account.py")
    project.run("run", f"{name}:by_header", "--input", '{"account": "A"}', status=0)
    report = project.report("replay", "1.1", "--step", 0, "--set", "account=B", "--dry-run")
    assert report["state"]["reply"] == '{"account": "B"}'

    project.write("order.txt", str(uuid.uuid4()))
    project.run("run", f"{name}:by_id", "--input", "{}", status=0)
    project.write("order.txt", other := str(uuid.uuid4()))
    report = project.report("replay", "2.1", "--step", 0)
    assert other in report["state"]["reply"] and report["model_calls"]["live"] == 1


@pytest.mark.long
def test_a_start_up_may_look_at_git(project, case):
    project.run("run", case("startup_reads_git.py"), "--main", status=0)
    assert verdicts(project) == ["same"]


@pytest.mark.wide
def test_a_test_has_the_recording_of_its_start_up(project, case, mock_model, python):
    mock_model.models.add("gpt-4o-mini")
    mock_model.script("Hello.", call("pay", amount=40), "Paid.")
    target = f"{case('startup_greets.py')}:desk"
    project.run("run", target, "--main", "--answer", "approve", status=0)
    project.run("export", "1", "-o", "test_a.py", status=0)
    assert python("-m", "pytest", "test_a.py")[0] == 0
    assert len(mock_model.requests) == 3


@pytest.mark.wide
@pytest.mark.parametrize("transport", ["sse", "http"])
def test_an_mcp_clients_own_messages_are_no_writes(transport, case, python):
    _, output = python(case("mcp_sse.py"), transport)
    assert "stock: 3 of rice" in output and "== replay: exit 0" in output, output
    assert "effect " not in output


@pytest.mark.long
def test_asking_again_does_not_write_again(project, case, edit, payments):
    name = case("write_before_question.py")
    project.run("run", name, "--input", '{"amount": 40}', status=3)
    edit(name, "class Order", "X = 1\n\n\nclass Order")
    project.run("resume", "1.1", "--answer", "yes", status=0)
    assert payments() == 2
    assert verdicts(project) == ["same"]


@pytest.mark.wide
def test_a_random_number_is_replayed_and_a_kept_branch_is_not_exported(project, case, edit):
    name = case("random_value.py")
    project.run("run", name, "--input", "{}", "--answer", "yes", status=0)
    assert verdicts(project) == ["same"]
    edit(name, "T-", "U-")
    assert verdicts(project) == ["differs"]
    edit(name, "U-", "T-")
    exported = project.report("export", "1", "-o", "test_a.py", status=0)
    assert (len(exported["tests"]), exported["skipped"]) == (1, [])
