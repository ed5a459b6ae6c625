"""Every HTTP library's model calls are recorded alike, and the rest are said not to be."""

import json
import time

import pytest

from tests.models.steps import begin, events, graph, replay
from tests.support.mock_openai import DONE, MODEL, Raw, Refusal, chunk
from tests.support.policies import options_with

FILE = "on_any_library.py"
CHAT = {"model": MODEL, "messages": [{"role": "user", "content": "Hi"}]}
STREAM = {**CHAT, "stream": True}
WHOLE_WAYS = ("aiohttp", "requests", "urllib3")
LINE_WAYS = ("aiohttp_lines", "requests_lines")


@pytest.fixture
def send(open_controller, mock_model):
    async def run(calls, options=None):
        controller = await open_controller(graph(FILE), options)
        return controller, await begin(controller, {"calls": calls}, {})

    return run


async def test_each_library_is_recorded_and_replayed_offline(send, open_controller, mock_model):
    mock_model.compress = True
    mock_model.script("long " * 100_000)
    calls = [{"way": way, "body": body} for way in WHOLE_WAYS for body in (CHAT, STREAM)]
    calls += [{"way": way, "body": STREAM} for way in LINE_WAYS]
    controller, live = await send(calls)

    seen = await events(controller, "model")
    assert [event.get("error") for event in seen] == [None] * len(calls)
    assert len({event["reply"]["content"] for event in seen}) == len(calls)
    assert {(event["node"], event["file"]) for event in seen} == {("send", graph(FILE))}
    assert {effect["type"] for effect in await events(controller, "effect")} == {"file"}
    again = await replay(
        await open_controller(controller.ref, options_with(offline=True, yes=True)), {}
    )
    assert again["state"] == live["state"]
    assert mock_model.requests == [call["body"] for call in calls]


async def test_a_stream_is_not_held_back_and_a_dropped_one_fails(send, mock_model, project):
    received = project.folder / "received"

    def waiting_for_the_client():
        received.unlink(missing_ok=True)
        yield chunk(content="One")
        deadline = time.monotonic() + 30
        while not received.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        yield chunk("stop", content=" by one" if received.exists() else " held back")
        yield DONE

    mock_model.script(*(Raw(waiting_for_the_client()) for _ in LINE_WAYS))
    mock_model.script(*(Raw([chunk(content="Half")], drop=True) for _ in LINE_WAYS))
    controller, _ = await send([{"way": way, "body": STREAM} for way in LINE_WAYS * 2])

    seen = await events(controller, "model")
    assert [event["reply"]["content"] for event in seen] == ["One by one"] * 2 + ["Half"] * 2
    assert [event["error"][:21] for event in seen[2:]] == ["the reply was cut off"] * 2


async def test_other_requests_are_one_effect_each_and_refused_offline(send, mock_model):
    calls = [{"way": way, "path": "/mail?token=hidden", "body": {}} for way in WHOLE_WAYS]
    controller, _ = await send(calls)

    details = [effect["detail"] for effect in await events(controller, "effect")]
    assert details == [f"POST {mock_model.origin}/mail"] * len(calls)
    assert await events(controller, "warning") == []
    _, refused = await send(calls, options_with(offline=True, yes=True))
    assert refused["error"].startswith(f"send: --offline refused the request {details[0]}")
    assert len(mock_model.visits) == len(calls)


async def test_credentials_that_a_provider_echoes_are_not_stored(send, mock_model):
    secrets = ["session-7f3a9c1e5b2d8f4a", "AKIA-7F3A9C1E5B2D8F4A", "query-7f3a9c1e5b2d8f4a"]
    token, access_key, query_key = (secret.replace("-", "@") for secret in secrets)
    signed = f"AWS4-HMAC-SHA256 Credential={access_key}/20260101/us/bedrock, Signature=00"
    headers = {"x-amz-security-token": token, "authorization": signed}
    mock_model.script(*(Refusal(403, " ".join(secrets)) for _ in range(2)))
    path = f"/v1/model/m/converse?api_key={query_key}"
    calls = [{"way": way, "path": path, "body": CHAT, "headers": headers} for way in WHOLE_WAYS[:2]]
    controller, report = await send(calls)

    seen = await events(controller, "model")
    assert [event["error"][:17] for event in seen] == ["HTTP 403: <secret"] * 2
    assert not [secret for secret in secrets if secret in json.dumps([seen, report])]


async def test_a_model_call_that_is_not_recorded_gets_one_warning(send, mock_model):
    rerank = {"way": "httpx", "path": "/rerank", "body": {"model": "m", "documents": ["a"]}}
    car = {"way": "requests", "path": "/cars", "body": {"model": "Beetle", "year": 1970}}
    controller, _ = await send([rerank, rerank, car, {"way": "urllib", "body": CHAT}])

    [with_urllib] = await events(controller, "warning")
    assert "not recorded: it is sent with urllib" in with_urllib["text"]
    assert len(await events(controller, "effect")) == 4


async def test_trace_uploads_get_one_notice_and_are_dropped_offline(send, mock_model):
    paths = ("/otlp/v1/traces", "/openai/v1/traces/ingest", "/api/public/ingestion", "/api/otlp")
    calls = [{"way": way, "path": path, "body": {}} for path in paths for way in WHOLE_WAYS]
    for options, said in (
        (None, "are uploaded to"),
        (options_with(offline=True, yes=True), "uploads nothing"),
    ):
        controller, report = await send(calls, options)

        notices = [each["text"] for each in await events(controller, "notice")]
        assert len([text for text in notices if said in text]) == len(paths)
        assert (report["status"], await events(controller, "effect")) == ("done", [])
        assert len(mock_model.visits) == len(calls)


@pytest.mark.long
def test_langsmith_tracing_gets_a_notice_and_no_errors_offline(project, mock_model):
    project.write(
        ".env",
        f"LANGSMITH_TRACING=true\nLANGSMITH_API_KEY=dummy\nLANGSMITH_ENDPOINT={mock_model.origin}\n",
    )
    project.write(
        "flow.py",
        """
        from langchain_core.tracers.langchain import wait_for_all_tracers
        from langgraph.graph import START, MessagesState, StateGraph

        builder = StateGraph(MessagesState).add_node("flush", lambda _: wait_for_all_tracers())
        graph = builder.add_edge(START, "flush").compile()
        """,
    )
    words = ("run", "flow.py", "--input", "hi", "--json", "--env-file", ".env")

    offline = project.run(*words, "--offline", status=0).err
    [notice] = offline.splitlines()
    assert notice.endswith("tracing is on, but --offline uploads nothing to LangSmith")
    assert mock_model.visits == []
    assert project.run(*words, status=0).err.count("steps are uploaded to LangSmith") == 1
    assert any(visit.startswith("POST /runs") for visit in mock_model.visits)
