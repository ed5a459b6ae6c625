"""The three samples, and the smallest example, as a user meets them."""

import os
import pty
import re
import select

import pytest

from graphdebug import Run
from sample_graphs import bank
from tests.models.steps import begin, events, go, replay
from tests.runtime.graphs import refund
from tests.support.mock_openai import call

TO_BOB = "Transfer $2000 to Bob"
SAY = "Use external search to get user input and say {}+tool result after you receive it"


def user_says(text):
    return {"messages": [{"role": "user", "content": text}]}


def at_the_prompt(project, words, *turns):
    """Type a line at each prompt of a real terminal. It gives what is shown after each line."""
    keyboard, terminal = pty.openpty()
    screen = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    shown = []
    with project.start(*words, **screen, env=os.environ | {"NO_COLOR": "1"}) as process:
        try:
            for prompt, line in (*turns, ("you> ", "/exit")):
                shown.append(b"")
                while not shown[-1].endswith(prompt.encode()):
                    assert select.select([keyboard], [], [], 60)[0], shown
                    shown[-1] += os.read(keyboard, 65536)
                os.write(keyboard, f"{line}\n".encode())
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    return [text.decode().replace("\r", "") for text in shown[1:]]


async def test_approval_takes_the_agent_s_path_only_when_approved(open_controller):
    session = await open_controller("approval", context={"user": "ada"})
    given = {"request": "Deploy on Friday"}
    approved = await begin(session, given, {"status": "approved", "note": "Slowly"})
    rejected = await replay(session, {"status": "rejected"})

    path = ["draft_action", "approval_gate", "approval_summary_agent_node", "finalize_output"]
    assert approved["path"] == approved["state"]["node_execution_history"] == path
    assert rejected["path"] == [*path[:2], path[3]]
    action = "Roll out to a few users first, with a rollback ready."
    assert rejected["output"].splitlines() == [
        "Decision: rejected",
        f"Action: {action}",
        "Summary: (none)",
        "Note: (none)",
        f"Context: user=ada session={session.launch.session}",
    ]
    lines = dict(line.split(": ", 1) for line in approved["output"].splitlines())
    assert action in lines["Summary"] and lines["Note"] == "Slowly"
    assert approved["state"]["context_note"] == rejected["state"]["context_note"]
    assert {event["origin"] for event in await events(session, "model")} == {"stand-in"}


@pytest.mark.long
def test_the_bank_conversation_with_json(project):
    alice = project.report("run", "bank", "--answer", "yes", status=0)
    assert alice["state"]["balance"] == 500
    assert alice["state"]["transactions"] == [
        {"type": "TRANSFER", "recipient": "Alice", "amount": 500, "reason": "rent"}
    ]

    declined = project.report("resume", "1.1", "--input", TO_BOB, "--answer", "no", status=0)
    assert declined["state"]["balance"] == 500 and "Declined" in declined["output"]
    assert declined["warnings"] == []
    approved = project.report("replay", "1.1", "--decision", 2, "--answer", "yes", "-y", status=0)
    assert approved["state"]["balance"] == 500 and "insufficient funds" in approved["output"]
    assert approved["state"]["transactions"] == alice["state"]["transactions"]

    undone = project.report("replay", "1.1", "--decision", 1, "--answer", "no", status=0)
    assert (undone["branch"], undone["state"]["balance"]) == ("1.3", 1000)


def test_the_bank_conversation_at_the_prompt(project):
    gate = "bank_agent> "
    turns = [(gate, "yes"), ("you> ", TO_BOB), (gate, "no"), ("you> ", TO_BOB), (gate, "yes")]
    sent, asked, declined, _, failed = at_the_prompt(project, ["run", "bank"], *turns)

    assert "\nSent $500.00 to Alice. Your new balance is $500.00.\n" in sent
    assert "transferMoney" in asked and '"recipient": "Bob"' in asked
    assert "\nDeclined, so it was not done. Your balance is $500.00.\n" in declined
    assert "\nTransfer failed: insufficient funds. Your balance is $500.00.\n" in failed


