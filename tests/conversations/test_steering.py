"""All that a program can do at a pause. The expected values are plain LangGraph's."""

import json
import subprocess
import sys

import pytest

from graphdebug.core.checkpoints import Change
from graphdebug.debugger.replay.replayer import Replayer
from tests.conversations.chats import GRAPHS, NATIVE_ORDER
from tests.support.controllers import refused

ORDER = {"price": 20, "trail": ["in"]}
TRPC_GATE = """
from trpc_agent_sdk.dsl.graph import START, State, StateGraph, interrupt
async def gate(state):
    interrupt({"ask": "Go?"})
graph = StateGraph(State)
graph.add_node("gate", gate)
graph.add_edge(START, "gate")
"""


async def finished(controller, answer=None, **extras):
    if answer:
        await controller.answer(controller.waiting().id, answer, **extras)
    await controller.run()
    return controller.head.state


@pytest.mark.parametrize("target", [f"{GRAPHS}:order", NATIVE_ORDER], ids=["langgraph", "native"])
async def test_the_ways_to_leave_a_question(open_controller, target):
    controller = await open_controller(target)
    await controller.start(ORDER)
    await controller.run()
    pause = controller.head.checkpoint.step

    state = await finished(controller, "yes", goto="audit")
    assert state["trail"] == ["in", "audit", "check yes at 20", "ship"]

    await controller.seek(1, pause)
    state = await finished(controller, "yes", update={"price": 7, "trail": ["clerk"]})
    assert state["trail"] == ["in", "clerk", "check yes at 7", "ship"]

    await controller.seek(1, pause)
    await controller.start({"price": 99, "trail": ["changed"]}, skip_question=True)
    assert (await controller.run()).reason == "paused"
    state = await finished(controller, "yes")
    assert state["trail"] == ["in", "changed", "check yes at 99", "ship"]

    await controller.seek(1, pause)
    await controller.update({"trail": ["by hand"]}, "check")
    assert (await finished(controller))["trail"] == ["in", "by hand", "ship"]

    await controller.seek(1, pause)
    for values, node, cause in [
        ({"prize": 1}, "", "prize"),
        ({"trail": 1}, "", "trail|list"),
        ([], "", "an update is an object"),
        ({}, "nobody", "has no node 'nobody'"),
    ]:
        with refused(cause):
            await controller.update(values, node)
    assert (await finished(controller, "no"))["trail"] == ["in", "check no at 20", "ship"]


@pytest.mark.long
async def test_a_message_is_appended_edited_and_deleted_with_its_hidden_fields(open_controller):
    controller = await open_controller(f"{GRAPHS}:fields")
    await controller.start({"messages": [{"role": "user", "content": "hi"}]})
    shown = (await finished(controller))["messages"]
    assert shown[2]["artifact"] == {"rows": "ARTIFACT"} and shown[3]["status"] == "error"
    assert (shown[4]["finish_reason"], shown[4]["reasoning"]) == ("length", "THOUGHT")

    await controller.edit([Change(("messages",), [*shown[:4], shown[4] | {"content": "new"}])])
    await controller.edit([Change(("messages", 5), {"type": "human", "content": "more"})])
    await controller.edit([Change(("messages", 0), removes=True)])
    await controller.run()
    state = await finished(controller, "yes")
    assert [m["content"] for m in state["messages"]] == [
        "",
        "12",
        "13",
        "new",
        "more",
        "new HIDDEN",
    ]


async def test_later_turns_are_sent_again_until_they_no_longer_fit(open_controller):
    controller = await open_controller(f"{GRAPHS}:echoes")
    for text, answer in [("Ada here", None), ("$5", "yes"), ("$6", "no"), ("bye", None)]:
        await controller.start({"messages": [{"role": "user", "content": text}]})
        await controller.run()
        await finished(controller, answer)

    async def replayed_with(first):
        later = await Replayer.after(controller, 1, 0)
        await controller.seek(1, 0)
        await controller.edit([Change(("messages", 0, "content"), first)])
        return await later.carry_over(), later

    stop, _ = await replayed_with("Ada again")
    replies = [each["content"] for each in controller.head.state["messages"][1::2]]
    assert (stop.reason, replies) == ("done", ["ok: Ada again", "yes: $5", "no: $6", "ok: bye"])

    stop, _ = await replayed_with("Bob")
    assert stop.reason == "paused"
    assert "turn 2 no longer fits" in stop.detail and "2 later turns not sent" in stop.detail

    stop, later = await replayed_with("trust me")
    assert stop.reason == "misfit" and 'did not ask "$5 for Ada?" again' in stop.detail
    assert "turn 3" in (await later.carry_over()).detail


