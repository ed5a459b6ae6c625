"""A retry knows what went out before a failure or a kill."""

import os
import signal

import pytest

from tests.support.graphs import chain, wait_until
from tests.support.mock_openai import call

long = pytest.mark.long
PAY = "with open('ledger.txt', 'a') as ledger: ledger.write('paid\\n')"
UNSETTLED = [{"node": "pay", "tool": None, "effect": "file ledger.txt"}]

# A node whose first tool pays, and that may then hang or raise.
TOOL_THEN_MORE = """
import os, time
from typing import TypedDict

from langchain_core.tools import tool
from langgraph.graph import START, StateGraph

class Order(TypedDict, total=False):
    receipt: str

@tool
def pay(amount: int) -> str:
    "Pay."
    with open("ledger.txt", "a") as ledger:
        ledger.write("paid\\n")
    return "receipt 7"

def settle(order):
    receipt = pay.invoke({"amount": 40})
    print("paid")
    if os.environ.get("END") == "raise":
        raise ValueError("no printer")
    time.sleep(60 if os.environ.get("END") == "wait" else 0)
    return {"receipt": receipt}

graph = StateGraph(Order).add_node(settle).add_edge(START, "settle")
"""


def ending(how):
    return {"env": os.environ | {"END": how}}


@long
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_branch_that_is_running_says_so_and_a_kill_leaves_its_write_unsettled(
    project, payments, number
):
    project.write("flow.py", chain(pay=f"{PAY}\nwhile Path('slow').exists(): time.sleep(0.01)"))
    slow = project.write("slow", "")
    with project.start("run", "flow.py") as command:
        wait_until(payments)
        assert "Another command is running 1.1" in project.run("show", "last").out
        assert project.report("show", "last")["running"]
        assert "another command is running 1.1" in project.refusal("resume", "last", "--yes")
        command.send_signal(number)
        command.communicate()
    slow.unlink()

    shown = project.run("show", "last").out
    assert "may or may not have happened: file ledger.txt" in shown and "before pay" not in shown
    held = project.report("resume", "last", status=3)
    assert (held["running"], held["unsettled_writes"], payments()) == (False, UNSETTLED, 1)

    done = project.report("resume", "last", "--stub", "pay={}", status=0)
    assert (done["live"], done["unsettled_writes"], payments()) == (True, [], 1)
    assert sorted(path.name for path in project.database.parent.glob("*.lock")) == []


@long
@pytest.mark.parametrize("how", ["wait", "kill", "raise"])
def test_an_agent_s_tool_that_paid_and_ended_badly_does_not_pay_again(project, case, payments, how):
    start = ("run", case("pay_then_die.py"), "--input", "hi", "--answer", "approve")
    with project.start(*start, **ending(how)) as command:
        wait_until(payments)
        if how == "wait":
            command.kill()
        command.communicate()
    assert project.report("resume", "last", status=3)["held"]["tool"] == "pay"
    assert payments() == 1


@long
def test_a_node_that_paid_and_raised_pays_again_only_when_told_to(project, case, payments):
    broken = project.write("broken", "")
    project.run("run", case("pay_then_crash.py"), "--input", "{}", status=1)
    broken.unlink()
    assert project.report("resume", "last", status=3)["unsettled_writes"] == UNSETTLED
    assert payments() == 1
    project.run("resume", "last", "--allow", "pay", status=0)
    assert payments() == 2


@long
@pytest.mark.parametrize("how", ["wait", "raise"])
def test_a_finished_write_is_not_repeated_even_with_yes(project, payments, how):
    project.write("flow.py", TOOL_THEN_MORE)
    with project.start("run", "flow.py", "--input", "{}", **ending(how)) as command:
        if how == "wait":
            wait_until(payments)
            wait_until(lambda: "has finished" in _intents_shown(project, command))
        command.communicate()
    done = project.report("resume", "last", "--yes", status=0)
    assert (done["state"], payments()) == ({"receipt": "receipt 7"}, 1)


def _intents_shown(project, command):
    """Kills the command once the tool's outcome is stored, and returns what `show` says then."""
    if project.report("show", "last")["unsettled_writes"]:
        return ""
    command.kill()
    command.wait()
    return project.run("show", "last").out


def test_a_failure_before_any_write_is_retried_live(project, payments):
    project.write("flow.py", chain(pay=f"assert not Path('broken').exists()\n{PAY}"))
    broken = project.write("broken", "")
    project.run("run", "flow.py", status=1)
    broken.unlink()
    project.run("resume", "last", status=0)
    assert payments() == 1


def test_a_request_that_offline_refused_has_not_gone_out(project, mock_model):
    post = f"import httpx\ntry: httpx.post('{mock_model.origin}/pay')\nexcept Exception: pass"
    project.write("flow.py", chain(pay=post))
    assert project.report("run", "flow.py", "--offline", status=1)["unsettled_writes"] == []
    project.run("resume", "last", status=0)
    assert mock_model.visits == ["POST /pay"]


@long
def test_a_hook_does_not_write_again_while_an_agent_catches_up(project, case, payments, mock_model):
    mock_model.script(call("refund", amount=5))
    project.run("run", case("hook_repeats.py"), "--input", "hi", status=3)
    project.run("resume", "last", "--answer", "approve", status=0)
    assert payments() == 1
