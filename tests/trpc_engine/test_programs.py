"""Whole programs, as they stand."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from graphdebug.debugger.queries.questions import form_of
from tests.support.commands import CASES
from tests.support.controllers import back_to_decision, output_of, refused

CASE = str(CASES / "trpc" / "agent.py")
REJECTED = '{"status": "rejected"}'
EXAMPLES = os.environ.get("TRPC_EXAMPLES", "")
THEIR_EXAMPLE = pytest.param(
    str(Path(EXAMPLES, "graph_with_interrupt", "agent", "agent.py")),
    "approval_status",
    marks=pytest.mark.skipif(
        not EXAMPLES, reason="set TRPC_EXAMPLES to the examples folder of trpc-agent-python"
    ),
    id="their example",
)


@pytest.mark.long
async def test_approve_then_replay_as_rejected_with_no_new_request(model, open_controller):
    model.script("Search is faster.", "Hear ye.")
    controller = await open_controller(CASE)
    graph = await controller.load()
    assert [node.kind for node in graph.nodes] == ["llm", "function", "agent", "function"]
    await controller.start("We made search faster")
    await controller.run()
    asked = controller.waiting()
    form = await form_of(controller.history, controller.head.checkpoint, asked)
    assert (asked.payload["draft"], form.source) == ("Search is faster.", "inferred")
    assert list(form.schema["properties"]) == ["status", "note"]
    with refused(r'takes only an object.*like {"status": "approved"'):
        await controller.answer(asked.id, ["approved"])
    await controller.answer(asked.id, "approved")
    await controller.run()
    assert output_of(controller) == "Published: Search is faster. | Announced: Hear ye."

    await back_to_decision(controller, 1)
    await controller.answer(asked.id, {"status": "rejected", "note": "Vague"})
    await controller.run()
    assert output_of(controller) == "Withheld: Search is faster. | Note: Vague"
    assert (len(model.requests), model.refused) == (2, [])


@pytest.mark.wide
@pytest.mark.parametrize(
    ("target", "key"), [pytest.param(CASE, "verdict", id="case"), THEIR_EXAMPLE]
)
def test_every_command(target, key, model, project, monkeypatch):
    project.run("run", target, "--input", "We made search faster", status=3)
    assert project.report("resume", "1", "--answer", "approved")["state"][key] == "approved"
    replayed = project.report("replay", "1", "--decision", 1, "--answer", REJECTED, status=0)
    assert (replayed["state"][key], len(model.requests)) == ("rejected", 2)
    again = project.report("replay", "1.1", "--step", 0, "--offline", status=3)
    assert again["model_calls"] == {"live": 0, "recorded": 1}
    assert f'{key}\n    1.1  "approved"\n    1.2  "rejected"' in project.run("diff", 1.1, 1.2).out

    explored = project.report("explore", target, "--input", "We made search faster", status=0)
    assert {branch["state"][key] for branch in explored["branches"]} == {"approved", "rejected"}
    assert (explored["complete"], explored["edges_not_taken"]) == (True, [])

    project.run("export", 1.1, 1.2, "--output", "test_exported.py", status=0)
    made = len(model.requests)
    monkeypatch.delenv("TRPC_AGENT_API_KEY")
    command = [sys.executable, "-m", "pytest", "-q", "test_exported.py"]
    tested = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert "2 passed" in tested.stdout, tested.stdout
    assert len(model.requests) == made


@pytest.mark.wide
def test_what_it_cannot_do_is_shown(model, project):
    assert "answers: an answer must be a JSON object" in project.run("map", CASE, status=0).out
    project.write("threads.db", "x")
    assert "can't be imported" in project.run("import", CASE, "--from", "threads.db", status=2).err
    ran = project.run("run", CASE, "--input", "Hello", "--config", '{"a": 1}', status=2)
    assert "RunConfig, which has no a" in ran.err
