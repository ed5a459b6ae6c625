"""The replies and the results that an imported thread holds serve as its recordings."""

import json
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.mock_openai import Raw, Reply, call
from tests.support.screen import using

long, wide = pytest.mark.long, pytest.mark.wide

APPROVE = {"decisions": [{"type": "approve"}]}
PURCHASE = (call("price", item="lamp"), call("pay", amount=40), "Bought it.")
SERVICE = """
import asyncio, json, sys
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command
import desk

async def serve(name, database, answers):
    async with AsyncSqliteSaver.from_conn_string(database) as saver:
        graph = getattr(desk, name).copy({"checkpointer": saver})
        resumes = [Command(resume=each) for each in json.loads(answers)]
        for given in [{"messages": ["Buy a lamp"]}, *resumes]:
            await graph.ainvoke(given, {"configurable": {"thread_id": "t1"}})

asyncio.run(serve(*sys.argv[1:]))
"""


@pytest.fixture
def serve(project, source, mock_model):
    """Runs one of desk.py's graphs as its service would, and imports the thread as run 1."""
    shutil.copy(Path(__file__).with_name("desk.py"), project.folder)

    def served(name, replies, *answers, python=sys.executable):
        mock_model.script(*replies)
        command = [python, "-c", SERVICE, name, source, json.dumps(answers)]
        subprocess.run(command, cwd=project.folder, check=True)
        mock_model.requests.clear()
        words = ("import", f"desk.py:{name}", "--from", source, "--thread", "t1")
        words += () if python == sys.executable else ("--python", python)
        return project.report(*words, status=0)

    return served


def calls(project, ref):
    listed = project.report("calls", ref, status=0)
    return [(each["kind"], each["source"]) for each in listed]


def ledger(project):
    return (project.folder / "ledger.txt").read_text().splitlines()


def edit(project, old, new):
    file = project.folder / "desk.py"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def run_pytest(project):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_it.py"]
    return subprocess.run(command, cwd=project.folder, capture_output=True, text=True)


def export_refusal(project):
    return project.report("export", "1.1", "--output", "test_it.py", status=2)["error"]


def export_and_pass(project, ref=1, *options):
    project.run("export", ref, "--output", "test_it.py", "--force", *options, status=0)
    assert (ran := run_pytest(project)).returncode == 0, ran.stdout
    return (project.folder / "test_it.py").read_text()


@wide
def test_an_agents_thread_checks_and_exports_with_no_call_and_no_write(
    serve, project, mock_model, monkeypatch
):
    serve("agent", PURCHASE, APPROVE)
    kinds = ["model", "tool", "model", "tool", "model"]
    assert calls(project, "1.1") == [(kind, "thread") for kind in kinds]
    monkeypatch.delenv("OPENAI_API_KEY")
    checked = project.report("check", status=0)
    assert checked["model_calls"] == {"live": 0, "recorded": 3}
    text = export_and_pass(project)
    assert 'stubs={"price": "lamp costs 40", "pay": "paid 40"}' in text
    assert "Model replies come from an imported thread" in text
    assert (mock_model.requests, ledger(project)) == ([], ["paid 40"])


@long
def test_after_another_answer_the_model_is_asked(serve, project, mock_model):
    serve("asks", ["Certainly."], "formal")
    replay = ("replay", "1.1", "--decision", 1, "--answer")
    same = project.report(*replay, "formal", status=0)
    assert (same["output"], calls(project, "1.2")) == ("Certainly.", [("model", "thread")])
    refused = project.report(*replay, "rude", "--offline", status=1)
    assert "no reply after this conversation and these answers" in json.dumps(refused)
    mock_model.script("No.")
    assert project.report(*replay, "rude", status=0)["output"] == "No."
    assert len(mock_model.requests) == 1


@long
def test_a_chat_whose_reply_is_in_the_state_becomes_a_test(project):
    shutil.copy(Path(__file__).with_name("imported_chat.py"), project.folder)
    subprocess.run([sys.executable, "imported_chat.py"], cwd=project.folder, check=True)
    project.run("import", "imported_chat.py", "--from", "service.db", "--thread", "t1", status=0)
    assert '"content": "Hello."' in export_and_pass(project)
    recordings = json.loads((project.folder / "test_it.recordings.json").read_text())
    [recorded] = recordings["recordings"]["no_decisions"]["calls"]
    assert recorded["is_from_thread"]


@wide
@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("agent", "sync", ("--stream",)),
        ("async_agent", "async", ()),
        ("async_agent", "async", ("--stream",)),
        ("nested", "sync", ()),
    ],
)
def test_an_agent_replays_however_it_is_called(name, mode, options, serve, project, mock_model):
    thread = serve(name, PURCHASE, APPROVE)
    words = ("replay", "1.1", "--step", 0, "--keep-answers", *options)
    assert f" · {mode} · " in project.run(*words, status=0).out
    assert project.report("show", "1.2")["state"] == thread["state"]
    assert calls(project, "1.2") == calls(project, "1.1")
    assert "prompt" not in project.run("diff", "1.1", "1.2").out
    project.run("check", status=0)
    export_and_pass(project)
    assert (mock_model.requests, ledger(project)) == ([], ["paid 40"])


