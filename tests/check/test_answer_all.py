"""`--answer-all` gives one answer to every waiting question, in one move."""

import pytest

from tests.export.test_exported_files import run_tests_of

NATIVE = """
    import operator
    from typing import Annotated, Literal
    from pydantic import BaseModel
    from graphdebug import START, StateGraph, interrupt

    class State(BaseModel):
        out: Annotated[list, operator.add] = []

    def asking(name, kind=str):
        return lambda state: {"out": [f"{name} {interrupt(name, response_schema=kind)}"]}

    graph = StateGraph(State).add_node("last", asking("last"))
    for name, kind in {"a": str, "b": str, "c": Literal["yes", "no"]}.items():
        graph.add_node(name, asking(name, kind)).add_edge(START, name).add_edge(name, "last")
"""
LANGGRAPH = """
    import operator
    from typing import Annotated, TypedDict
    from langgraph.graph import START, StateGraph
    from langgraph.types import Send, interrupt

    class State(TypedDict):
        out: Annotated[list, operator.add]

    graph = StateGraph(State).add_node("work", lambda n: {"out": [interrupt({"item": n})]})
    graph.add_conditional_edges(START, lambda _: [Send("work", n) for n in range(40)])
"""


def test_it_takes_its_turn_among_the_answers(project):
    project.write("flow.py", NATIVE)
    start = ("run", "flow.py", "--input", "{}")
    report = project.report(*start, "--answer", "one", "--answer-all", "yes", status=3)
    assert report["state"]["out"] == ["a one", "b yes", "c yes"]
    assert [each["number"] for each in report["decisions"]] == [1, 2, 3]
    assert [each["node"] for each in report["interrupts"]] == ["last"]
    assert "still paused" in project.run(*start, "--answer-all", "maybe", status=2).err
    assert project.report("show", "last")["decisions"] == []


@pytest.mark.wide
def test_its_branch_can_be_replayed_checked_and_exported(project):
    project.write("flow.py", LANGGRAPH)
    project.run("run", "flow.py", "--input", "{}", status=3)
    project.write("flow.py", f"{LANGGRAPH}    # The code has changed, so it asks again first.")
    report = project.report("resume", "last", "--answer-all", "y", status=0)
    assert report["state"]["out"] == ["y"] * 40 and len(report["decisions"]) == 40
    assert report["step"] == 4
    words = ("--decision", 7, "--answer", "n", "--answer-all", "y")
    assert project.report("replay", "last", *words, status=0)["state"]["out"].index("n") == 6
    project.run("check", status=0)
    project.run("export", "1", "--output", "test_flow.py", status=0)
    assert 'run.answer_all("y")' in (project.folder / "test_flow.py").read_text()
    assert len(run_tests_of(project.folder / "test_flow.py")) == 2
