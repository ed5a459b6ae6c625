"""Conditions, varied searches, a stored base, and how outcomes are told apart."""

import pytest

from graphdebug.debugger.explore import outcome_groups
from graphdebug.debugger.session.conditions import Condition
from tests.explore.graphs import nodes_run, write_graph
from tests.parallel.test_events import PROPOSAL

GATES = """
def gate(name):
    def node(state):
        is_approved = interrupt(name, response_schema=Review).status == "approved"
        return says(name)(state) if is_approved or name != "c" else {}

    return node

graph = chain(**{name: gate(name) for name in "abcde"})
"""
ASKS_AGAIN = """
def choose(state):
    size = interrupt("Which size?")
    if size in ("small", "large"):
        return {"verdict": size}
    return choose(state)

graph = chain(choose=choose)
"""
TRUE_OR_TEXT = """
def gate(state):
    answer = interrupt("true to accept, or a comment")
    if answer is True:
        return {"verdict": "accepted"}
    if isinstance(answer, str):
        return {"verdict": answer}
    raise TypeError(answer)

graph = chain(gate=gate)
"""
HANDLED = """
from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    n: int

graph = StateGraph(State).add_node("count", lambda s: {"n": 1}, error_handler=lambda s: {"n": 0})
graph.add_edge(START, "count")
"""


@pytest.mark.parametrize(("vary", "count"), [(0, 1), (1, 6), (2, 16), (5, 32)])
async def test_vary_changes_at_most_that_many_answers(project, explore, vary, count):
    result = await explore(write_graph(project, GATES), vary=vary)
    assert len({found.decisions for found in result.found}) == len(result.found) == count
    changes = [found.decisions.count("rejected") for found in result.found]
    assert changes == sorted(changes) and max(changes) == vary
    assert result.complete == (vary == 5)


def test_broken_branches_come_first_with_the_fewest_changes(project):
    words = ("explore", write_graph(project, GATES), "--expect", "len(log) == 5")
    out = project.run(*words, "--expect", "'a' in log", "--vary", 2, status=1).out
    assert [" ".join(line.split()) for line in out.strip().splitlines()[1:4]] == [
        '1.4 c: rejected done: {"log": ["a", "b", "d", "e"]}',
        "breaks len(log) == 5: len(log) is 4",
        "1.8 a: rejected, c: rejected ends like 1.4",
    ]
    assert "16 branches, none failed, 5 broke a condition." in out
    assert "See why: graphdebug open 1.4" in out


@pytest.mark.long
def test_a_stored_branch_is_the_base_and_does_not_run_again(project):
    answers = [word for n in range(5) for word in ("--answer", "approved" if n else "rejected")]
    project.run("run", write_graph(project, GATES), "--input", "{}", *answers, status=0)
    report = project.report("explore", "last", "--vary", 1, "--expect", "log[4]", status=1)
    broken, base, *others = report["branches"]
    assert (broken["broken"], broken["changed"]) == (["log[4]"], [3])
    assert broken["broken_by"]["log[4]"].startswith("it raised IndexError")
    assert broken["decisions"][0]["answer"] == {"status": "rejected"}
    assert (base["branch"], base["broken"], base["changed"]) == ("1.1", [], [])
    assert [each["group"] for each in others] == [base["group"]] * 4
    assert nodes_run(project).count("a") == 2


def test_after_a_change_of_code_the_base_runs_again(project):
    answers = ["--answer", "rejected"] * 5
    project.run("run", write_graph(project, GATES), "--input", "{}", *answers, status=0)
    write_graph(project, GATES.replace('name != "c"', "name"))
    words = ("explore", "1.1", "--step", 0, "--vary", 0, "--expect", "len(log) == 5")
    said = project.run(*words, "--json", status=0)
    [found] = said.json["branches"]
    assert (found["branch"], found["broken"]) == ("1.2", [])
    assert "1.2  base: rejected ×5: done" in said.err


def test_a_bad_condition_is_refused_before_anything_runs(project):
    words = ("explore", write_graph(project), "--expect")
    assert "not a Python expression" in project.refusal(*words, "len(log) =")
    assert "can't call open()" in project.refusal(*words, "open('x')")
    assert nodes_run(project) == [] and not project.database.exists()


@pytest.mark.parametrize(
    ("condition", "why"),
    [
        ("total > 0 and len(items) == 3", "len(items) is 2"),
        ("total < 0 or not items", 'total is 5, items is [{"n": 1}, {"n": 0}]'),
        ("all(item.n for item in items)", 'item is {"n": 0}'),
        ("not any(item.n for item in items)", 'item is {"n": 1}'),
        ("7 in {item.n for item in items}", "{item.n for item in items} is [0, 1]"),
        ("9 < total < missing", "total is 5"),
        ("state.get('verdict')", "state.get('verdict') is null"),
        ("missing", "it raised NameError: the state has no key 'missing'"),
        ("1 > 2", "it is false"),
    ],
)
def test_a_breach_shows_the_value_that_decides_it(condition, why):
    assert Condition(condition).breach({"total": 5, "items": [{"n": 1}, {"n": 0}]}).why == why


async def test_a_search_that_will_be_cut_suggests_vary(project, explore):
    result = await explore(write_graph(project, GATES), branches=2)
    assert result.advice == (
        "a full search takes about 32 branches, and the limit is 2. --vary 1 takes about 6"
    )
    assert "Try --vary 1, or raise --max-branches" in result.reasons[0]


async def test_a_node_that_calls_itself_obeys_the_limit_on_loops(project, explore):
    result = await explore(write_graph(project, ASKS_AGAIN))
    assert len(result.found) == 5 and "--max-loops" in result.reasons[0]


async def test_beside_text_a_flag_is_true_or_false(project, explore):
    result = await explore(write_graph(project, TRUE_OR_TEXT))
    assert [found.label for found in result.found] == ["true", "false", "text"]


@pytest.mark.long
async def test_an_error_handler_is_not_missed(project, explore):
    result = await explore(str(project.write("handled.py", HANDLED)))
    assert (result.nodes_not_reached, result.edges_not_taken) == ([], [])


@pytest.mark.wide
async def test_one_of_twelve_workers_loses_its_section(explore):
    result = await explore(PROPOSAL, vary=1)
    outcomes = {each.branches[0].label: each.text for each in outcome_groups(result)}
    assert len(result.found) == len(outcomes) == 13
    assert outcomes["review #4 Pricing: reject"].startswith(
        'done: lacks sections[3]: {"title": "Pr'
    )
    assert outcomes["review #3 Team: reject"].startswith('done: sections[2].text = "About Team.",')


@pytest.mark.long
def test_a_variation_keeps_the_update_that_went_with_a_base_answer(project):
    project.write(
        "flow.py",
        """
        from pydantic import BaseModel

        from graphdebug import START, StateGraph, interrupt

        class State(BaseModel):
            note: str = ""

        def ask(state):
            interrupt("Go?", response_schema=bool)

        graph = StateGraph(State).add_node("first", ask).add_node("second", ask)
        graph.add_edge(START, "first").add_edge("first", "second")
        """,
    )
    project.run("run", "flow.py", "--input", "{}", "--answer", "true", status=3)
    project.run("resume", "1.1", "--answer", "true", "--update", '{"note": "kept"}', status=0)

    branches = project.report("explore", "1.1", "--vary", 1, status=0)["branches"]
    notes = {tuple(each["changed"]): each["state"]["note"] for each in branches}
    assert notes == {(): "kept", (1,): "kept", (2,): ""}
