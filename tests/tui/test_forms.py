"""A form sends what was meant, on LangGraph's kinds of question."""

import pytest

from tests.support.graphs import chain
from tests.support.screen import using

TWO_ACTIONS = """
calls = [{'name': 'mail', 'args': {'body': 'Hi\\n' * 50}}, {'name': 'sql', 'args': {'q': 'DROP'}}]
allowed = ['approve', 'edit', 'reject']
configs = [{'action_name': call['name'], 'allowed_decisions': allowed} for call in calls]
return {'value': interrupt({'action_requests': calls, 'review_configs': configs})}
"""
SHIPPING = """
answer = interrupt('Ship?')
if answer['action'] == 'ship':
    return {'value': answer['carrier']}
return {'value': answer}
"""
TEAM = """
import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt


class Team(TypedDict):
    done: Annotated[list[str], operator.add]


class Doc(Team):
    name: str


def check(state):
    interrupt({"question": f"Is it right to publish the document called {state['name']}"})
    return {"done": [state["name"]]}


doc = StateGraph(Doc, output_schema=Team).add_node(check).add_edge(START, "check").compile()
graph = StateGraph(Team).add_node("doc", doc)
graph.add_conditional_edges(START, lambda _: [Send("doc", {"name": n}) for n in ("ann", "bob")])
"""


@pytest.mark.long
async def test_words_after_a_choice_are_its_reason_however_fast_they_come(project):
    project.write("flow.py", chain(gate=TWO_ACTIONS))
    async with using("flow.py", input="{}", size=(80, 24)) as user:
        await user.do("c", "known: ", "DROP")
        user.paste_keys("3quite wrong 12")
        await user.see("quite wrong 12")
        await user.do("enter", "Nothing was sent")
        await user.do("1 enter", "· done")
    assert project.report("show", "last")["state"]["value"] == {
        "decisions": [{"type": "reject", "message": "quite wrong 12"}, {"type": "approve"}]
    }


async def test_an_inferred_form_says_what_is_needed_and_has_an_else(project):
    project.write("flow.py", chain(gate=SHIPPING))
    async with using("flow.py", input="{}") as user:
        await user.do("c", 'needed after "ship"')
        await user.do("2", '{"action": "<anything else>"}')
        await user.do("enter", "· done")


async def test_options_that_are_objects_are_choices_by_their_names(project):
    choose = """
        plans = [{"name": "basic", "price": 5}, {"name": "pro", "price": 20}]
        return {"value": interrupt({"message": "Which plan?", "options": plans})["price"]}
    """
    project.write("flow.py", chain(choose=choose))
    async with using("flow.py", input="{}") as user:
        await user.do("c", "1 basic", "2 pro")
        await user.do("2 enter", "· done")
    assert project.report("show", "last")["state"]["value"] == 20


@pytest.mark.long
async def test_parallel_calls_of_a_subgraph_are_told_apart(project):
    project.write("flow.py", TEAM)
    async with using("flow.py", input="{}") as user:
        await user.do("c", "#1 ann asks", "inside doc #2 bob", 'name  "ann"', 'name  "bob"')
    edit = ("replay", "last", "--step", project.report("show", "last")["step"], "--set")
    report = project.report(*edit, "doc#2/name=eve", "--answer", "1", "--answer", "1", status=0)
    assert report["state"]["done"] in (["ann", "eve"], ["eve", "bob"])
