"""A replay pays for no call that its run has made, in our runtime and in LangGraph."""

import pytest

from tests.models.steps import begin, events, go, graph, line_of, replay
from tests.support.policies import options_with

REQUEST = {"request": "Plan the move"}
APPROVED = {"status": "approved", "note": "Go ahead"}


@pytest.mark.long
@pytest.mark.parametrize(
    "target", ["approval", graph("on_chat_openai.py:approval")], ids=["ours", "langgraph"]
)
async def test_only_a_changed_prompt_is_sent_and_offline_refuses_it(
    open_controller, mock_model, target
):
    controller = await open_controller(target)
    first = await begin(controller, REQUEST, APPROVED)
    rejected = await replay(controller, {"status": "rejected"})
    again = await replay(controller, APPROVED)

    assert len(mock_model.requests) == 2
    assert again["branch"] == "1.3" and again["model_calls"] == {"live": 2, "recorded": 1}
    assert again["output"] == first["output"] != rejected["output"]
    assert (first["tokens"], rejected["tokens"], again["tokens"]) == (36, 18, 36)
    assert first["warnings"] == []
    draft, summary = await events(controller, "model")
    assert (draft["node"], draft["origin"]) == ("draft_action", "live")
    assert (draft["model"], draft["tokens"]) == ("mock-model", {"input": 11, "output": 7})
    assert draft["request"] == mock_model.requests[0]
    assert draft["messages"][-1] == {"type": "human", "content": "Plan the move", "tool_calls": []}
    assert (summary["origin"], summary["reply"]["content"]) == ("recorded", "Reply number 2.")
    assert await events(controller, "effect") == []

    changed = await replay(controller, {"status": "approved", "note": "Tomorrow"})
    assert len(mock_model.requests) == 3 and changed["output"] != first["output"]

    offline = await open_controller(controller.ref, options_with(offline=True, yes=True))
    assert (await replay(offline, APPROVED))["output"] == first["output"]
    refused = await replay(offline, {"status": "approved", "note": "Next week"})
    assert refused["error"].startswith("approval_summary_agent_node: --offline has no recording")
    assert len(mock_model.requests) == 3

    await controller.seek(offline.branch)
    assert (await go(controller))["status"] == "done"
    assert "Next week" in mock_model.requests[3]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "target",
    [
        "on_our_runtime.py:twins",
        pytest.param("on_chat_openai.py:twins", marks=pytest.mark.long),
        pytest.param("on_chat_openai.py:sent_twins", marks=pytest.mark.long),
    ],
)
async def test_equal_calls_in_parallel_get_their_own_replies(open_controller, mock_model, target):
    controller = await open_controller(graph(target))
    first = (await begin(controller, REQUEST, "left"))["state"]
    second = (await replay(controller, "right"))["state"]

    assert mock_model.requests == [mock_model.requests[0]] * 2
    assert (second["left"], second["right"]) == (first["left"], first["right"])
    assert first["left"] != first["right"]


@pytest.mark.parametrize(
    ("file", "calling"),
    [("on_our_runtime.py", "completions.create"), ("on_chat_openai.py", "Draft an action")],
)
@pytest.mark.long
async def test_work_before_an_interrupt_is_warned_of_and_really_happens_again(
    open_controller, mock_model, project, file, calling
):
    controller = await open_controller(graph(f"{file}:eager"))
    paused = await begin(controller, {"request": str(project.folder / "draft.txt")})

    call, effect = paused["warnings"]
    assert (call["node"], call["file"]) == ("review", graph(file))
    assert call["line"] == line_of(file, calling)
    assert "review calls a model before interrupt()" in call["message"]
    assert effect["line"] == line_of(file, "write_text") and "changes a file" in effect["message"]

    done = await go(controller, "yes")
    assert paused["interrupts"][0]["payload"] == "Reply number 1."
    assert done["state"]["action"] == "Reply number 2."
    assert (await replay(controller, "no"))["state"]["action"] == "Reply number 2."
    assert len(mock_model.requests) == 2