@pytest.mark.wide
@pytest.mark.long
@pytest.mark.parametrize("mode", ["--sync", "--async"])
def test_an_update_at_a_static_pause_runs_the_routers(project, mode):
    assert "--update V" in project.run("run", f"{GRAPHS}:after", "--input", "hi", mode).out
    report = project.report("resume", "1", "--update", '{"verdict": "ok"}', status=0)
    assert (report["branch"], report["state"]["result"]) == ("1.1", "published, 2 messages")

    report = project.report("replay", "1", "--step", 0, "--keep-inputs", status=0)
    assert report["state"]["result"] == "published, 2 messages"

    project.run("run", f"{GRAPHS}:before", "--input", "hi", mode, status=3)
    update = json.dumps({"verdict": "ok", "messages": [{"role": "user", "content": "fine"}]})
    report = project.report("resume", "2", "--update", update, "--as-node", "person", status=0)
    assert report["state"]["result"] == "published, 3 messages"


@pytest.mark.wide
def test_steered_branches_are_exported_as_tests_that_pass(project):
    project.run("run", f"{GRAPHS}:order", "--input", json.dumps(ORDER), status=3)
    assert "--answer" in project.refusal("resume", "1", "--goto", "audit", "--json")
    assert "--input" in project.refusal("resume", "1", "--skip-question")
    project.run("resume", "1", "--input", '{"price": 99}', "--skip-question", status=3)
    steered = ("--answer", "yes", "--goto", "audit", "--update", '{"price": 7}')
    report = project.report("resume", "1", *steered, status=0)
    assert report["state"]["trail"] == ["in", "audit", "check yes at 7", "ship"]
    report = project.report("replay", "1.1", "--step", 1, "--keep-inputs", status=0)
    assert report["state"]["trail"] == ["in", "audit", "check yes at 7", "ship"]
    project.run("replay", "1.1", "--step", 1, "--update", "{}", "--as-node", "check", status=0)

    project.run("export", "1.1", "1.3", "--output", "test_it.py", status=0)
    tests = subprocess.run(
        [sys.executable, "-m", "pytest", "test_it.py"], cwd=project.folder, capture_output=True
    )
    assert b"2 passed" in tests.stdout, tests.stdout


@pytest.mark.wide
def test_trpc_agent_says_what_it_cannot_do(project):
    project.write("agent.py", TRPC_GATE)
    project.run("run", "agent.py", "--input", "hi", status=3)
    for words, action in [
        (["--update", "{}"], "update the state"),
        (["--answer", "{}", "--goto", "gate"], "go to a node"),
        (["--input", "no", "--skip-question"], "skip a question"),
    ]:
        refusal = project.report("resume", "1", *words, status=2)["error"]
        assert f"can't {action} in tRPC-Agent" in refusal


@pytest.mark.sampled("native")
@pytest.mark.long
@pytest.mark.parametrize("engine", ["native", "trpc"])
async def test_messages_are_changed_in_the_other_engines(project, open_controller, engine):
    project.write("agent.py", TRPC_GATE)
    controller = await open_controller({"native": "bank", "trpc": "agent.py"}[engine])
    await controller.start({"messages": [{"role": "user", "content": "hi"}]})
    await controller.edit([Change(("messages",), [{"type": "human", "content": "hi"}])])
    await controller.edit([Change(("messages", 1), {"type": "human", "content": "more"})])
    await controller.edit([Change(("messages", 1, "content"), "less")])
    await controller.edit([Change(("messages", 0), removes=True)])
    assert controller.head.state["messages"] == [
        {"type": "human", "content": "less", "tool_calls": []}
    ]


@pytest.mark.long
def test_a_command_prints_what_explains_a_tool_bug(project):
    out = project.run("run", f"{GRAPHS}:fields", "--input", "hi", status=3).out
    for remark in ("eur failed: 13", "reasoning: THOUGHT", "BROKEN", "finish reason: length"):
        assert remark in out
