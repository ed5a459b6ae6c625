"""A module that does its work while it is imported."""

import importlib.util
import signal
import sys

import pytest

from graphdebug.core.errors import UsageError
from graphdebug.engines.support.imports import when_imported
from tests.langgraph_engine.flows import write_flow
from tests.loading.conftest import MAKE


async def test_input_before_the_graph_is_refused(project, said):
    project.write("flow.py", f"{MAKE}graph = saying(input('Name? '))")
    with pytest.raises(UsageError, match=r"line 16 calls input\(\) while it is imported. Move"):
        await said("flow.py:graph")


@pytest.mark.long
@pytest.mark.parametrize(
    ("tail", "deed"),
    [
        ("while True:\n try: input()\n except Exception: pass", "calls input()"),
        ("graph.invoke({'log': []})", "runs its graph"),
        ("asyncio.run(graph.ainvoke({'log': []}))", "runs its graph"),
    ],
)
def test_the_import_stops_below_the_graph(tail, deed, project):
    node = "lambda s: {'log': [open('ran', 'a').write('x')]}"
    file = write_flow(project, f"graph = chain(a={node}).compile()\n{tail}")
    result = project.run("run", f"{file}:graph", "--json", status=0)
    assert f"{deed} while it is imported. The import was stopped there" in result.err
    assert (project.folder / "ran").read_text() == "x"


async def test_the_import_stops_below_a_graph_with_a_dotted_name(project, said):
    script = """
from graphdebug import Run

class Bot:
    graph = saying("found")

Run(Bot.graph).start()
open("went on", "w")
"""
    project.write("flow.py", MAKE + script)
    assert await said("flow.py:Bot.graph") == "found"
    assert not (project.folder / "went on").exists()


@pytest.mark.long
def test_an_endless_import_says_where_it_is_and_can_be_stopped(project):
    project.write("flow.py", "import time\ntime.sleep(600)")
    with project.start("run", "flow.py") as process:
        assert "in flow.py line 2: time.sleep(600)" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=60)
    assert process.returncode == 130 and "Traceback" not in err


def test_an_import_action_outlives_a_look_for_the_module(project, monkeypatch):
    project.write("looked_for.py", "")
    monkeypatch.syspath_prepend(project.folder)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    seen = []
    when_imported("looked_for", seen.append)
    assert importlib.util.find_spec("looked_for") and not seen
    assert [importlib.import_module("looked_for")] == seen
