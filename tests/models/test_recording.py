"""Which calls get a recorded reply, whatever client made them."""

import itertools
import json

import pytest

from graphdebug.core.completions import BodyReader, Completion
from tests.models.steps import begin, events, go, graph, replay
from tests.support.mock_openai import DONE, MODEL, Raw, Refusal, Reply, chunk
from tests.support.policies import options_with

HELLO = {"model": MODEL, "messages": [{"role": "user", "content": "Hello"}]}


@pytest.fixture
async def controller(open_controller, mock_model):
    return await open_controller(graph("on_httpx.py"))


async def send(controller, *calls):
    return (await begin(controller, {"calls": list(calls)}, {}))["state"]["responses"]


async def send_again(controller, change=None, branch=1):
    return (await replay(controller, change or {}, branch=branch))["state"]["responses"]


async def test_every_way_of_sending_is_recorded_and_gets_its_own_bytes_back(controller, mock_model):
    mock_model.compress = True
    ways = itertools.product(("httpx", "httpx2"), ("sync", "async", "thread", "relay"), (0, 1))
    calls = [
        {"library": library, "how": how, "body": {**HELLO, "stream": bool(stream)}}
        for library, how, stream in ways
    ]
    live = await send(controller, *calls)
    replies = [event["reply"]["content"] for event in await events(controller, "model")]
    assert replies == [f"Reply number {number}." for number in range(1, 17)]
    assert await events(controller, "effect") == []

    assert await send_again(controller) == live
    assert len(mock_model.requests) == 16
    assert {(e["node"], e["origin"]) for e in await events(controller, "model")} == {
        ("send", "recorded")
    }


@pytest.mark.parametrize("stream", [True, False])
async def test_a_reply_comes_back_streamed_or_not_as_it_is_asked_for(
    controller, mock_model, stream
):
    mock_model.script(Reply("Paying 李 \u2028 now", [("pay", {"amount": 5}), ("log", {})]))
    usage = {"stream_options": {"include_usage": True}}
    [live] = await send(
        controller, {"body": {**HELLO, "stream": stream, **(usage if stream else {})}}
    )
    [recorded] = await send_again(controller, {"stream": not stream, **usage})

    def read(text):
        reader, completion = BodyReader(), Completion()
        for each in reader.feed(text.encode()) + reader.finish():
            completion.add(each)
        return completion.message, completion.finish_reason, completion.usage

    assert len(mock_model.requests) == 1
    assert recorded.startswith("data: ") is not stream
    assert read(recorded) == read(live) and len(read(live)[0]["tool_calls"]) == 2


async def test_generated_call_ids_do_not_make_a_request_differ(controller, mock_model):
    def conversation(call_id, account):
        function = {"name": "find", "arguments": json.dumps({"id": account})}
        calls = [{"id": call_id, "type": "function", "function": function}]
        result = {"role": "tool", "tool_call_id": call_id, "content": "Found"}
        return {"messages": [{"role": "assistant", "tool_calls": calls}, result]}

    live = await send(controller, {"body": HELLO | conversation("call_a", "x")})
    assert await send_again(controller, conversation("call_b", "x")) == live
    assert await send_again(controller, conversation("call_a", "y")) != live
    assert await send_again(controller, {"temperature": 0.5}) != live
    assert len(mock_model.requests) == 3


async def test_failed_calls_are_events_and_are_not_replayed(controller, mock_model):
    mock_model.script(
        Refusal(500, "Overheated"),
        Raw([chunk(content="Half a")]),
        Raw([chunk(content="Half a")], drop=True),
        Raw([{"object": "error", "message": "Out of memory"}, DONE]),
        Raw([b'{"choices": [7]}'], "application/json"),
    )
    await send(controller, *[{"body": HELLO}] * 5)
    errors = [event["error"] for event in await events(controller, "model")]
    causes = ("HTTP 500: Overheated", "cut off", "cut off", "Out of memory", "not in the form")
    assert all(cause in error for cause, error in zip(causes, errors, strict=True)), errors

    assert all("Reply number" in text for text in await send_again(controller))


async def test_a_retry_asks_again_and_a_replay_gets_the_reply_that_was_kept(controller, mock_model):
    mock_model.script("Unusable")
    assert (await begin(controller, {"calls": [{"body": HELLO}]}, {}))["status"] == "failed"
    kept = (await go(controller))["state"]["responses"]

    assert "Reply number 1." in kept[0]
    assert await send_again(controller) == kept and len(mock_model.requests) == 2


async def test_another_run_shares_no_recording(controller, open_controller):
    other = await open_controller(graph("on_httpx.py"))
    assert await send(controller, {"body": HELLO}) != await send(other, {"body": HELLO})


async def test_live_ignores_recordings_and_each_branch_then_replays_its_own(
    controller, open_controller, mock_model
):
    first = await send(controller, {"body": HELLO})
    second = await send_again(
        await open_controller(controller.ref, options_with(recordings="fresh", yes=True))
    )

    assert second != first
    assert await send_again(controller, branch=2) == second
    assert await send_again(controller, branch=1) == first
    assert len(mock_model.requests) == 2


async def test_a_node_that_finished_beside_a_failure_keeps_its_call(
    open_controller, mock_model, project
):
    project.write(
        "flow.py",
        """
        import os, httpx
        from pydantic import BaseModel
        from graphdebug import START, StateGraph

        class State(BaseModel):
            body: dict

        def ask(state):
            headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
            url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
            httpx.post(url, json=state.body, headers=headers, verify=False)

        graph = StateGraph(State).add_node("ask", ask).add_node("fail", lambda state: 1 / 0)
        graph.add_edge(START, "ask").add_edge(START, "fail")
        """,
    )
    controller = await open_controller("flow.py")
    report = await begin(controller, {"body": HELLO})

    assert (report["status"], report["path"]) == ("failed", ["ask"])
    assert [call.node for call in await controller.history.calls(1)] == ["ask"]