@wide
def test_a_tool_that_asks_still_asks_and_each_result_is_its_own(serve, project, mock_model):
    prices = Reply(calls=[("price", {"item": "lamp"}), ("price", {"item": "table"})])
    both = Reply(calls=[("price", {"item": "rug"}), ("ask_and_pay", {"amount": 40})])
    serve("by_hand", [prices, both, "Bought it."], "yes")
    project.run("check", status=0)
    text = export_and_pass(project)
    assert 'run.expect_question("tools", {"amount": 40})' in text
    assert 'A stub in its recording: a call of price returns "table costs 50"' in text
    assert mock_model.requests == []
    refused = project.report("replay", "1.1", "--decision", 1, "--answer", "no", status=0)
    assert refused["state"]["messages"][-2]["content"] == "refused"
    assert (len(mock_model.requests), ledger(project)) == (1, ["paid 40"])


@wide
def test_a_rejection_asks_the_model_and_both_branches_export(serve, project, mock_model):
    serve("agent", PURCHASE, APPROVE)
    mock_model.script("Not bought.")
    rejected = project.report("replay", "1.1", "--decision", 1, "--answer", "reject", status=0)
    assert (rejected["output"], calls(project, "1.2")[-1]) == ("Not bought.", ("model", "live"))
    project.run("check", status=0)
    assert export_and_pass(project).count("def test_") == 2
    assert "run_from" in export_and_pass(project, "1.1", "--from-step", 3)
    assert (len(mock_model.requests), ledger(project)) == (1, ["paid 40"])
    edit(project, "Be brief.", "Be kind.")
    assert "the prompt of model has changed" in run_pytest(project).stdout


@wide
def test_a_call_that_a_reviewer_has_edited_has_its_result(serve, project, mock_model):
    edited = {"type": "edit", "edited_action": {"name": "pay", "args": {"amount": 35}}}
    serve("agent", PURCHASE, {"decisions": [edited]})
    assert project.report("calls", 1, 4)["request"] == {"amount": 35}
    assert project.report("calls", 1, 5)["request"] is None
    project.run("check", status=0)
    export_and_pass(project)
    assert (mock_model.requests, ledger(project)) == ([], ["paid 35"])


@wide
async def test_the_screen_marks_what_is_from_the_thread(serve, project, monkeypatch):
    serve("agent", PURCHASE, APPROVE)
    monkeypatch.chdir(project.folder)
    async with using(ref="1.1") as user:
        await user.see("[thread]", "Bought it.")
        lines = user.screen.splitlines()
        assert any("[thread]" in line and "Bought it." in line for line in lines), user.screen


@wide
def test_a_waiting_thread_has_no_result_for_its_write(serve, project, mock_model):
    serve("agent", PURCHASE)
    held = project.report("resume", 1, "--answer", "approve", status=3)
    assert held["held"]["tool"] == "pay"
    assert not (project.folder / "ledger.txt").exists()
    project.run("resume", 1, "--pretend", status=0)
    assert "expect_writes" in export_and_pass(project)
    assert len(mock_model.requests) == 1


@wide
@pytest.mark.parametrize(
    "options",
    [
        ("--set", 'messages[0].content="Buy a rug"'),
        ("--stub", "price=unknown"),
        ("--model", "other-model"),
        ("--live",),
    ],
    ids=lambda options: options[0],
)
def test_a_change_has_the_model_asked(options, serve, project, mock_model):
    mock_model.models.add("other-model")
    serve("agent", PURCHASE, APPROVE)
    mock_model.script("Something else.")
    changed = project.report("replay", "1.1", "--step", 0, *options, status=0)
    assert (changed["output"], len(mock_model.requests)) == ("Something else.", 1)
    project.run("check", "1.2" if "--model" in options else 1, status=0)


@wide
def test_a_changed_prompt_is_never_the_same(serve, project, source, mock_model):
    serve("asks", ["Certainly."], "formal")
    edit(project, "Name the topic.", "Another node's prompt.")
    project.run("check", status=0)
    edit(project, "Be {tone}.", "Be very {tone}.")
    [found] = project.report("check", status=1)["branches"]
    assert (found["verdict"], "code has changed" in found["difference"]) == ("held", True)
    assert "import the thread again" in export_refusal(project)
    assert mock_model.requests == []
    assert project.report("check", "--live", status=1)["model_calls"]["live"] == 1


@wide
def test_a_changed_tool_runs_and_its_write_is_held(serve, project):
    serve("agent", PURCHASE, APPROVE)
    edit(project, '"""Pays."""', '"""Pays."""\n    amount += 1')
    held = project.report("replay", "1.1", "--decision", 1, "--answer", "approve", status=3)
    assert (held["held"]["tool"], ledger(project)) == ("pay", ["paid 40"])


