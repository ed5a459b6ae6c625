"""graphdebug.testing, as someone who writes a test uses it."""

import json

import pytest

from graphdebug.testing import ANY, GraphUnderTest
from tests.explore.graphs import write_graph
from tests.explore.test_command import FAULTY
from tests.support.mock_openai import MODEL


@pytest.fixture
def graph_of(project):
    return lambda *source: GraphUnderTest(write_graph(project, *source), project.folder / "t.py")


def test_turns_edits_and_steps(project, graph_of):
    with graph_of().run(steps=1) as run:
        assert (run.status, run.path) == ("stopped", ["draft"])
        run.edit({"log[0]": "edited"})
        assert run.expect_question("review") == "Pay?"
        run.answer("rejected")
        run.expect_path("review", "drop")
        run.expect_done({"log": ["edited", ANY], "verdict": "rejected"})
        run.send({"log": ["again"]})
        run.answer({"status": "approved"})
        assert run.state["log"] == ["edited", "drop", "again", "draft", "pay"]
    assert not project.database.exists()


def test_each_unmet_expectation_says_what_happened_instead(graph_of):
    def complaint(expectation, *arguments):
        with pytest.raises(AssertionError) as failure:
            expectation(*arguments)
        return str(failure.value)

    with graph_of().run() as run:
        assert complaint(run.expect_done) == (
            "expected the end after draft, but the run is paused at review"
        )
        assert "a question from pay" in complaint(run.expect_question, "pay")
        assert 'expected "Go?", got "Pay?"' in complaint(run.expect_question, "review", "Go?")
        assert 'not "maybe"' in complaint(run.answer, "maybe")
        run.answer("approved")
        assert "expected no more nodes, but it ran pay" in complaint(run.expect_path, "review")
        assert 'log[1]: expected "drop", got "pay"' in complaint(
            run.expect_state, {"log": [ANY, "drop"]}
        )
        assert "expected a question after pay" in complaint(run.answer, "approved")


def test_a_failure_fails_the_test_unless_it_is_expected(graph_of):
    graph = graph_of(FAULTY)
    with graph.run() as run:
        run.answer("rejected")
        run.expect_failure("drop", "no such ledger")
    with pytest.raises(AssertionError, match="drop: RuntimeError") as failure, graph.run() as run:
        run.answer("rejected")
    assert failure.value.__notes__[0].startswith("Open this run: graphdebug open 1.1 --db ")


@pytest.mark.long
def test_a_format_1_recording_of_a_tool_with_a_tuple_still_matches(project, mock_model):
    flow = """
        import operator
        from typing import Annotated

        from pydantic import BaseModel
        from graphdebug import START, Message, StateGraph

        class Chat(BaseModel):
            messages: Annotated[list[Message], operator.add] = []

        def place(at: tuple[float, float]) -> str: ...

        graph = StateGraph(Chat).add_agent_node("agent", tools=[place]).add_edge(START, "agent")
    """
    project.write("flow.py", flow)
    mock_model.script("Placed.")
    project.run("run", "flow.py", "--input", "Hi", status=0)
    project.run("export", 1, "--output", "test_it.py", status=0)
    file = project.folder / "test_it.recordings.json"
    recordings = json.loads(file.read_text())
    [tool] = next(iter(recordings["recordings"].values()))["calls"][0]["request"]["tools"]
    del tool["function"]["parameters"]["properties"]["at"]["items"]
    file.write_text(json.dumps(recordings))

    graph = GraphUnderTest("flow.py", project.folder / "test_it.py", model=MODEL)
    with graph.run("Hi", recording="no_decisions") as run:
        assert (run.output, len(mock_model.requests)) == ("Placed.", 1)
