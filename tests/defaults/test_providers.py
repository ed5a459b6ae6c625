"""Calls that name no model, replies that name no reason for their end, and tokens in parts."""

import pytest

from tests.models.steps import begin, events, graph, replay
from tests.models.test_apis import ANTHROPIC, ANTHROPIC_EVENTS, HI, RESPONSE, recorded, whole
from tests.support.mock_openai import DONE, Raw, chunk

AGENT = {"type": "agent_reference", "name": "desk"}
CHAT = {"model": "m", "messages": HI}
NO_REASON = {
    "choices": [{"message": {"role": "assistant", "content": "Hi"}, "finish_reason": None}]
}
TEXT = {"choices": [{"text": "Hi", "finish_reason": None}]}


async def test_each_is_recorded_and_replayed(open_controller, mock_model):
    chat = CHAT | {"model": mock_model.environment["OPENAI_MODEL"]}
    cases = [
        ("/deployments/small/embeddings?api-version=1", {"input": ["a"]}, whole({"data": [{}]})),
        ("/deployments/old/completions", {"prompt": "Begin"}, whole(TEXT)),
        ("/responses", {"input": "Hi", "agent_reference": AGENT}, whole(RESPONSE)),
        ("/responses", {"conversation": "c", "agent": AGENT}, whole(RESPONSE)),
        ("/chat/completions", chat, whole(NO_REASON)),
        ("/chat/completions", chat | {"stream": True}, Raw([chunk(content="Hi"), DONE])),
    ]
    controller, live = await recorded(open_controller, mock_model, cases)

    seen = await events(controller, "model")
    assert [event.get("error") for event in seen] == [None] * len(cases)
    assert seen[0]["model"] == "small" and await events(controller, "warning") == []
    assert (await replay(controller, {}))["state"] == live["state"]
    assert len(mock_model.requests) == len(cases)


async def test_every_iteration_of_a_call_is_counted(open_controller, mock_model):
    own = {"input_tokens": 10, "output_tokens": 5}
    compaction = {"type": "compaction", "input_tokens": 1_000, "output_tokens": 100}
    usage = own | {"iterations": [compaction, own | {"type": "message"}]}
    stream = [*ANTHROPIC_EVENTS[:-1], ANTHROPIC_EVENTS[-1] | {"usage": usage}]
    replies = [whole(ANTHROPIC | {"usage": usage}), Raw(stream)]
    replies.append(whole(ANTHROPIC | {"usage": own | {"iterations": [compaction]}}))
    cases = [("/messages", CHAT, reply) for reply in replies]
    controller, _ = await recorded(open_controller, mock_model, cases)

    counted = [event["tokens"] for event in await events(controller, "model")]
    assert counted == [{"input": 1_010, "output": 105}] * 3


@pytest.mark.parametrize("body", [{"prompt": {"id": "p"}}, {"agent_reference": AGENT}])
async def test_a_chosen_model_is_used_or_the_step_is_refused(open_controller, mock_model, body):
    mock_model.script(whole(RESPONSE))
    controller = await open_controller(graph("on_httpx.py"), model="other")
    report = await begin(controller, {"calls": [{"path": "/responses", "body": body}]}, {})
    if "prompt" in body:
        assert mock_model.requests == [body | {"model": "other"}]
    else:
        assert report["status"] == "failed" and mock_model.requests == []