@wide
def test_a_tool_really_runs_where_it_may_write(serve, project, mock_model):
    serve("agent", PURCHASE, APPROVE)
    project.run("replay", "1.1", "--decision", 1, "--answer", "approve", "--yes", status=0)
    assert (mock_model.requests, ledger(project)) == ([], ["paid 40", "paid 40"])
    project.run("check", status=0)


@wide
@pytest.mark.parametrize(
    ("name", "replies", "reason"),
    [
        ("rewords", ["Hello."], "does not hold its reply"),
        ("sorts", ["lamps", "Hello."], "several model calls"),
        ("structures", ['{"name": "lamps"}', "Hello."], "does not hold its reply"),
    ],
)
def test_a_reply_that_is_not_in_the_thread_is_refused(
    name, replies, reason, serve, project, mock_model
):
    serve(name, replies)
    refusal = export_refusal(project)
    assert reason in refusal and "--live" in refusal
    assert reason in project.report("check", status=1)["branches"][0]["difference"]
    assert mock_model.requests == []
    mock_model.script(*replies)
    project.run("replay", "1.1", "--step", 0, "--live", status=0)
    export_and_pass(project, "1.2")


@wide
def test_one_of_two_calls_does_not_keep_the_others_reply(serve, project, mock_model):
    serve("sorts", ["lamps", "Hello."])
    assert "several model calls" in project.run("replay", "1.1", "--step", 0, status=1).err
    assert mock_model.requests == []
    project.run("resume", "1.2", status=0)
    assert len(mock_model.requests) == 2


@wide
def test_a_reply_that_its_node_has_changed_is_doubted(serve, project):
    serve("signs", ["Hello."])
    replayed = project.run("replay", "1.1", "--step", 0, status=0)
    assert "may not be what the model said" in replayed.out + replayed.err
    assert project.report("check", "1.1", status=1)["branches"][0]["verdict"] == "differs"


@wide
def test_a_result_that_a_node_has_worded_itself_is_not_served(serve, project):
    serve("own_tools", [call("pay", amount=40)])
    assert calls(project, "1.1") == [("model", "thread")]
    assert project.report("replay", "1.1", "--step", 0, status=3)["held"]["tool"] == "pay"


@wide
def test_a_reply_comes_back_with_what_no_stub_could_say(serve, project, mock_model):
    edit(project, "max_retries=0", "use_responses_api=True")
    text = {"type": "output_text", "text": "<secret OPENAI_API_KEY>", "annotations": []}
    output = [
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "message", "id": "msg_1", "role": "assistant", "content": [text]},
    ]
    response = {"id": "resp_1", "created_at": 0, "model": "mock-model", "output": output}
    thread = serve("chats", [Raw([json.dumps(response).encode()], "application/json")])
    assert thread["state"]["messages"][-1]["reasoning"] == "Hm."
    assert project.report("replay", "1.1", "--step", 0, status=0)["state"] == thread["state"]
    export_and_pass(project)
    assert mock_model.requests == []


@wide
def test_an_anthropic_agent_replays_with_its_thinking(serve, project, mock_model, monkeypatch):
    uv, python = [sys.executable, "-m", "uv"], project.folder / ".venv/bin/python"
    subprocess.run([*uv, "venv", "-q", "--python", sys.executable, python.parents[1]], check=True)
    names = ("langchain", "langgraph", "langgraph-checkpoint-sqlite", "anthropic")
    packages = ["langchain-anthropic", *(f"{name}=={version(name)}" for name in names)]
    subprocess.run([*uv, "pip", "install", "-q", "--python", python, *packages], check=True)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", mock_model.origin)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    edit(project, "langchain_openai import ChatOpenAI", "langchain_anthropic import ChatAnthropic")
    edit(project, "ChatOpenAI(", "ChatAnthropic(")

    def reply(reason, *blocks):
        message = {"id": f"msg_{reason}", "type": "message", "role": "assistant", "model": "m"}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message |= {"content": blocks, "stop_reason": reason, "usage": usage}
        return Raw([json.dumps(message).encode()], "application/json")

    thinking = {"type": "thinking", "thinking": "It is cheap.", "signature": "c2ln"}
    use = {"type": "tool_use", "id": "toolu_1", "name": "pay", "input": {"amount": 40}}
    replies = reply("tool_use", thinking, use), reply("max_tokens", {"type": "text", "text": "Bou"})
    thread = serve("agent", replies, APPROVE, python=python)
    words = ("replay", "1.1", "--step", 0, "--keep-answers", "--stream")
    assert project.report(*words, status=0)["state"] == thread["state"]
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("OPENAI_API_KEY")
    project.run("check", status=0)
    export_and_pass(project, "1.1")
    assert (mock_model.requests, ledger(project)) == ([], ["paid 40"])
