"""What a node does outside its state is noted, named before a replay, and refused offline."""

import json
from itertools import chain

from tests.models.steps import begin, events, go, graph, line_of, replay
from tests.support.policies import options_with

FILE = "with_effects.py"


async def test_each_effect_is_one_event_under_its_node(open_controller, mock_model, project):
    project.write("helper.py", "")
    origin, address = mock_model.origin, f"127.0.0.1:{mock_model.server_port}"
    expected = {
        "with_httpx": [("request", f"POST {origin}/mail")],
        "with_urllib": [("request", f"GET {origin}/urllib")],
        "with_requests": [("request", f"PUT {origin}/requests")],
        "with_socket": [("connection", address)],
        "with_asyncio": [("connection", address)],
        "processes": [("process", "echo run"), ("process", "true")],
        "files": [
            ("file", "draft.txt"),
            ("file", "sent.txt"),
            ("file", "draft.txt (removed)"),
            ("file", "sent.txt (removed)"),
        ],
        "threads": [("file", "thread.txt"), ("file", "pool.txt")],
        "harmless": [],
    }
    controller = await open_controller(graph(FILE))
    report = await begin(controller, {}, list(expected))

    prepared, *seen = await events(controller, "effect")
    assert (report["status"], report["warnings"]) == ("done", [])
    assert (prepared["node"], prepared["detail"]) == ("prepare", "prepared.txt")
    assert [(each["type"], each["detail"]) for each in seen] == [*chain(*expected.values())]
    assert {(each["node"], each["file"]) for each in seen} == {("act", graph(FILE))}
    assert seen[0]["line"] == line_of(FILE, "httpx.post")
    assert seen[-1]["line"] == line_of(FILE, "pool.submit")
    assert mock_model.visits == ["POST /mail?token=hidden", "GET /urllib", "PUT /requests"]


async def test_offline_fails_the_node_that_connects(open_controller, mock_model):
    controller = await open_controller(graph(FILE), options_with(offline=True, yes=True))
    assert (await begin(controller, {}, ["files", "processes"]))["status"] == "done"

    ways = ("with_httpx", "with_urllib", "with_requests", "with_socket", "with_asyncio", "by_name")
    for deed in (*ways, "swallowing"):
        report = await replay(controller, [deed])
        assert report["error"].startswith("act: --offline refused "), deed
        assert f":{mock_model.server_port}" in report["error"]
    assert mock_model.visits == []

    assert (await go(await open_controller(controller.ref)))["status"] == "done"
    assert len(mock_model.visits) == 1


def test_a_replay_names_what_may_run_again_before_it_runs(project, mock_model):
    project.run("run", graph(FILE), "--answer", json.dumps(["with_urllib"]), status=0)
    effect = f"request GET {mock_model.origin}/urllib"

    text = project.run("replay", "1.1", "--decision", 1, status=3).out
    assert "May run again: act\n" in text
    assert f"last time, act had this effect: {effect}\n" in text
    report = project.report("replay", "1.1", "--decision", 1, "--answer", "[]", status=0)
    assert report["may_run_again"] == [
        {"node": "gate", "effects": [], "tools": []},
        {"node": "act", "effects": [effect], "tools": []},
    ]
    assert mock_model.visits == ["GET /urllib"]


def test_only_what_the_answer_will_repeat_is_warned_of(project):
    project.write(
        "flow.py",
        """
        import operator
        from pathlib import Path
        from typing import Annotated
        from pydantic import BaseModel
        from graphdebug import START, Message, Model, StateGraph, ToolCall, interrupt

        class State(BaseModel):
            messages: Annotated[list[Message], operator.add] = []

        def careful() -> None:
            interrupt("Write?")
            Path("after.txt").touch()

        def hasty() -> None:
            Path("before.txt").touch()
            interrupt("Write?")

        def model(messages):
            calls = [] if messages else [ToolCall(name="careful"), ToolCall(name="hasty")]
            return Message(type="ai", tool_calls=calls)

        graph = StateGraph(State).add_node("beside", lambda state: Path("beside.txt").touch())
        graph.add_agent_node("agent", model=Model(stand_in=model), tools=[careful, hasty])
        graph.add_edge(START, "agent").add_edge(START, "beside")
        """,
    )
    result = project.run("run", "flow.py", "--answer", "yes", "--json", status=3)

    [warning] = result.json["warnings"]
    assert (warning["node"], warning["line"]) == ("agent", 15)
    assert warning["message"].startswith("agent changes a file (before.txt) before interrupt()")
    assert result.err == f"graphdebug: {warning['message']} (flow.py:15)\n"
