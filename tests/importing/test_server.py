"""Importing from a real `langgraph dev`, on loopback and in an environment of its own."""

import contextlib
import datetime
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import uuid
from importlib.metadata import version
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client

from tests.importing.postgres import free_port
from tests.support.controllers import output_of

pytestmark = pytest.mark.wide

SERVED = Path(__file__).with_name("served.py")
GRAPHS = ("refund", "chat", "nested", "votes", "twice", "basket", "counter", "joined")
KEY = "server-key-5c81f0d2"
TOKEN = "token-90d1c7e3"
AUTH = f"""
from langgraph_sdk import Auth

auth = Auth()

@auth.authenticate
async def check(headers, authorization: str | None):
    if headers.get(b"x-api-key") != b"{KEY}" and authorization != "Bearer {TOKEN}":
        raise Auth.exceptions.HTTPException(401, "no")
    return "reader"
"""
NO_ANALYTICS = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
    "DO_NOT_TRACK": "1",
}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    venv, folder = tmp_path_factory.mktemp("venv"), tmp_path_factory.mktemp("server")
    uv = [sys.executable, "-m", "uv"]
    subprocess.run([*uv, "venv", "-q", "--python", sys.executable, venv], check=True)
    packages = ["langgraph-cli[inmem]", f"langgraph=={version('langgraph')}"]
    subprocess.run([*uv, "pip", "install", "-q", "--python", venv, *packages], check=True)
    shutil.copy(SERVED, folder)
    (folder / "auth.py").write_text(AUTH)
    graphs = {name: f"./served.py:{name}" for name in GRAPHS}
    manifest = {"dependencies": ["."], "graphs": graphs, "auth": {"path": "./auth.py:auth"}}
    (folder / "langgraph.json").write_text(json.dumps(manifest))
    port = free_port()
    options = ["--no-browser", "--no-reload", "--host", "127.0.0.1", "--port", str(port)]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            [venv / "bin" / "langgraph", "dev", *options],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "HOME": str(folder), **NO_ANALYTICS},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        while not is_up(f"http://127.0.0.1:{port}"):
            assert server.poll() is None, (folder / "log").read_text()
            time.sleep(0.3)
        yield f"http://127.0.0.1:{port}"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def is_up(url):
    with contextlib.suppress(httpx.TransportError):
        return httpx.get(f"{url}/ok").is_success


@pytest.fixture
def client(url, project, monkeypatch):
    shutil.copy(SERVED, project.folder)
    monkeypatch.setenv("LANGGRAPH_API_KEY", KEY)
    with get_sync_client(url=url) as opened:
        yield opened


def serve(client, graph, given, *answers):
    thread = client.threads.create()["thread_id"]
    config = {"recursion_limit": 200}
    result = client.runs.wait(thread, graph, input=given, config=config)
    for answer in answers:
        by_id = {result["__interrupt__"][-1]["id"]: answer}
        resume = by_id if graph == "votes" else answer
        result = client.runs.wait(thread, graph, command={"resume": resume})
    return thread


def test_a_paused_thread_is_rejected_here_and_still_waits_there(client, url, project):
    thread = serve(client, "refund", {"amount": 900})
    done = serve(client, "refund", {"amount": 40}, "approve")

    def on_the_server():
        threads = client.threads
        return threads.get(thread), threads.get_history(thread), client.runs.list(thread)

    before, source = on_the_server(), ("import", "served.py:refund", "--from", url)
    listed = project.report(*source)
    assert (listed[0]["thread"], listed[0]["payloads"]) == (thread, [{"amount": 900}])
    assert {each["thread"]: each["status"] for each in listed}[done] == "done"
    assert project.report(*source, "--limit", 1, "--page", 2) == listed[1:2]
    assert project.report(*source, "--thread", thread, status=0)["status"] == "paused"
    rejected = project.report("replay", "1", "--step", 2, "--answer", "reject", status=0)
    assert rejected["state"]["log"] == ["checked", "reviewed", "closed as refused"]
    assert on_the_server() == before
    assert not any(KEY.encode() in file.read_bytes() for file in project.database.parent.iterdir())


