"""`graphdebug lines`."""

import json

import pytest

from tests.lines.graphs import one_node

PAYING = """
import sqlite3
from openai import OpenAI

def fee_of(amount):
    fee = amount // 10
    return fee

def work(state):
    messages = [{"role": "user", "content": "How much?"}]
    reply = OpenAI().chat.completions.create(model="mock-model", messages=messages)
    amount = int(reply.choices[0].message.content)
    paid = amount - fee_of(amount)
    with sqlite3.connect("shop.db") as db:
        db.execute("CREATE TABLE IF NOT EXISTS paid (amount)")
        db.execute("INSERT INTO paid VALUES (?)", (paid,))
    return {"out": paid}
"""
SCRIPT = """
import contextlib
from langgraph.graph import START, StateGraph

def work(state):
    with contextlib.nullcontext():
        n = 6 * 7

StateGraph(dict).add_node(work).add_edge(START, "work").compile().invoke({})
"""


@pytest.fixture
def paid(project, mock_model):
    mock_model.script("470")
    project.write("flow.py", one_node(PAYING))
    project.run("run", "flow.py", "--input", "{}", status=0)
    return project


def edit(project, old, new):
    file = project.folder / "flow.py"
    file.write_text(file.read_text().replace(old, new))


def line_at(report, text):
    return next(line for line in report["lines"] if text in line["text"])


@pytest.mark.long
def test_it_shows_the_lines_and_changes_nothing(paid, mock_model, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    before = paid.report("show", "1", "--events"), (paid.folder / "shop.db").read_bytes()
    report = paid.report("lines", "last", "--step", 1, status=0)
    assert (report["same"], report["code_changed"], report["notes"]) == (True, False, [])
    assert [line["number"] for line in report["lines"]] == list(range(1, 14))
    place = {"file": str(paid.folder / "flow.py"), "line": 5, "function": "fee_of", "depth": 1}
    assert line_at(report, "fee = ").items() >= (place | {"set": {"fee": 47}}).items()
    [model], [write] = line_at(report, "OpenAI()")["calls"], line_at(report, "INSERT")["calls"]
    assert (model["source"], model["reply"]["content"]) == ("recorded", "470")
    assert (write["kind"], write["writes"], write["request"]["parameters"]) == ("sql", True, [423])

    found = paid.report("lines", "last", "--call", 1, "--find", "423")["lines"]
    assert [line["set"] for line in found] == [{"paid": 423}, {"return": {"out": 423}}]
    text = paid.run("lines", "last", "--step", 1, status=0).out
    assert "flow.py:5     fee = amount // 10" in text and "→ fee = 47" in text
    assert (paid.report("show", "1", "--events"), (paid.folder / "shop.db").read_bytes()) == before
    assert (len(mock_model.requests), len(paid.report("runs")[0]["branches"])) == (1, 1)


@pytest.mark.long
def test_changed_code_is_said_and_held(paid, mock_model):
    before = (paid.folder / "shop.db").read_bytes()
    edit(paid, "return fee", "return fee  # A comment.")
    report = paid.report("lines", "1", "--step", 1)
    assert (report["same"], report["code_changed"]) == (True, True)

    edit(paid, "// 10", "// 5")
    report = paid.report("lines", "1", "--step", 1, status=0)
    assert not report["same"] and "423 → 376" in report["difference"]
    assert line_at(report, "paid = ")["set"] == {"paid": 376}
    assert line_at(report, "INSERT")["raised"] == "held here, before a write"

    edit(paid, "How much?", "How much is it?")
    report = paid.report("lines", "1", "--step", 1, status=0)
    assert "held at a model call of work that has no recording" in report["difference"]
    assert "OpenAI()" in report["lines"][-1]["text"]
    assert (len(mock_model.requests), (paid.folder / "shop.db").read_bytes()) == (1, before)


@pytest.mark.long
def test_an_import_may_fetch_but_not_call_a_model(paid, mock_model):
    fetch = f"import urllib.request\nurllib.request.urlopen('{mock_model.origin}/prompt')\n"
    edit(paid, "import sqlite3\n", f"import sqlite3\n{fetch}")
    assert paid.report("lines", "1", "--step", 1, status=0)["same"]
    edit(paid, "def fee_of", "OpenAI().embeddings.create(model='m', input='x')\ndef fee_of")
    assert "lines pay for nothing" in paid.run("lines", "1", "--step", 1, status=2).err
    assert (mock_model.visits, len(mock_model.requests)) == (["GET /prompt"] * 2, 1)


@pytest.mark.long
def test_a_step_that_died_shows_the_lines_up_to_there(project):
    project.write("flow.py", one_node("import os\ndef work(state):\n    n = 9\n    os._exit(n)"))
    project.run("run", "flow.py", "--input", "{}", status=1)
    report = project.report("lines", "1", "--step", 1, status=0)
    assert report["same"] and [line["set"] for line in report["lines"][1:]] == [{"n": 9}, {}]


@pytest.mark.long
def test_a_tool_whose_io_has_no_recording_runs_up_to_it(project):
    source = """
        import os

        def work(state):
            folder = f"made-{state.given}"
            os.symlink("flow.py", folder)
            return {"out": folder}
    """
    project.write("flow.py", one_node(source))
    project.run("run", "flow.py", "--input", '{"given": 1}', status=0)
    (project.folder / "made-1").unlink()
    report = project.report("lines", "1", "--step", 1)
    assert report["same"] and "its stored result stands in" in report["notes"][0]
    assert report["lines"][1]["set"] == {"folder": "made-1"}
    assert not (project.folder / "made-1").exists()


@pytest.mark.long
@pytest.mark.parametrize("is_notebook", [False, True])
def test_a_script_and_a_notebook(project, is_notebook):
    source = SCRIPT
    target = ["flow.py", "--main"]
    if is_notebook:
        target = ["flow.ipynb"]
        source = json.dumps({"cells": [{"cell_type": "code", "source": source}]})
    project.write(target[0], source)
    project.run("run", *target, status=0)
    [line] = project.report("lines", "1", "--step", 1, "--find", "42")["lines"]
    assert (line["text"], line["set"]) == ("n = 6 * 7", {"n": 42})


@pytest.mark.long
def test_the_support_sample_and_bad_input(project):
    project.run("run", "support", "--input", "Refund 1044", "--answer", "true", status=0)
    [number] = [each["number"] for each in project.report("calls", "1") if each["name"] == "refund"]
    first = project.report("lines", "1", "--call", number, "--find", "60")["lines"][0]
    assert (first["function"], first["set"]) == ("less_fees", {"return": 60.0})
    assert (project.folder / "support-ledger.txt").read_text().count("\n") == 1

    assert "Its steps are 0 to 7" in project.refusal("lines", "1", "--step", 99)
    assert "has no call 99" in project.refusal("lines", "1", "--call", 99)
    assert "runs no code" in project.refusal("lines", "1", "--step", 0)
    assert "--step --call is required" in project.refusal("lines", "1")
