"""`import` finds a thread by text, date or metadata, and sends a header."""

import datetime
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from graphdebug.debugger.parsing.threads import read_filter
from tests.importing.checks import check_finding
from tests.importing.flows import CHAT
from tests.support.mock_openai import MockOpenAI

TOKEN = "token-90d1c7e3"
NOW = "2026-03-02T09:11:00+00:00"
STATE = {
    "checkpoint": {"checkpoint_ns": "", "checkpoint_id": "1f000000-0000-6000-8000-000000000000"},
    "parent_checkpoint": None,
    "metadata": {"source": "loop", "step": 1},
    "created_at": NOW,
    "values": {"messages": [{"type": "human", "content": "Hello", "additional_kwargs": {}}]},
    "tasks": [],
}


class BearerServer(BaseHTTPRequestHandler):
    """As much of a LangGraph server as one finished thread needs. It wants a bearer token."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length") or 0))
        path = self.path.partition("?")[0].rpartition("/")[2]
        threads = [{"thread_id": "t1", "status": "idle", "updated_at": NOW}]
        found = [] if b"interrupted" in body else threads
        replies = {"search": found, "runs": [], "history": [STATE], "state": STATE}
        is_known = self.headers.get("authorization") == f"Bearer {TOKEN}"
        self.send_response(307 if self.server.moved_to else 200 if is_known else 401)
        self.send_header("location", self.server.moved_to)
        self.end_headers()
        self.wfile.write(json.dumps(replies[path] if is_known else {}).encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def server(project):
    project.write("flow.py", CHAT)
    with HTTPServer(("127.0.0.1", 0), BearerServer) as running:
        running.moved_to = ""
        running.words = ("import", "flow.py", "--from", f"http://127.0.0.1:{running.server_port}")
        threading.Thread(target=running.serve_forever, args=(0.02,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.mark.long
def test_threads_in_sqlite_are_found(project, deploy, source):
    check_finding(project, deploy(CHAT), source)


@pytest.mark.wide
def test_a_first_message_stays_text(project, deploy, source):
    deploy(CHAT).invoke({"messages": ["\x1b]0;x\x07[red]a\nb"]}, {"configurable": {"thread_id": 1}})
    line, _ = project.run("import", "flow.py", "--from", source, status=0).out.splitlines()
    assert r'"\u001b]0;x\u0007[red]a\nb"' in line


@pytest.mark.wide
def test_a_search_says_what_it_could_not_read(project, deploy, source):
    graph = deploy(CHAT)
    graph.invoke({"messages": ["Hello"]}, {"configurable": {"thread_id": "t1"}})
    with graph.checkpointer.cursor() as cursor:
        cursor.execute("UPDATE checkpoints SET checkpoint = ?", [b"\xc1"])
    found = project.run("import", "flow.py", "--from", source, "--find", "hello", status=0)
    assert (found.out, "1 thread could not be searched" in found.err) == (
        "No threads match.\n",
        True,
    )


@pytest.mark.long
def test_a_header_is_sent_and_kept_nowhere(server, project, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("GRAPHDEBUG_LOG", str(project.folder / "log"))
    monkeypatch.setenv("XDG_STATE_HOME", str(project.folder / "state"))
    assert "--header" in project.refusal(*server.words)
    file = tmp_path_factory.mktemp("elsewhere") / "auth.txt"
    file.write_text(f"X-Team: desk\nAuthorization: Bearer {TOKEN}\n")
    said = project.run(*server.words, "--thread", "t1", "--header", f"@{file}", status=0)
    project.run("share", 1, "--output", "shared.db", status=0)
    files = [each for each in project.folder.rglob("*") if each.is_file()]
    assert {"log", "runs.db", "shared.db"} <= {each.name for each in files}
    assert not any(TOKEN.encode() in each.read_bytes() for each in files)
    assert TOKEN not in said.out + said.err and "auth.txt" not in said.out


@pytest.mark.wide
def test_a_header_does_not_follow_a_redirect(server, project):
    words = (*server.words, "--header", f"Authorization: Bearer {TOKEN}")
    assert project.report(*words, status=0)[0]["first_message"] == "Hello"
    assert "refused --header" in project.refusal(*server.words, "--header", "Authorization: no")
    with MockOpenAI() as other:
        server.moved_to = f"{other.origin}/threads/search"
        assert "redirects" in project.refusal(*words)
        assert other.visits == []


@pytest.mark.parametrize("text", [TOKEN, f"Bad name: {TOKEN}", f"A: {TOKEN}é", f"A: {TOKEN}\r1"])
def test_a_bad_header_is_refused_and_not_quoted(text, server, project):
    refusal = project.refusal(*server.words, "--header", text)
    assert "Write it as" in refusal and TOKEN not in refusal


def test_a_date_with_no_zone_is_local():
    assert read_filter(None, "2026-03-01", []).since == datetime.datetime(2026, 3, 1).timestamp()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--since", "yesterday"), "is not a date"),
        (("--where", "user"), "is not KEY=VALUE"),
        (("--find", "a", "--thread", "t1"), "Leave --thread out"),
        (("--header", "A: b"), "--header is for a server"),
    ],
)
def test_a_bad_option_is_refused(words, cause, project):
    project.write("flow.py", CHAT)
    assert cause in project.refusal("import", "flow.py", "--from", "flow.py", *words)
