"""Each provider's real SDK is recorded and replayed, in an environment that is built for them."""

import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.sdks.mock import MockProviders
from tests.support.commands import Project
from tests.support.controllers import listed_calls, try_call

HERE = Path(__file__).parent
UV = [sys.executable, "-m", "uv"]
NO_LOOKUPS = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "NO_GCE_CHECK": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
    "HF_HUB_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
    "LANGSMITH_TRACING": "false",
}
FAILING = "anthropic_overload"

pytestmark = pytest.mark.wide


def environment_for(project, mock):
    """Returns an environment that has none of a developer's own settings or credentials."""
    basics = {"PATH": os.environ["PATH"], "HOME": str(project.folder)}
    return {**basics, **NO_LOOKUPS, "MOCK_ORIGIN": mock.origin}


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdks")
    subprocess.run([*UV, "venv", "-q", "--python", sys.executable, folder], check=True)
    install = ["pip", "install", "-q", "--python", folder, "-r", HERE / "requirements.txt"]
    subprocess.run([*UV, *install], check=True)
    return folder / "bin/python"


@pytest.fixture(scope="module")
def runs(python, tmp_path_factory):
    """Runs all the clients three times: plainly, under the debugger, and as a replay."""
    project = Project(tmp_path_factory.mktemp("project"))
    with MockProviders() as mock:
        options = {"env": environment_for(project, mock), "cwd": project.folder}
        found = {}

        def take_requests():
            requests, mock.requests = mock.requests, []
            return requests

        subprocess.run([python, HERE / "clients.py"], check=True, **options)
        found["plain"] = SimpleNamespace(requests=take_requests())
        commands = {
            "live": ["run", HERE / "clients.py:graph", "--python", python, "--input", "{}"],
            "replay": ["replay", "1.1", "--decision", 1],
        }
        for name, words in commands.items():
            report = project.report(*words, "--answer", "{}", status=0, **options)
            events = project.report("show", report["branch"], "--events", **options)["events"]
            calls = defaultdict(list)
            for event in events:
                if event["kind"] == "model":
                    calls[event["node"]].append(event)
            found[name] = SimpleNamespace(
                replies=report["state"]["replies"],
                events=events,
                calls=calls,
                requests=take_requests(),
            )
    return SimpleNamespace(**found)


def test_a_provider_gets_the_bytes_that_the_plain_program_sends(runs):
    assert runs.live.requests == runs.plain.requests


def test_each_request_is_one_model_call_and_nothing_else(runs):
    calls = [event for event in runs.live.events if event["kind"] == "model"]
    assert [call["url"].split("/")[3] for call in calls] == [case for case, _ in runs.live.requests]
    assert runs.live.calls.keys() == runs.live.replies.keys()
    assert {call["node"]: call["error"] for call in calls if call.get("error")} == {
        FAILING: "the server sent an error: Overloaded"
    }
    assert [event for event in runs.live.events if event["kind"] in ("effect", "warning")] == []


def test_a_replay_repeats_only_the_call_that_failed(runs):
    assert [case for case, _ in runs.replay.requests] == [FAILING]
    assert runs.replay.replies == runs.live.replies


def test_each_call_shows_the_text_and_tokens_that_its_sdk_gives(runs):
    shown_otherwise = (FAILING, "openai_custom", "lc_openai_extras", "genai_blocked")
    for name, reply in runs.live.replies.items():
        if name not in (*shown_otherwise, "anthropic_count"):
            given = {"text": reply, "tokens": {"input": 100, "output": 20}}
            call = runs.live.calls[name][-1]
            shown = {"text": call["reply"]["content"], "tokens": call["tokens"]}
            assert shown == (reply if isinstance(reply, dict) else given), name
            assert runs.live.calls[name][0]["messages"][-1]["content"] in ("hi", "second"), name
    assert runs.live.calls["lc_anthropic_cache"][0]["tokens"]["input"] == 10_004
    assert runs.live.calls["lc_genai_think"][0]["tokens"]["output"] == 920


