"""A test is dry, follows today's rules, and says what it really does."""

import json

import pytest

from graphdebug.testing import GraphUnderTest
from tests.released.checks import run_pytest
from tests.support.graphs import chain
from tests.support.mock_openai import MODEL

long = pytest.mark.long
PAY = "with open('ledger.txt', 'a') as ledger: ledger.write(f'paid {state.n}\\n')"
CHAT = """
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

def chat(state):
    return {"messages": [ChatOpenAI(model="in-code", max_retries=0).invoke(state["messages"])]}

graph = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat")
"""


@pytest.fixture
def graph_of(project, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(project.folder))  # A failed run is saved there.

    def graph_of(source, **options):
        project.write("flow.py", source)
        return GraphUnderTest("flow.py", project.folder / "test_flow.py", **options)

    return graph_of


@pytest.mark.parametrize("records", ["0", "1"])
def test_a_held_write_fails_the_test(graph_of, payments, monkeypatch, records):
    monkeypatch.setenv("GRAPHDEBUG_RECORD", records)
    graph = graph_of(chain(pay=PAY))
    with pytest.raises(AssertionError, match="Export it again"), graph.run(recording="one"):
        pass
    assert payments() == 0


def test_a_test_can_stop_at_a_write_or_really_make_it(graph_of, payments):
    graph = graph_of(chain(pay=PAY))
    with graph.run(dry_run=True) as run:
        assert (run.status, payments()) == ("stopped", 0)
    with graph.run(allow=["pay"]) as run:
        assert (run.status, payments()) == ("done", 1)
    with graph.run(dry_run=False) as run:
        assert (run.status, payments()) == ("done", 2)


def test_a_read_with_no_recording_fails_the_test_until_it_is_recorded(
    graph_of, mock_model, monkeypatch
):
    graph = graph_of(chain(look=f"import httpx; httpx.get('{mock_model.origin}/rate')"))
    with pytest.raises(AssertionError, match=r"GET .*/rate that was not recorded"), graph.run():
        pass
    for records in ("1", "0"):
        monkeypatch.setenv("GRAPHDEBUG_RECORD", records)
        with graph.run(recording="one") as run:
            run.expect_done()
    assert mock_model.visits == ["GET /rate"]


@long
def test_a_test_without_a_mode_has_today_s_rules(graph_of, mock_model, monkeypatch):
    monkeypatch.setenv("GRAPHDEBUG_RECORD", "1")
    with graph_of(CHAT, model=MODEL).run("hello", recording="one") as run:
        run.expect_done()
    [request] = mock_model.requests
    assert (request["model"], request.get("stream", False)) == (MODEL, False)


@long
def test_a_recording_with_no_response_is_named_and_calls_no_model(project, mock_model):
    project.run("run", "approval", "--answer", "approved", status=0)
    project.run("export", "1", "--output", "test_it.py", status=0)
    file = project.folder / "test_it.recordings.json"
    data = json.loads(file.read_text())
    data["recordings"]["approved"]["calls"][0]["response"] = None
    file.write_text(json.dumps(data))
    mock_model.requests.clear()
    assert f"{file.name} is damaged" in run_pytest(project, "test_it.py", status=1)
    assert mock_model.requests == []


@pytest.mark.wide
def test_graphs_that_a_node_runs_on_threads_may_finish_in_any_order(project, case):
    for _ in range(2):
        project.run("run", case("side_by_side.py"), "--input", "{}", status=0)
    assert len(project.report("export", 1, 2, "-o", "test_pages.py", status=0)["tests"]) == 2
    run_pytest(project, "test_pages.py")


@long
def test_a_file_s_first_line_says_what_really_writes(project, payments):
    project.write("flow.py", chain(pay=PAY))
    project.run("run", "flow.py", status=0)
    project.run("export", 1, "-o", "test_dry.py", "--yes", status=0)
    assert "so is each write" in (project.folder / "test_dry.py").read_text().splitlines()[0]
    assert payments() == 1

    project.run("export", 1, "-o", "test_real.py", "--dry-run", "--allow", "pay", status=0)
    assert "pay really writes" in (project.folder / "test_real.py").read_text().splitlines()[0]
    run_pytest(project, "test_real.py")
    assert payments() == 3
