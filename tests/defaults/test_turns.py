"""`--input` may be repeated, and `--inputs` gives a conversation."""

import codecs

import pytest

from tests.support.commands import CASES
from tests.support.screen import using

SHOP = """
import operator
from typing import Annotated
from pydantic import BaseModel
from graphdebug import START, StateGraph, interrupt

class State(BaseModel):
    order: str = ""
    log: Annotated[list[str], operator.add] = []

def review(state):
    verdict = interrupt({"pay": state.order, "options": ["yes", "no"]})
    return {"log": [f"{state.order}: {verdict}"]}

graph = StateGraph(State).add_node("review", review).add_edge(START, "review")
"""


@pytest.fixture(autouse=True)
def shop(project, monkeypatch):
    project.write("shop.py", SHOP)
    monkeypatch.chdir(project.folder)


def test_a_second_input_is_the_next_turn(project):
    words = ("--input", "A", "--input", "B", "--answer", "yes")
    report = project.report("run", CASES / "faults/three_turns.py", *words, status=3)
    said = [message["content"] for message in report["state"]["messages"]]
    assert said == ["A", "A: yes", "settled A: yes", "B"]
    assert "unsent_inputs" not in report


def test_turns_that_were_not_sent_are_reported_and_resume_takes_several(project):
    result = project.run("run", "shop.py", "--input", "A", "--input", "B", "--json", status=3)
    assert result.json["unsent_inputs"] == ["B"] and "not sent" in result.err
    project.run("resume", 1, "--answer", "yes", status=0)
    project.write("rest.txt", "B\nC")
    words = ("--inputs", "rest.txt", "--input", "D", *["--answer=no"] * 3)
    log = project.report("resume", 1, *words, status=0)["state"]["log"]
    assert log == ["A: yes", "B: no", "C: no", "D: no"]


@pytest.mark.parametrize(
    ("mark", "encoding", "end"),
    [(codecs.BOM_UTF8, "utf-8", "\r\n"), (codecs.BOM_UTF16_LE, "utf-16-le", "\r")],
)
def test_a_file_as_people_save_it(project, mark, encoding, end):
    lines = ["", "thé ", " \t", "@ada hi", '{"order": "json"}', '"[urgent]"', "42", "a\u2028b", ""]
    (project.folder / "chat.txt").write_bytes(mark + end.join(lines).encode(encoding))
    report = project.report("run", "shop.py", "--inputs", "chat.txt", *["--answer=no"] * 6)
    orders = [entry.removesuffix(": no") for entry in report["state"]["log"]]
    assert orders == ["thé", "@ada hi", "json", "[urgent]", "42", "a\u2028b"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "chat.txt is blank"),
        ("A\n\n{oops", "chat.txt line 3 is not valid JSON"),
        ("A\n[1]", "turn 2: "),
    ],
)
def test_a_bad_line_is_refused_before_any_turn_runs(project, text, cause):
    project.write("chat.txt", text)
    assert cause in project.refusal("run", "shop.py", "--inputs", "chat.txt", "--answer", "yes")
    assert project.report("runs") == []


def test_a_file_of_json_lines_has_no_text(project):
    project.write("chat.jsonl", '// exported today\n{"order": "tea"}')
    assert "line 1 is not valid JSON" in project.refusal("run", "shop.py", "--inputs", "chat.jsonl")


@pytest.mark.long
def test_explore_takes_each_branch_through_every_turn(project):
    found = project.report("explore", "shop.py", "--input=A", "--input=B", "--input=C", status=0)
    logs = {tuple(branch["state"]["log"]) for branch in found["branches"]}
    answers = ("yes", "no")
    assert logs == {
        (f"A: {a}", f"B: {b}", f"C: {c}") for a in answers for b in answers for c in answers
    }
    assert found["complete"]


@pytest.mark.long
async def test_the_screen_sends_each_turn_when_the_last_is_done(project):
    async with using("shop.py", input=["tea", "rice", "salt"]) as user:
        await user.see("stopped before review", "2 more turns")
        await user.do("c", "review asks")
        await user.do("1 enter", "1 more turn", "pay: rice")
        await user.do("2 enter", "pay: salt", gone=["more turn"])
        await user.do("1 enter", "salt: yes")
    assert project.report("show", 1)["state"]["log"] == ["tea: yes", "rice: no", "salt: yes"]