def test_unusual_replies_are_shown_as_they_are(runs):
    first = {name: calls[0] for name, calls in runs.live.calls.items()}
    assert first["responses_background"]["reply"]["content"] == "<in the background: queued>"
    assert first["genai_blocked"]["reply"]["content"] == "<the prompt was blocked: SAFETY>"
    assert first["openai_custom"]["reply"]["tool_calls"] == [
        {"id": "c", "name": "sql", "args": runs.live.replies["openai_custom"]}
    ]
    assert first["lc_bedrock"]["model"] == "anthropic.claude-3-5-sonnet-20240620-v1:0"


def test_grpc_and_websockets_get_one_warning_each(python, project):
    words = ("run", HERE / "other_protocols.py", "--python", python, "--input", "{}")
    result = project.run(*words, "--json", status=0)

    assert result.json["state"]["replies"] == ["one", "two", "three"]
    grpc, websocket = (line for line in result.err.splitlines() if "call a model" in line)
    assert "GenerateContent), and that call is not recorded: it uses gRPC" in grpc
    assert "/v1/realtime), and that call is not recorded: it uses a WebSocket" in websocket
    assert "--offline refused the request gRPC" in project.run(*words, "--offline", status=1).err


def test_an_export_of_a_bedrock_stream_needs_no_aws_settings(python, project):
    project.write(
        "flow.py",
        """
        import os

        import boto3
        from pydantic import BaseModel

        from graphdebug import START, StateGraph

        class State(BaseModel):
            events: list[dict] = []

        def ask(state):
            client = boto3.client("bedrock-runtime", endpoint_url=os.environ["MOCK_ORIGIN"])
            messages = [{"role": "user", "content": [{"text": "hi"}]}]
            reply = client.converse_stream(modelId="m", messages=messages)
            return {"events": list(reply["stream"])}

        graph = StateGraph(State).add_node("ask", ask).add_edge(START, "ask")
        """,
    )
    with MockProviders() as mock:
        with_keys = environment_for(project, mock) | {"AWS_DEFAULT_REGION": "us-east-1"}
        project.run("run", "flow.py", "--python", python, "--input", "{}", status=0, env=with_keys)
        without = environment_for(project, mock)
        del without["AWS_ACCESS_KEY_ID"], without["AWS_SECRET_ACCESS_KEY"]
        # Export replays the branch from its recording, as the test that it writes will.
        project.run("export", "last", "-o", "test_flow.py", status=0, env=without)

    assert len(mock.requests) == 1
    [recordings] = project.folder.rglob("*.recordings.json")
    assert '"text": "reply 1"' in recordings.read_text()


EDITED = (
    *("openai_chat", "lc_openai", "lc_openai_stream", "lc_responses", "responses_reasoning"),
    *("anthropic_plain", "anthropic_stream", "anthropic_bedrock_stream", "genai_sync"),
    *("lc_genai_think", "lc_bedrock", "lc_bedrock_stream", "ollama_plain"),
)


async def test_each_sdk_reads_an_edited_reply_and_sends_a_changed_request(
    python, project, open_controller, monkeypatch
):
    reply = {"content": "Edited.", "tool_calls": [{"id": "c1", "name": "pay", "args": {"n": 1}}]}
    with MockProviders() as mock:
        for name, value in environment_for(project, mock).items():
            monkeypatch.setenv(name, value)
        controller = await open_controller(f"{HERE / 'clients.py'}:graph", python=str(python))
        await controller.start({})
        await controller.run()
        await controller.answer(controller.waiting().id, {})
        await controller.run()
        last = {call.event.node: call for call in await listed_calls(controller, 1)}

        async def try_on(node, **change):
            mock.requests.clear()
            await controller.seek(1)
            await try_call(controller, last[node].number, **change)
            await controller.run(1)
            return controller.head

        for node in EDITED:
            tried = await try_on(node, reply=reply)
            assert "Edited." in str(tried.state["replies"].get(node, tried.checkpoint)), node
            event = (await listed_calls(controller))[-1].event
            assert [(c["name"], c["args"]) for c in event.reply["tool_calls"]] == [
                ("pay", {"n": 1})
            ]
            assert mock.requests == []

            tried = await try_on(node, model="other", system="Be brief.")
            if "bedrock" in node:
                assert "AWS credentials have signed" in tried.checkpoint.failure.message
            else:
                event = (await listed_calls(controller))[-1].event
                assert (event.model, event.error) == ("other", None), node
                assert b"Be brief." in mock.requests[-1][1], node