def test_the_bank_asks_before_it_deletes_and_not_before_it_tells_the_balance():
    run = Run(bank.graph).start(user_says("What is my balance?"))
    assert (run.interrupts, run.state.messages[-1].content) == ([], "Your balance is $1000.00.")

    run.start(user_says("Delete my account"))
    assert run.interrupts[0].payload["tool"] == "deleteAccount" and not run.state.deleted
    assert run.answer({"approved": True}).state.deleted and run.state.balance == 0


@pytest.mark.long
def test_the_external_tool_conversation_with_json(project):
    paused = project.report("run", "external_tool", "--input", SAY.format("hello"), status=3)
    [asked], [made] = paused["interrupts"], paused["state"]["messages"][-1]["tool_calls"]
    assert asked["node"] == "external_tool_gate"
    assert asked["payload"] == {
        "toolCallId": made["id"],
        "name": "external_search",
        "args": {"query": "user input"},
    }
    assert project.report("resume", "last", "--answer", 1234, status=0)["output"] == "Hello 1234"

    second = project.report("resume", "last", "--input", SAY.format("hi"), "--answer", 56789)
    assert (second["output"], len(second["state"]["messages"])) == ("Hi 56789", 8)


def test_the_external_tool_conversation_at_the_prompt(project):
    gate = "external_tool_gate> "
    blank, hello, _, hi = at_the_prompt(
        project,
        ["run", "external_tool", "--input", SAY.format("hello")],
        *[(gate, '" "'), (gate, "1234"), ("you> ", SAY.format("hi")), (gate, "56789")],
    )
    assert re.search("graphdebug: external_tool_gate .*blank", blank), blank
    assert "\nHello 1234\n" in hello and "\nHi 56789\n" in hi


# The approval sample meets the mock in tests/models/test_replays.py.


async def test_the_bank_through_the_sdk(open_controller, mock_model):
    mock_model.script(call("transferMoney", recipient="Alice", amount=500), "Sent", "Not sent")
    session = await open_controller("bank")
    sent = await begin(session, user_says("Pay Alice"), {"approved": True})
    declined = await replay(session, {"approved": False})

    assert (sent["output"], sent["state"]["balance"], sent["warnings"]) == ("Sent", 500, [])
    assert (declined["output"], declined["state"]["balance"]) == ("Not sent", 1000)
    first, second, third = mock_model.requests
    transfer = first["tools"][1]["function"]
    assert list(transfer["parameters"]["properties"]) == ["recipient", "amount", "reason"]
    assert "new balance is $500.00" in second["messages"][-1]["content"]
    assert "declined" in third["messages"][-1]["content"] and mock_model.refused == []


async def test_the_external_tool_through_the_sdk(open_controller, mock_model):
    search = call("external_search", query="user input")
    mock_model.script(search, "Hello 1234", search, "Hi 56789")
    session = await open_controller("external_tool")
    paused = await begin(session, user_says(SAY.format("hello")))
    await go(session, "1234")
    report = await begin(session, user_says(SAY.format("hi")), "56789")

    assert (report["output"], report["warnings"], mock_model.refused) == ("Hi 56789", [], [])
    call_id = paused["interrupts"][0]["payload"]["toolCallId"]
    result = {"role": "tool", "content": "1234", "tool_call_id": call_id}
    assert mock_model.requests[1]["messages"][-1] == mock_model.requests[3]["messages"][3] == result


@pytest.mark.parametrize(("status", "log"), [("approved", 2), ("rejected", 1)])
def test_the_refund_example_runs_with_and_without_the_debugger(project, status, log):
    state = {"amount": 40, "status": status, "log": ["reviewed", "paid"][:log]}
    words = ("--input", '{"amount": 40}', "--answer", status)

    assert project.report("run", refund.__file__, *words, status=0)["state"] == state
    assert dict(Run(refund.graph).start({"amount": 40}).answer({"status": status}).state) == state
