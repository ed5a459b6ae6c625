"""A command that the output suggests can be pasted, and acts on the run that it was printed for."""

import os
import re
import shlex

import pytest

from tests.support.graphs import chain

DATABASE = "my other.db"


def printed_command(text: str, **placeholders) -> list[str]:
    words = shlex.split(re.findall(r": graphdebug (.*)", text)[-1])
    return [placeholders.get(word, word) for word in words]


@pytest.mark.parametrize("by_variable", [False, True])
@pytest.mark.long
def test_an_answer_goes_to_the_database_that_was_named(project, by_variable):
    project.run("run", "bank", status=3)
    if by_variable:
        paused = project.run("run", "approval", env=os.environ | {"GRAPHDEBUG_DB": DATABASE})
    else:
        paused = project.run("run", "approval", "--db", DATABASE)
    project.run(*printed_command(paused.out, V="approved"), status=0)
    assert project.report("show", "1.1")["status"] == "paused"
    assert project.report("show", "1.1", "--db", DATABASE)["status"] == "done"


@pytest.mark.wide
def test_each_printed_command_names_the_database(project):
    project.write("flow.py", chain(one="pass", two="raise KeyError(1)"))
    commands = [
        ("runs",),
        ("show", "last"),
        ("run", "approval", "--answer", "approved"),
        ("show", "7"),
        ("rm", "1.1"),
        ("resume", "1.1", "--answer", "approved"),
        ("resume", "1.1", "--step", 0),
        ("open", "1.1"),
        ("explore", "approval"),
        ("explore", "flow.py"),
        ("run", "flow.py", "--max-steps", 1),
        ("resume", "last", "--input", "{}"),
        ("resume", "last"),
    ]
    for command in commands:
        result = project.run(*command, "--db", DATABASE)
        words = printed_command(result.err + result.out)
        assert words[words.index("--db") + 1] == str(project.folder / DATABASE), command


def test_a_run_that_was_offline_is_continued_offline(project):
    paused = project.run("run", "approval", "--offline", status=3)
    assert printed_command(paused.out) == ["resume", "1.1", "--offline", "--answer", "V"]


def test_an_offline_exploration_is_opened_offline(project):
    project.write("flow.py", chain(one="raise KeyError(1)"))
    explored = project.run("explore", "flow.py", "--offline", status=1)
    assert printed_command(explored.out) == ["open", "1.1", "--offline"]


@pytest.mark.long
def test_a_pause_that_takes_no_answer_suggests_an_edit(project):
    flow = """
        from typing import TypedDict

        from langgraph.errors import NodeInterrupt
        from langgraph.graph import START, StateGraph

        class State(TypedDict):
            n: int

        def limit(state):
            if state["n"] > 3:
                raise NodeInterrupt("too many")

        graph = StateGraph(State).add_node(limit).add_edge(START, "limit")
    """
    project.write("flow.py", flow)
    project.run("run", "flow.py", "--input", '{"n": 9}', status=3)
    shown = project.run("show", "last", status=0).out
    assert "Answer with" not in shown
    project.run(*printed_command(shown, **{"PATH=V": "n=2"}), status=0)
