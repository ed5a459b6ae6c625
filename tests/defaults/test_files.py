"""What a command finds where another was killed, has deleted a run, or a file is damaged."""

import json
import subprocess
import sys

import pytest

from graphdebug.testing import GraphUnderTest
from tests.support.graphs import chain, leaves_mark, marks, wait_until

WAITS_TO_LOAD = f"""
import os, time
{leaves_mark("loading")}
while os.path.exists("hold"):
    time.sleep(0.02)
"""


@pytest.mark.long
@pytest.mark.sampled("resume")
@pytest.mark.parametrize(
    "command", ["resume 1.1 --answer y", "replay 1.1 --step 0 --yes", "explore 1.1 --try gate=y"]
)
def test_a_run_that_is_deleted_while_its_graph_loads_is_not_called_damaged(project, command):
    project.write("flow.py", WAITS_TO_LOAD + chain(gate="interrupt('?')", pay=leaves_mark("paid")))
    project.run("run", "flow.py", status=3)
    hold = project.write("hold", "")
    with project.start(*command.split()) as process:
        wait_until(lambda: len(marks(project.folder / "loading")) == 2)
        project.run("rm", 1, status=0)
        hold.unlink()
        _, err = process.communicate(timeout=120)
    assert process.returncode == 2 and "another command has deleted this run" in err
    assert marks(project.folder / "paid") == []


KILLED_AS_IT_ENDS = """
import os, sys
from graphdebug.cli.entry import main
def kill(name, given):
    if name == "os.rename" and "first" in str(given[1]):
        os.kill(os.getpid(), 9)
sys.addaudithook(kill)
main()
"""


@pytest.mark.long
@pytest.mark.parametrize(("command", "suffix"), [("share", "db"), ("export", "py")])
def test_the_next_command_removes_the_draft_of_one_that_was_killed(project, command, suffix):
    project.write("flow.py", chain(count="return {'n': 1}"))
    project.run("run", "flow.py", status=0)
    words = [command, "1", "--output", f"out/first.{suffix}"]
    subprocess.run([sys.executable, "-c", KILLED_AS_IT_ENDS, *words], cwd=project.folder)
    out = project.folder / "out"
    assert [path.name[0] for path in out.iterdir()] == ["."]

    project.write("out/.notes.txt.999999999", "the user's own")
    project.run(command, 1, "--output", f"out/second.{suffix}", status=0)
    assert {path.name for path in out.iterdir()} == {".notes.txt.999999999", f"second.{suffix}"}


@pytest.mark.parametrize(
    "response",
    [
        "{}",
        '{"choices": []}',
        '{"content_type": "application/json", "json": {}}',
        '{"content_type": "application/json", "json": {"$same": "a"}}',
        *(f'{{"content_type": "", "json": {"[" * n}{"]" * n}}}' for n in (600, 100_000)),
    ],
    ids=["empty", "no body", "empty body", "holds itself", "deep", "very deep"],
)
def test_a_damaged_recordings_file_is_named(project, response):
    call = {"node": "draft", "request": {"api": "chat"}, "response": "RESPONSE"}
    data = {"format": 3, "model": "m", "variables": [], "recordings": {"a": {"calls": [call]}}}
    project.write("test_it.recordings.json", json.dumps(data).replace('"RESPONSE"', response))
    graph = GraphUnderTest("approval", str(project.folder / "test_it.py"))
    damaged = pytest.raises(AssertionError, match=r"test_it\.recordings\.json is damaged")
    with damaged, graph.run({}, recording="a"):
        pass
