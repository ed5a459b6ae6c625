"""After one real run, nothing dry touches a database, a web service, a mailbox or an MCP server."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.dry.smtp import MailServer
from tests.support.mock_openai import Reply, call

GRAPH = Path(__file__).parent / "graphs" / "back_office.py"

pytestmark = pytest.mark.long


def agent(request):
    results = [str(each["content"]) for each in request["messages"] if each["role"] == "tool"]
    if len(results) < 2:
        return [call("policy"), call("refund", amount=42)][len(results)]
    if len(results) == 2:
        text = "refunded" if "row" in results[1] else "refused"
        return Reply(calls=[(name, {"text": text}) for name in ("tell_crm", "mail", "save_note")])
    return " ".join(results[1:])


@pytest.fixture
def outside(project, mock_model, monkeypatch):
    """Returns a function that counts what has reached each of the four."""
    mock_model.respond = agent
    with MailServer() as post:
        monkeypatch.setenv("CRM", f"{mock_model.origin}/crm")
        monkeypatch.setenv("SMTP_PORT", str(post.port))

        def counts():
            with closing(sqlite3.connect(project.folder / "ledger.db")) as ledger:
                [(rows,)] = ledger.execute("select count(*) from refunds")
            notes = (project.folder / "notes.txt").read_text().splitlines()
            return rows, len(mock_model.visits), post.connections, len(notes)

        yield counts


@pytest.mark.wide
def test_replays_explore_export_and_tests_leave_all_four_untouched(project, outside):
    real = project.report("run", f"{GRAPH}:held", "--input", "Hi", "--answer", "approve", status=0)
    assert outside() == (1, 1, 1, 1)

    for _ in range(2):
        words = ("replay", "1.1", "--decision", 1, "--answer", "approve", "--dry-run")
        replayed = project.report(*words, status=0)
        assert (replayed["state"], replayed["held"]) == (real["state"], None)
    [tools] = [each["tools"] for each in replayed["may_run_again"] if each["node"] == "tools"]
    assert sorted(tools) == ["mail", "refund", "save_note", "tell_crm"]

    explored = project.report("explore", "1.1", "--dry-run", status=0)
    assert sorted(each["status"] for each in explored["branches"]) == ["done", "stopped"]
    assert not explored["complete"]

    project.run("export", "1.1", "--dry-run", "-o", "test_office.py", status=0)
    pytest_ = [sys.executable, "-m", "pytest", "-q", "test_office.py"]
    ran = subprocess.run(pytest_, cwd=project.folder, capture_output=True, text=True)
    assert "1 passed" in ran.stdout, ran.stdout
    assert outside() == (1, 1, 1, 1)


def test_a_read_only_mcp_tool_may_start_its_server_and_the_other_is_held(project, outside):
    dry = ("--dry-run", "--allow", "refund", "--stub", "tell_crm=ok", "--stub", "mail=ok")
    report = project.report(
        "run", f"{GRAPH}:per_call", "--input", "Hi", "--answer", "approve", *dry, status=3
    )

    assert "Refund what is broken" in str(report["state"])
    assert report["held"] == {
        "node": "tools",
        "tool": "save_note",
        "effect": "it is an MCP tool that is not marked read-only",
        "request": {"text": "refunded"},
        "recorded": None,
        "changes": [],
    }
    assert not (project.folder / "notes.txt").exists()

    project.run("resume", "last", "--allow", "save_note", status=0)
    assert outside() == (1, 0, 0, 1)