@pytest.mark.parametrize(
    ("graph", "given", "answers", "key", "replayed"),
    [
        ("chat", {"messages": ["hi"]}, ["yes"], "output", "2: Draft 1"),
        ("nested", {"amount": 9}, ["approve"], "status", "refused"),
        ("twice", {"amount": 9}, ["a", "b"], "log", ["a", 2]),
        ("basket", {"total": 0}, [5], "total", 8),
        ("counter", {"amount": 0}, ["approve"], "amount", 120),
    ],
)
async def test_a_decision_is_replayed(graph, given, answers, key, replayed, client, url, imported):
    thread = serve(client, graph, given, *answers)
    controller = await imported(thread, f"served.py:{graph}", url)
    decisions = await controller.history.decisions(controller.branch)
    assert [made.answer for _, made in decisions] == answers
    assert (await controller.history.checkpoints(1, 0, 0))[0].input.keys() == given.keys()
    await controller.seek(controller.branch, decisions[-1][0] - 1)
    await controller.answer(controller.waiting().id, 2)
    await controller.run()
    assert (controller.head.state | {"output": output_of(controller)})[key] == replayed


@pytest.mark.parametrize(
    ("graph", "answers", "cause"),
    [("votes", ["a", "b"], "that a Send made"), ("joined", ["approve"], "what a join")],
)
def test_what_a_server_does_not_show_is_refused(graph, answers, cause, client, url, project):
    thread = serve(client, graph, {"amount": 1}, *answers)
    report = project.report("import", f"served.py:{graph}", "--from", url, "--thread", thread)
    assert sorted(each["answer"] for each in report["decisions"]) == answers
    assert cause in project.report("replay", 1, "--decision", 1, "--answer", "x", status=2)["error"]


def test_a_server_with_its_own_auth_is_given_a_header(client, url, project, monkeypatch):
    thread = serve(client, "refund", {"amount": 900})
    monkeypatch.delenv("LANGGRAPH_API_KEY")
    source = ("import", "served.py:refund", "--from", url, "--thread", thread)
    assert "--header 'Authorization: Bearer TOKEN'" in project.refusal(*source)
    report = project.report(*source, "--header", f"Authorization: Bearer {TOKEN}", status=0)
    assert report["interrupts"][0]["payload"] == {"amount": 900}


def test_threads_are_found_by_text_date_and_metadata(client, url, project):
    def chat(text, **metadata):
        thread = client.threads.create(metadata=metadata)["thread_id"]
        client.runs.wait(thread, "chat", input={"messages": [text]})
        return thread

    def found(*words):
        listed = project.report("import", "served.py:chat", "--from", url, *words, status=0)
        return [(each["thread"], each["first_message"]) for each in listed]

    old = chat("Where is my Parcel?", user="ada", tier=2)
    between = datetime.datetime.now(datetime.UTC).isoformat()
    new = chat("Close my account", user="bob", tier=2)
    assert found("--find", "parcel") == [(old, "Where is my Parcel?")]
    assert found("--since", between, "--find", "send?") == [(new, "Close my account")]
    assert found("--where", "tier=2", "--where", "user=ada") == [(old, "Where is my Parcel?")]


def test_a_bad_source_is_refused(client, url, project, monkeypatch):
    def refusal(address, *words):
        return project.refusal("import", "served.py:refund", "--from", address, *words)

    assert "has no thread" in refusal(url, "--thread", uuid.uuid4())
    assert "does not answer as a LangGraph server" in refusal(f"{url}/else", "--thread", "x")
    down = refusal(f"http://ada:pw-7f3a9c@127.0.0.1:{free_port()}")
    assert "can't reach" in down and "pw-7f3a9c" not in down
    (project.folder / ".langgraph_api").mkdir()
    assert "give --from its URL" in refusal(".langgraph_api")
    monkeypatch.setenv("LANGGRAPH_API_KEY", "another-key-0000")
    assert "refused the key in LANGGRAPH_API_KEY" in refusal(url)
