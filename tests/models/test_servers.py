"""Our client against each way in which a compatible server departs from OpenAI."""

import json
from typing import NamedTuple

import pytest

from graphdebug import START, GraphError, Model, ModelError, Run, StateGraph
from tests.models.chat import HELLO, Chat, new_run, said
from tests.support.mock_openai import DONE, KEY, MODEL, USAGE, Raw, Refusal, Reply, call, chunk


def piece(name=None, arguments="", **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


def calling(*pieces, reason="tool_calls"):
    return Raw([*(chunk(tool_calls=[each]) for each in pieces), chunk(reason), DONE])


ONE, TWO = '{"number": 1}', '{"number": 2}'
TWO_CALLS = {
    "openai": Reply(calls=[("double", ONE), ("double", TWO)]),
    "interleaved": calling(
        piece("double", index=0, id="a"),
        piece("double", index=1, id="b"),
        piece(None, ONE, index=0),
        piece(None, TWO, index=1),
    ),
    "gemini: no index, empty ids, stop": calling(
        piece("double", ONE, id=""), piece("double", TWO, id=""), reason="stop"
    ),
    "ollama: no index": calling(piece("double", ONE, id="a"), piece("double", TWO, id="b")),
    "ollama: index always 0": calling(
        piece("double", ONE, index=0, id="a"), piece("double", TWO, index=0, id="b")
    ),
    "one id twice": calling(
        piece("double", ONE, index=0, id="a"), piece("double", TWO, index=1, id="a")
    ),
    "name in every piece": calling(
        piece("double", ONE[:4], index=0, id="a"),
        piece("double", ONE[4:], index=0, id="a"),
        piece("double", "", index=0, id="a"),
        piece("double", TWO, index=1, id="b"),
    ),
    "arguments as objects": calling(
        piece("double", {"number": 1}, index=0), piece("double", {"number": 2}, index=1)
    ),
}
WHOLE = {"choices": [{"message": {"content": "Hi 李"}, "finish_reason": "stop"}]}
EVENT = f"data:{json.dumps(chunk('stop', content='Hi 李'), ensure_ascii=False)}".encode()
TEXTS = {
    "azure: no choices, no delta": Raw(
        [
            {"choices": [], "prompt_filter_results": []},
            chunk(content="Hi 李"),
            {"choices": [{"index": 0, "content_filter_results": {}}]},
            chunk("stop"),
            {"choices": [], "usage": USAGE},
        ]
    ),
    "vllm: reasoning": Raw([chunk(reasoning="Hmm"), chunk("stop", content="Hi 李"), DONE]),
    "not streamed": Raw([json.dumps(WHOLE, indent=2).encode()], "application/json"),
    "comments, CRLF, a byte at a time": Raw(
        [bytes([byte]) for byte in b": wait\r\n\r\n" + EVENT + b"\r\n\r\n"]
    ),
    "no last newline": Raw([EVENT]),
    "a refusal": Raw([chunk(refusal="Hi 李"), chunk("stop"), DONE]),
}
HALF = chunk(content="Transfer the")
NO_REPLIES = {
    "ends cleanly": (Raw([HALF]), "cut off"),
    "ends with DONE": (Raw([HALF, DONE]), "cut off"),
    "drops": (Raw([HALF], drop=True), "cut off"),
    "aborts": (Raw([HALF, chunk("abort"), DONE]), "cut off"),
    "flat error": (Raw([HALF, {"object": "error", "message": "No memory"}, DONE]), "No memory"),
    "nested error": (Raw([HALF, {"error": {"message": "Overloaded"}}]), "Overloaded"),
    "filtered": (Raw([HALF, chunk("content_filter"), DONE]), "content filter"),
    "a web page": (Raw([b"<html>Welcome</html>"], "text/html"), "sent no chat completion"),
    "vllm: cut arguments": (calling(piece("double", ONE[:-3], index=0)), "not a JSON object"),
    "token limit": (calling(piece("today", index=0), reason="length"), "token limit"),
    "a list": (Reply(calls=[("double", "[1]")]), "double are not a JSON object"),
    "wrong type": (call("double", number="two"), "don't fit tool double .number: "),
    "unknown tool": (call("triple", number=1), "'triple', which is not one of"),
}


@pytest.mark.parametrize("name", TWO_CALLS)
def test_two_tool_calls_stay_apart(mock_model, name):
    mock_model.script(TWO_CALLS[name], "Done")
    run = new_run().start(HELLO)

    assert said(run, "tool") == ["2", "4"] and said(run, "ai")[-1] == "Done"


@pytest.mark.parametrize("name", TEXTS)
def test_text_arrives_whole(mock_model, name):
    mock_model.script(TEXTS[name])
    assert said(new_run().start(HELLO), "ai") == ["Hi 李"]


@pytest.mark.parametrize("name", NO_REPLIES)
def test_what_is_no_reply_fails_the_step_and_a_resume_asks_again(mock_model, name):
    response, cause = NO_REPLIES[name]
    mock_model.script(response, "Whole")
    run = new_run()

    with pytest.raises(ModelError, match=cause):
        run.start(HELLO)
    assert said(run, "ai") == []
    assert said(run.resume(), "ai") == ["Whole"]


def test_a_tool_without_parameters_may_get_no_arguments(mock_model):
    mock_model.script(calling(piece("today", index=0, id="a")))
    assert said(new_run().start(HELLO), "tool") == ["Monday"]


def test_a_declined_call_gets_its_tool_message_too(mock_model):
    mock_model.script(Reply(calls=[("double", ONE), ("today", "{}")]))
    new_run(needs_approval=["double"]).start(HELLO).answer({"approved": False, "note": "No"})

    declined, result = mock_model.requests[1]["messages"][-2:]
    assert "declined" in declined["content"] and result["content"] == "Monday"
    assert mock_model.refused == []


def test_gemini_and_deepseek_get_their_own_fields_back(mock_model):
    signature = {"google": {"thought_signature": "abc"}}
    thoughts = [chunk(reasoning_content="Let me "), chunk(reasoning_content="see", reasoning="x")]
    signed = calling(piece("double", ONE, id="", extra_content=signature), reason="stop")
    mock_model.script(Raw([*thoughts, *signed.parts]))
    new_run().start(HELLO)

    sent = mock_model.requests[1]["messages"][1]
    assert sent["reasoning_content"] == "Let me see" and "reasoning" not in sent
    assert sent["tool_calls"][0]["extra_content"] == signature


def test_options_go_as_written_so_ollama_gets_max_tokens(mock_model):
    new_run(Model(options={"max_tokens": 50, "stream_options": None})).start(HELLO)

    [request] = mock_model.requests
    assert request.keys() == {"model", "messages", "stream", "tools", "max_tokens"}
    assert request["tools"][0]["function"]["description"] == "Twice the number."


def test_a_local_server_needs_no_key(mock_model, monkeypatch):
    mock_model.key = None
    monkeypatch.delenv("OPENAI_API_KEY")
    assert said(new_run().start(HELLO), "ai") == ["Reply number 1."]


def test_the_trpc_variables_name_a_server_with_its_own_key(mock_model, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("OPENAI_MODEL")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-meant-for-another-server")
    for name, value in {"BASE_URL": mock_model.url, "API_KEY": KEY, "MODEL_NAME": MODEL}.items():
        monkeypatch.setenv(f"TRPC_AGENT_{name}", value)

    assert said(new_run().start(HELLO), "ai") == ["Reply number 1."]


def test_openrouters_reasoning_details_are_sent_back_whole(mock_model):
    text = {"type": "reasoning.text", "index": 0}
    encrypted = {"type": "reasoning.encrypted", "index": 1, "data": "AAAA"}
    pieces = [text | {"text": "Let me "}, text | {"text": "see"}, text | {"signature": "s"}]
    chunks = [chunk(reasoning_details=[each]) for each in (*pieces, encrypted)]
    mock_model.script(Raw([*chunks, chunk("tool_calls", tool_calls=[piece("today", id="a")])]))
    new_run().start(HELLO)

    sent_back = mock_model.requests[1]["messages"][1]["reasoning_details"]
    assert sent_back == [text | {"text": "Let me see", "signature": "s"}, encrypted]


def test_the_providers_error_behind_openrouters_is_shown(mock_model):
    metadata = {"raw": json.dumps({"error": {"message": "Too many tools"}})}
    error = {"message": "Provider returned error", "metadata": metadata}
    mock_model.script(Refusal(400, error["message"], metadata=metadata), Raw([{"error": error}]))
    for _ in range(2):
        with pytest.raises(ModelError, match="Provider returned error: Too many tools"):
            new_run().start(HELLO)


def test_a_request_that_is_not_streamed_has_no_stream_options(mock_model):
    run = new_run(Model(options={"stream": False})).start(HELLO)

    assert said(run, "ai") == ["Reply number 1."]
    assert mock_model.requests[0]["stream"] is False
    assert "stream_options" not in mock_model.requests[0]


def test_a_refusal_is_marked(mock_model):
    mock_model.script(TEXTS["a refusal"])
    assert new_run().start(HELLO).state.messages[-1].provider_fields == {"refusal": "Hi 李"}


class Size(NamedTuple):
    width: int
    height: int


def test_a_tuple_is_declared_as_an_array_with_items(mock_model):
    def place(at: tuple[float, float], tags: list[tuple[str, int]], size: Size) -> str:
        return repr(at)

    mock_model.script(call("place", at=[1, 2], tags=[], size=[3, 4]))
    graph = StateGraph(Chat).add_agent_node("agent", tools=[place]).add_edge(START, "agent")

    assert said(Run(graph).start(HELLO), "tool") == ["(1.0, 2.0)"]
    schema = mock_model.requests[0]["tools"][0]["function"]["parameters"]
    assert schema["properties"]["at"]["items"] == {"type": "number"}
    either = {"anyOf": [{"type": "string"}, {"type": "integer"}]}
    assert schema["properties"]["tags"]["items"]["items"] == either
    assert "items" in schema["$defs"]["Size"]


def test_a_tool_name_that_no_api_takes_is_refused_at_once():
    def 查询(): ...

    with pytest.raises(GraphError, match="查询 can't be a tool's name"):
        StateGraph(Chat).add_agent_node("agent", tools=[查询])
