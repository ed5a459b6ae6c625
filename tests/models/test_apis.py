"""Calls to each provider's own API read as a conversation, and are replayed."""

import json

from tests.models.steps import begin, events, graph, replay
from tests.sdks.mock import amazon_events
from tests.support.mock_openai import Raw

HI = [{"role": "user", "content": "Hi"}]
ARGS = {"amount": 5}
TOKENS = {"input_tokens": 3, "output_tokens": 4}


def whole(document):
    return Raw([json.dumps(document).encode()], "application/json")


def binary(events, end=None):
    content_type, body = amazon_events(pair for event in events for pair in event.items())
    return Raw([body[:end]], content_type)


RESPONSE = {
    "status": "completed",
    "error": None,
    "output": [
        {"type": "reasoning", "summary": []},
        {"type": "message", "content": [{"type": "output_text", "text": "On it"}]},
        {"type": "function_call", "call_id": "c", "name": "pay", "arguments": '{"amount": 5}'},
    ],
    "usage": TOKENS,
}
RESPONSE_EVENTS = [
    {"type": "response.created", "response": {"status": "in_progress", "output": []}},
    {"type": "response.output_text.delta", "delta": "On it"},
    {"type": "response.completed", "response": RESPONSE},
]
TOOL_USE = {"type": "tool_use", "id": "c", "name": "pay", "input": ARGS}
ANTHROPIC = {
    "content": [{"type": "text", "text": "On it"}, TOOL_USE],
    "stop_reason": "tool_use",
    "usage": TOKENS,
}
ANTHROPIC_EVENTS = [
    b"event: message_start\n",
    {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 3}}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"text": "On it"}},
    {"type": "content_block_start", "index": 1, "content_block": {**TOOL_USE, "input": {}}},
    {"type": "content_block_delta", "index": 1, "delta": {"partial_json": '{"amount": 5}'}},
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 4}},
]
GEMINI_PARTS = [{"text": " it"}, {"functionCall": {"name": "pay", "args": ARGS}}]
GEMINI_EVENTS = [
    {"candidates": [{"content": {"parts": [{"text": "On"}]}}]},
    {
        "candidates": [{"content": {"parts": GEMINI_PARTS}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 3, "candidatesTokenCount": 4},
    },
]
OLLAMA_LINES = [
    json.dumps(line).encode() + b"\n"
    for line in (
        {"message": {"content": "On it"}, "done": False},
        {"message": {"tool_calls": [{"function": {"name": "pay", "arguments": ARGS}}]}},
        {"message": {"content": ""}, "done": True, "prompt_eval_count": 3, "eval_count": 4},
    )
]
COHERE_CALL = {"id": "c", "function": {"name": "pay", "arguments": ""}}
COHERE_EVENTS = [
    {"type": "content-delta", "delta": {"message": {"content": {"text": "On it"}}}},
    {"type": "tool-call-start", "delta": {"message": {"tool_calls": COHERE_CALL}}},
    {
        "type": "tool-call-delta",
        "delta": {"message": {"tool_calls": {"function": {"arguments": '{"amount": 5}'}}}},
    },
    {"type": "message-end", "delta": {"finish_reason": "TOOL_CALL", "usage": {"tokens": TOKENS}}},
]
INTERACTION_CALL = {"type": "function_call", "id": "c", "name": "pay", "arguments": {}}
INTERACTION_USAGE = {"total_input_tokens": 3, "total_output_tokens": 1, "total_thought_tokens": 3}
INTERACTION_EVENTS = [
    {"event_type": "interaction.created", "interaction": {"status": "in_progress"}},
    {"event_type": "step.start", "index": 0, "step": {"type": "model_output"}},
    {"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": "On it"}},
    {"event_type": "step.start", "index": 1, "step": INTERACTION_CALL},
    {
        "event_type": "step.delta",
        "index": 1,
        "delta": {"type": "arguments_delta", "arguments": '{"amount": 5}'},
    },
    {
        "event_type": "interaction.completed",
        "interaction": {"status": "requires_action", "usage": INTERACTION_USAGE},
    },
]
CONVERSE = {"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}
CONVERSE_CALL = {"toolUse": {"toolUseId": "c", "name": "pay"}}
CONVERSE_EVENTS = [
    {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": "On it"}}},
    {"contentBlockStart": {"contentBlockIndex": 1, "start": CONVERSE_CALL}},
    {
        "contentBlockDelta": {
            "contentBlockIndex": 1,
            "delta": {"toolUse": {"input": '{"amount": 5}'}},
        }
    },
    {"messageStop": {"stopReason": "tool_use"}},
    {"metadata": {"usage": {"inputTokens": 1, "cacheReadInputTokens": 2, "outputTokens": 4}}},
]
STREAMS = [
    ("/v2/chat", {"model": "m", "messages": HI, "stream": True}, COHERE_EVENTS),
    ("/interactions", {"model": "m", "input": "Hi", "stream": True}, INTERACTION_EVENTS),
    ("/responses", {"model": "m", "input": HI, "stream": True}, RESPONSE_EVENTS),
    ("/messages", {"model": "m", "messages": HI, "stream": True}, ANTHROPIC_EVENTS),
    ("/models/m:streamGenerateContent", {"contents": [{"parts": [{"text": "Hi"}]}]}, GEMINI_EVENTS),
    ("/api/chat", {"model": "m", "messages": HI}, OLLAMA_LINES),
]


async def recorded(open_controller, mock_model, cases):
    mock_model.script(*(reply for _, _, reply in cases))
    controller = await open_controller(graph("on_httpx.py"))
    calls = [{"path": path, "body": body} for path, body, _ in cases]
    return controller, await begin(controller, {"calls": calls}, {})


async def test_each_api_reads_as_the_same_conversation_and_replays(open_controller, mock_model):
    cases = [
        ("/responses", {"model": "m", "input": "Hi"}, whole(RESPONSE)),
        ("/messages", {"model": "m", "messages": HI}, whole(ANTHROPIC)),
        ("/model/m/converse-stream", CONVERSE, binary(CONVERSE_EVENTS)),
        *((path, body, Raw(parts)) for path, body, parts in STREAMS),
    ]
    controller, live = await recorded(open_controller, mock_model, cases)

    seen = await events(controller, "model")
    assert len(seen) == len(cases)
    for event in seen:
        assert "error" not in event, event
        assert [(each["type"], each["content"]) for each in event["messages"]] == [("human", "Hi")]
        [call] = event["reply"]["tool_calls"]
        assert (event["reply"]["content"], call["name"], call["args"]) == ("On it", "pay", ARGS)
        assert (event["model"], event["tokens"]) == ("m", {"input": 3, "output": 4})
    assert (await replay(controller, {}))["state"] == live["state"]
    assert len(mock_model.requests) == len(cases)


async def test_a_cut_stream_is_a_failed_call_in_each_api(open_controller, mock_model):
    cases = [(path, body, Raw(parts[:-1])) for path, body, parts in STREAMS]
    cases.append(("/model/m/converse-stream", CONVERSE, binary(CONVERSE_EVENTS[:-1], end=-3)))
    controller, _ = await recorded(open_controller, mock_model, cases)

    errors = [event["error"] for event in await events(controller, "model")]
    assert errors == ["the reply was cut off before its end"] * len(cases)


async def test_embeddings_are_model_calls_and_a_chat_service_is_an_effect(
    open_controller, mock_model
):
    text = {"choices": [{"text": "Once", "finish_reason": "stop"}]}
    cases = [
        ("/embeddings", {"model": "m", "input": ["a", [1, 2]]}, whole({"data": [{}, {}]})),
        ("/completions", {"model": "m", "prompt": "Begin"}, whole(text)),
        ("/rooms/7/messages", {"text": "Shipped"}, whole({"sent": True})),
    ]
    controller, _ = await recorded(open_controller, mock_model, cases)

    embedding, completion = await events(controller, "model")
    assert [each["content"] for each in embedding["messages"]] == ["a", "<tokens>"]
    assert embedding["reply"]["content"] == "<2 embeddings>"
    assert completion["reply"]["content"] == "Once"
    [effect] = await events(controller, "effect")
    assert effect["detail"] == f"POST {mock_model.url}/rooms/7/messages"
