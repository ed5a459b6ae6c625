"""`share` writes one run, which someone else can read and replay."""

import os
import shutil
import sqlite3

import pytest

from tests.support.commands import Project
from tests.support.mock_openai import KEY

FLOW = """
from dotenv import load_dotenv
from openai import OpenAI
from pydantic import BaseModel
from graphdebug import END, START, StateGraph, interrupt

load_dotenv()

class State(BaseModel):
    topic: str = ""
    draft: str = ""
    verdict: str = ""

def ask(text):
    messages = [{"role": "user", "content": text}]
    reply = OpenAI().chat.completions.create(model="%s", messages=messages)
    return reply.choices[0].message.content

def write(state, context):
    print("in", __file__, "x" * 1000, context.config)
    return {"draft": ask(state.topic)}

graph = StateGraph(State)
graph.add_node("write", write)
graph.add_node("review", lambda state: {"verdict": interrupt(state.draft)})
graph.add_edge(START, "write")
graph.add_edge("write", "review")
graph.add_edge("review", END)
"""
TOKEN = "tiger-4471-token"


@pytest.mark.long
def test_a_shared_run_replays_offline_in_another_checkout(tmp_path, mock_model):
    sender, receiver = Project(tmp_path / "sender"), Project(tmp_path / "elsewhere")
    sender.write("pyproject.toml", "")
    flow = sender.write("app/flow.py", FLOW % os.environ["OPENAI_MODEL"])
    shutil.copytree(sender.folder, receiver.folder)
    config = f'{{"access_token": "{TOKEN}"}}'
    sender.run("run", flow, "--input", '{"topic": "private-matter"}', status=3)
    given = ("--input", '{"topic": "cakes"}', "--config", config, "--answer", "no")
    first = sender.report("run", flow, *given, status=0)
    sender.run("replay", "2", "--decision", "1", "--answer", "yes", status=0)
    with sqlite3.connect(sender.database) as connection:
        connection.execute("INSERT INTO breakpoints VALUES ('flow.py', 'a-breakpoint')")

    file = tmp_path / "mail" / "bug.db"
    holds = sender.report("share", "2", "--output", file, status=0)
    assert (holds["branches"], holds["calls"]) == (2, {"model": 1})
    assert holds["credentials"] == ["access_token"]
    assert list(file.parent.iterdir()) == [file]
    for private in (KEY, TOKEN, "private-matter", "a-breakpoint", str(tmp_path)):
        assert private.encode() not in file.read_bytes()

    shutil.rmtree(sender.folder)
    bare = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
    bare["XDG_STATE_HOME"] = str(tmp_path / "another user")
    shown = receiver.report("show", "2.1", "--db", file, cwd=file.parent, env=bare)
    assert shown["state"] == first["state"]
    replay = ("replay", "2.1", "--step", "0", "--answer", "maybe", "--offline", "--db", file)
    refusal = receiver.refusal(*replay, env=bare)
    assert "made elsewhere" in refusal and str(receiver.folder) in refusal
    replay += ("--trust",)
    assert "Set GRAPHDEBUG_SECRET_ACCESS_TOKEN" in receiver.run(*replay, env=bare, status=2).err
    bare["GRAPHDEBUG_SECRET_ACCESS_TOKEN"] = "their-own-token-1"
    result = receiver.run(*replay, "--json", env=bare, status=0)
    assert result.json["state"] == first["state"] | {"verdict": "maybe"}
    assert result.json["model_calls"] == {"live": 0, "recorded": 1}
    assert len(mock_model.requests) == 2


def test_a_file_is_never_overwritten(project):
    project.run("run", "approval", status=3)
    assert "It holds the run's inputs" in project.run("share", "last", "-o", "bug.db", status=0).out
    assert "exists" in project.refusal("share", "1", "--output", project.database)
    assert project.report(
        "resume", "1", "--answer", "approved", "--db", "bug.db", "--trust", status=0
    )
