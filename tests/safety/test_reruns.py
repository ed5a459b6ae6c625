"""With no option given, nothing but a live branch pays."""

import shlex
import subprocess
import sys

import pytest

from tests.released.checks import run_pytest
from tests.support.graphs import chain, leaves_mark, marks, wait_until
from tests.support.policies import options_with

long = pytest.mark.long
ORDER = ("--input", '{"amount": 40}')
PAY = "with open('ledger.txt', 'a') as ledger: ledger.write('paid\\n')"
GATED = chain(review="return {'value': interrupt('Pay?')}", pay=PAY)
APPROVE_AGAIN = ("replay", "1.1", "--decision", 1, "--answer", "approve")
LOOKS_UP = """
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph

@tool
def look_up(order: int) -> str:
    "Look an order up."
    {more}
    return "a lamp"

def answer(state):
    look_up.invoke(dict(order=7))

graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer")
"""


@long
def test_a_replay_an_exploration_an_export_and_its_tests_do_not_pay(project, case, payments):
    real = project.report("run", case("pay_once.py"), *ORDER, "--answer", "approve", status=0)
    replayed = project.report(*APPROVE_AGAIN, status=0)
    assert (real["live"], replayed["live"], replayed["state"]) == (True, False, real["state"])
    assert project.report("explore", "1.1", status=0)["complete"]
    project.run("export", "1.1", "-o", "test_pay.py", status=0)
    for _ in range(2):
        run_pytest(project, "test_pay.py")
    assert payments() == 1


def test_a_held_write_is_shown_and_each_command_that_it_gives_goes_on(project, payments):
    project.write("flow.py", GATED)
    for purpose, paid in {"Give it a result": 0, "Let it write": 1, "Let all write": 2}.items():
        out = project.run("run", "flow.py", "--answer", "approve", "--dry-run", status=3).out
        assert "re-run · dry run" in out and "is held at pay\n  file ledger.txt\n" in out
        command = out.partition(f"{purpose}:")[2].splitlines()[0].replace("=V", "={}")
        project.run(*shlex.split(command)[1:], status=0)
        assert payments() == paid


@long
def test_a_branch_that_began_dry_stays_dry(project, payments):
    project.write("flow.py", GATED)
    project.run("run", "flow.py", "--dry-run", status=3)
    held = project.report("resume", "last", "--answer", "approve", status=3)
    assert (held["live"], held["held"]["effect"], payments()) == (False, "file ledger.txt", 0)

    project.run("resume", "last", "--yes", status=0)
    again = project.report("resume", "last", "--input", "{}", "--answer", "other", status=3)
    assert (again["held"]["node"], payments()) == ("pay", 1)


@long
def test_a_branch_that_began_dry_asks_nobody_on_a_terminal(project, payments, terminal):
    project.write("flow.py", GATED)
    project.run("run", "flow.py", "--answer", "approve", "--dry-run", status=3)
    terminal.start("resume", "last")
    assert "About to run" not in terminal.see("is held at pay", "exit status 3")
    assert payments() == 0


@long
def test_an_imported_thread_does_not_pay(project, case, payments):
    subprocess.run([sys.executable, case("pay_once.py")], cwd=project.folder, check=True)
    project.run("import", "pay_once.py", "--from", "service.db", "--thread", "waiting", status=0)
    report = project.report("resume", 1, "--answer", "approve", status=3)
    assert (report["live"], report["held"]["node"], payments()) == (False, "pay", 1)


@long
def test_exploring_leaves_a_live_branch_to_be_answered(project, payments):
    project.write("flow.py", GATED)
    project.run("run", "flow.py", status=3)
    [explored] = project.report("explore", "1.1", "--try", "review=approve")["branches"]
    assert (explored["branch"], explored["held"]["node"], payments()) == ("1.2", "pay", 0)
    assert project.report("resume", "1.1", "--answer", "approve", status=0)["live"]
    assert payments() == 1


def test_a_call_that_is_made_again_does_not_pay_unasked(project):
    project.run("run", "support", "--answer", "true", status=0)
    held = project.report("replay", "1.1", "--call", 4, status=3)["held"]
    assert (held["tool"], held["request"]["text"]) == ("refund", "order 1042: refunded $42.00\n")
    assert len((project.folder / "support-ledger.txt").read_text().splitlines()) == 1


@long
def test_a_recording_does_not_hide_that_a_tool_has_begun_to_write(project, payments):
    project.write("flow.py", LOOKS_UP.format(more="pass"))
    project.run("run", "flow.py", "--input", "{}", status=0)
    project.write("flow.py", LOOKS_UP.format(more=PAY))
    held = project.report("replay", "1.1", "--step", 0, status=3)["held"]
    assert (held["tool"], held["effect"], payments()) == ("look_up", "file ledger.txt", 0)


