"""Parallel work in the TUI: rows that name their task, the table, narrowing and the questions."""

import pytest

from tests.explore.graphs import write_graph
from tests.explore.test_expect import GATES
from tests.parallel.test_events import BUSY, PROPOSAL
from tests.support.screen import using

AGENTS = """
import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Send

agent = create_agent(ChatOpenAI(model=os.environ["OPENAI_MODEL"]))

async def research(work):
    result = await agent.ainvoke({"messages": [("user", f"Weather in {work['city']}?")]})
    return {"messages": result["messages"][-1:]}

graph = StateGraph(MessagesState).add_node(research)
cities = "Oslo Lima Pune".split()
graph.add_conditional_edges(START, lambda _: [Send("research", {"city": c}) for c in cities])
"""


@pytest.fixture(autouse=True)
def in_the_project(project, monkeypatch):
    monkeypatch.chdir(project.folder)


@pytest.mark.sampled("size0")
@pytest.mark.long
@pytest.mark.parametrize("size", [(80, 24), (140, 45)])
async def test_two_keys_lead_to_the_dropped_write(project, size):
    answers = [w for n in range(12) for w in ("--answer", "reject" if n == 3 else "approve")]
    project.run("run", PROPOSAL, "--input", "{}", *answers, status=0)
    async with using(ref="1.1", size=size) as user:
        await user.see("write/submit #12 Con")
        await user.do("T", "12 tasks · 1 to look at", "no effect on sections", "Contact")
        await user.do(
            "enter", "Events · #4 Pricing", "∅ no effect on sections", "#4 Pricing: reject"
        )
        assert "Timeline" not in user.screen.split("Checkpoints")[1]
        await user.do("[ [ [ [", "inside write #4 Pricing", gone=["inside write #5"])
        await user.do("r", "write/review #4 Pricing asks")
        await user.do("escape escape", gone=["Events · #4"])


@pytest.mark.wide
async def test_w_and_a_node_list_every_task(project):
    answers = [w for n in range(12) for w in ("--answer", "reject" if n == 3 else "approve")]
    project.run("run", PROPOSAL, "--input", "{}", *answers, status=0)
    async with using(ref="1.1") as user:
        await user.see("12× ", "published")
        await user.do("tab home w", "write #4 Pricing  ∅ no effect", "write #5 Timeline  adds [3]")
        await user.do("escape f", "Find a node")
        await user.type("write subgraph")
        await user.do("enter enter", "finished 12 times", "#1 Summary", "#12 Contact")


@pytest.mark.long
async def test_a_digit_answers_and_one_key_answers_the_rest(project):
    async with using(PROPOSAL, input="{}", size=(80, 24)) as user:
        await user.see("stopped before")
        await user.do("c", "write/review #1 Summary asks", "11 more: #2 Scope")
        await user.do("ctrl+t", "Waiting questions")
        await user.type("pricing")
        await user.do("enter", "write/review #4 Pricing asks")
        await user.do("2 enter", "write/review #1 Summary asks", "10 more")
        await user.do("1 ctrl+o", "1.1 · done")
    answers = [each["answer"] for each in project.report("show", "1.1")["decisions"]]
    assert answers == ["reject", *["approve"] * 11]


@pytest.mark.long
async def test_the_store_shows_with_what_a_step_changed(project):
    project.run("run", project.write("busy.py", BUSY.format(kind="")), "--input", "{}", status=0)
    steps = project.report("show", "last", "--events")["events"]
    put = next(each["step"] for each in steps if each["node"] == "remember")
    async with using(ref="1.1") as user:
        await user.see("long-term store", "users.ada", "attempt 2 of 3 failed")
        await user.press(*"[" * (steps[-1]["step"] - put))
        await user.see("~▾ long-term store", "+  ▾ users.ada")


@pytest.mark.long
async def test_explore_takes_a_condition_and_limits(project):
    async with using(
        write_graph(project, GATES.replace("says(name)(state)", "{'log': [name]}")),
        input="{}",
        size=(80, 24),
    ) as user:
        await user.see("stopped before")
        await user.do("T", "has no parallel tasks")
        await user.do("E e", "Add a condition")
        await user.type("len(log) >")
        await user.do("enter", "not a Python expression")
        await user.do("4 enter v 1 enter", "len(log) >4", "--vary          1")
        await user.do("y", "6 branches", "c: rejected", "breaks len(log) >4: len(log) is 4")
        await user.do("enter", "1.5 · done", "✗ breaks")


@pytest.mark.long
async def test_one_of_several_agents_is_followed_with_its_tokens(project, mock_model):
    project.run("run", project.write("agents.py", AGENTS), "--input", "Look", "--async", status=0)
    tasks = project.report("show", "last", "--tasks")["tasks"]
    assert [each["label"] for each in tasks] == ["Oslo", "Lima", "Pune"]
    assert sum(each["tokens"] for each in tasks) == project.report("show", "last")["tokens"] > 0
    async with using(ref="1.1") as user:
        await user.see("Weather in Oslo", "Weather in Lima")
        await user.do("T l i m a", "research #2 Lima")
        await user.do("enter", "Events · #2", "Weather in Lima", gone=["Weather in Oslo"])
