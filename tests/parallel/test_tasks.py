"""The table of tasks, who wrote a value, edits of one task, and conditions in exported tests."""

import subprocess
import sys
from pathlib import Path

import pytest

from graphdebug.core.paths import STORE
from graphdebug.debugger.parsing.edits import parse_assignment
from graphdebug.debugger.playback.patterns import matches
from graphdebug.debugger.queries.alignment import aligned_differences, describe_change
from graphdebug.debugger.queries.provenance import writes_to
from graphdebug.debugger.queries.tasks import tasks_of
from graphdebug.engines.support.plain import plain
from tests.explore.graphs import write_graph
from tests.explore.test_expect import GATES
from tests.parallel.test_events import BUSY, PROPOSAL

FEW = Path(PROPOSAL).read_text().replace("TITLES.split()", "TITLES.split()[2:5]")


async def finish(controller, rejected="Pricing"):
    while (await controller.run()).reason == "paused":
        asked = controller.waiting()
        await controller.answer(asked.id, "reject" if asked.task.label == rejected else "approve")


@pytest.mark.long
async def test_one_worker_is_followed_to_its_dropped_write(project, open_controller):
    controller = await open_controller(str(project.write("few.py", FEW)))
    await controller.start({})
    await controller.run()
    history = controller.history
    assert [run.status for run in (await tasks_of(history, 1)).runs] == ["asks"] * 3
    for text, scope in {"write#1": "write", "write#Pricing": "write#2"}.items():
        assert parse_assignment(f"{text}/text=x", controller.head).scope == scope
    await finish(controller)

    tasks = await tasks_of(history, 1)
    assert [run.summary for run in tasks.runs] == ["done", "write dropped", "done"]
    pricing = tasks.find("Pricing")
    assert (pricing.input, pricing.path) == ({"title": "Pricing"}, ["draft", "review", "submit"])
    assert pricing.output == {"sections": [{"title": "Pricing", "text": ""}]}
    kinds = "task node interrupt decision node node node dropped"
    assert [event.kind for _, event in pricing.events] == kinds.split()

    writes = await writes_to(history, 1, controller.head.checkpoint.step, ("sections",))
    assert [(each.writer, each.has_effect) for each in writes[:3]] == [
        ("write #3 Timeline", True),
        ("write #2 Pricing", False),
        ("write #1 Team", True),
    ]
    assert describe_change(writes[0].before, writes[0].after).startswith('adds [1]: {"title": "Ti')
    table = project.run("show", "last", "--tasks").out.splitlines()
    assert table[0].split() == ["#", "label", "status", "input", "path", "output", "time", "tokens"]
    assert table[2].split()[:5] == ["2", "Pricing", "write", "dropped", '"Pricing"']


@pytest.mark.long
async def test_a_write_that_a_subgraph_drops_is_listed_for_the_root(project, open_controller):
    source = FEW.replace("sections: list[dict]", "sections: Annotated[list[dict], merge]")
    controller = await open_controller(str(project.write("few.py", source)))
    await controller.start({})
    await finish(controller)
    writes = await writes_to(controller.history, 1, controller.head.checkpoint.step, ("sections",))
    assert [(each.writer, each.given) for each in writes if not each.has_effect] == [
        ("write #2 Pricing", []),
        ("write/submit #2 Pricing", [{"title": "Pricing", "text": ""}]),
    ]


@pytest.mark.long
async def test_retries_and_writes_to_the_store(project, open_controller):
    controller = await open_controller(str(project.write("busy.py", BUSY.format(kind=""))))
    await controller.start({})
    await controller.run()
    history, step = controller.history, controller.head.checkpoint.step
    summaries = [run.summary for run in (await tasks_of(history, 1)).runs]
    assert summaries == ["done", "2 retries", "write dropped"]
    writes = await writes_to(history, 1, step, ("seen",))
    assert [each.writer for each in writes if not each.has_effect] == ["score #3 c"]
    [put] = await writes_to(history, 1, step, ("users.ada", "taste"), STORE)
    assert put.writer == "remember"
    assert project.report("show", "last", "--task", "b")["steps"][0] == 0
    assert "There are #1 a, #2 b and #3 c" in project.refusal("show", "last", "--task", "d")


def test_a_long_text_is_shown_from_where_it_differs():
    start = "word " * 100
    assert describe_change(f"{start}old end", f"{start}new end") == (
        '"…word word new end", was "…word word old end"'
    )


def test_a_change_in_a_long_array_shows():
    numpy = pytest.importorskip("numpy")
    zeros, huge = numpy.zeros(1536), numpy.zeros(100_000)
    changed, other = zeros.copy(), huge.copy()
    changed[700] = other[700] = 999
    assert [each.path for each in aligned_differences(plain(zeros), plain(changed))] == [(700,)]
    assert plain(huge) != plain(other)
    assert matches([f"<{zeros!r}>", f"<{huge!r}>"], plain([zeros, huge]))


@pytest.mark.long
def test_the_test_of_a_broken_branch_fails_until_the_fix(project):
    words = ("explore", write_graph(project, GATES), "--vary", 1, "--expect", "len(log) == 5")
    project.run(*words, status=1)
    project.run("export", "1.1", "1.4", "--output", "test_gates.py", "--yes", status=0)

    def run_tests():
        command = [sys.executable, "-m", "pytest", "-q"]
        return subprocess.run(command, cwd=project.folder, capture_output=True, text=True).stdout

    out = run_tests()
    assert "1 failed, 1 passed" in out and "breaks len(log) == 5: len(log) is 4" in out
    write_graph(project, GATES.replace('name != "c"', "name"))
    assert "2 passed" in run_tests()