@long
def test_a_held_request_is_shown_beside_the_recorded_one(project, mock_model):
    post = f"import httpx; httpx.post('{mock_model.origin}/pay', json={{'amount': state.n}})"
    project.write("flow.py", chain(pay=post))
    project.run("run", "flow.py", "--input", '{"n": 315}', status=0)
    held = project.report("replay", "1.1", "--step", 0, "--set", "n=390", status=3)["held"]
    assert (held["request"]["body"], held["recorded"]["body"]) == ({"amount": 390}, {"amount": 315})
    assert mock_model.visits == ["POST /pay"]


def test_a_router_s_write_is_not_made_in_a_replay(project, payments):
    router = f"\ndef route(state):\n    {PAY}\n    return END\n"
    source = chain(first="pass").replace("graph.add_edge(last, END)", "")
    project.write("flow.py", f"{source}{router}graph.add_conditional_edges('first', route)")
    project.run("run", "flow.py", status=0)
    assert "first wrote nothing" in project.run("replay", "1.1", "--step", 0, status=0).err
    assert payments() == 1


@long
def test_of_two_answers_to_one_pause_only_one_is_live(project, payments):
    # Each command has read the tip by the time its worker imports the graph.
    barrier = f"{leaves_mark('loaded')}\nwhile Path('wait').exists(): time.sleep(0.01)\n"
    project.write("flow.py", GATED + barrier)
    project.run("run", "flow.py", status=3)
    wait = project.write("wait", "")
    commands = [project.start("resume", "1.1", "--answer", each) for each in "ab"]
    wait_until(lambda: len(marks(project.folder / "loaded")) == 3)
    wait.unlink()
    assert sum("a re-run" in each.communicate(timeout=120)[1] for each in commands) == 1

    reports = [project.report("show", branch) for branch in ("1.1", "1.2")]
    assert [each["live"] for each in reports] == [True, False]
    assert ({each["state"]["value"] for each in reports}, payments()) == ({"a", "b"}, 1)


@long
def test_code_that_no_longer_asks_does_not_pay_on_a_rejection(project, case, payments):
    file = project.folder / case("gate_and_pay.py")
    project.run("run", file.name, *ORDER, status=3)
    file.write_text(file.read_text().replace("LIMIT = 10\n", "LIMIT = 100\n"))
    for answer in (("--answer", "reject"), ()):
        assert project.report("resume", 1, *answer, status=3)["held"]["effect"] == "file ledger.txt"
    assert payments() == 0


@long
def test_a_re_run_uploads_no_traces(project, case, mock_model, monkeypatch):
    settings = {"LANGSMITH_TRACING": "true", "LANGSMITH_API_KEY": "dummy"}
    for name, value in (settings | {"LANGSMITH_ENDPOINT": mock_model.origin}).items():
        monkeypatch.setenv(name, value)
    project.run("run", case("traced.py"), "--input", "hi", status=0)
    assert any(visit.startswith("POST /runs") for visit in mock_model.visits)

    mock_model.visits.clear()
    said = project.run("replay", "1.1", "--step", 0, status=0).err
    assert ("a re-run uploads nothing" in said, mock_model.visits) == (True, [])


@long
async def test_queued_traces_go_by_the_branch_that_made_them(
    case, open_controller, mock_model, monkeypatch
):
    settings = {"LANGSMITH_TRACING": "true", "LANGSMITH_API_KEY": "dummy"}
    for name, value in (settings | {"LANGSMITH_ENDPOINT": mock_model.origin}).items():
        monkeypatch.setenv(name, value)
    controller = await open_controller(case("traced.py"), options_with(lets_work_finish=True))
    await controller.start("hi")
    await controller.run()
    await controller.seek(1, 0)
    await controller.run()
    uploads = list(mock_model.visits)
    await controller.close()
    assert any(visit.startswith("POST /runs") for visit in uploads)
    assert mock_model.visits == uploads


@long
def test_check_and_keep_answers_agree_on_what_is_the_same_question(project, case):
    project.run("run", case("same_question.py"), "--input", "{}", "--answer", "yes", status=0)
    assert project.report("check", "1.1", status=0)["branches"][0]["verdict"] == "same"
    kept = project.report("replay", "1.1", "--step", 0, "--keep-answers", status=0)
    assert kept["state"] == {"verdict": "yes"}


def test_diff_names_the_first_difference_as_check_does(project):
    project.write("flow.py", chain(price="return {'n': 315}"))
    project.run("run", "flow.py", status=0)
    project.write("flow.py", chain(price="return {'n': 390}"))
    [checked] = project.report("check", status=1)["branches"]
    found = project.report("diff", "1.1", checked["kept"])["divergence"]
    assert found == {"kind": "update", "step": 1, "path": "n", "text": checked["difference"]}
