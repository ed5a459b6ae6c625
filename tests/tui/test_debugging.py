"""Breakpoints, edits, reloads, and finding things."""

import subprocess
import sys

import pytest

from tests.support.graphs import chain, leaves_mark, marks
from tests.support.screen import using

COUNTING = chain(
    one="return {'n': 1, 'log': ['one']}",
    two="print('half way')\nreturn {'log': ['two']}",
    three="return {'n': 3, 'log': ['three']}",
    four="return {'log': ['four']}",
)


async def add_breakpoint(user, key, subject):
    await user.do("B", "Breakpoints")
    await user.do(key, "⏎ ok")
    await user.press("ctrl+e", "ctrl+u")
    await user.type(subject)
    await user.do("enter", "on/off", subject)
    await user.do("escape", gone=["on/off"])


@pytest.mark.long
async def test_node_breakpoints_are_remembered_and_can_be_switched_off(project):
    project.write("flow.py", COUNTING)
    async with using("flow.py", input="{}") as user:
        await user.see("stopped before one")
        await user.do("f", "Find a node")
        await user.do("t h r", gone=["one  function"])
        await user.do("enter", "three: function")
        await user.do("b", "Set a breakpoint before three")
    async with using("flow.py", input="{}") as user:
        await user.do("c", "Stopped: breakpoint before three")
        await user.do("B", "● before three")
        await user.do("space", "before three  off")
    async with using("flow.py", input="{}") as user:
        await user.do("c", "3.1 · done")


@pytest.mark.long
async def test_a_changed_key_and_a_condition_that_raises_both_stop(project):
    project.write("flow.py", COUNTING)
    async with using("flow.py", input="{}") as user:
        await user.see("stopped before one")
        await add_breakpoint(user, "k", "n")
        await user.do("c", "stopped before two", "when n changes")
        await user.do("c", "stopped before four")
    async with using("flow.py", input="{}") as user:
        await user.see("stopped before one")
        await user.do("B", "when n changes")
        await user.do("delete", "None yet")
        await user.press("escape")
        await add_breakpoint(user, "c", "nope > 1")
        await user.do("c", "stopped before two", "raised NameError")


@pytest.mark.long
async def test_a_tool_breakpoint_stops_before_the_tool_runs():
    async with using("bank", input="What is my balance?") as user:
        await user.see("stopped before")
        await add_breakpoint(user, "t", "checkBalance")
        await user.do("c", "breakpoint at tool checkBalance", gone=["Your balance is"])


async def test_a_refused_edit_stores_nothing_and_a_good_one_branches(project):
    project.write("flow.py", COUNTING)
    async with using("flow.py", input="{}") as user:
        await user.do("s", "stopped before two")
        await user.do("e", "Edit the state at step 1")
        await user.do("x enter", "n can't be")
        assert len(project.report("runs")[0]["branches"]) == 1
        await user.do("backspace 7 enter", "Edited, as branch 1.2", "✎ n = 7", "1 → 7")


async def test_who_wrote_lists_the_writes_and_jumps(project):
    project.write("flow.py", COUNTING)
    async with using("flow.py", input="{}") as user:
        await user.do("c", "· done")
        await user.click("n  3")
        await user.do("w", "Who wrote n?", "three  1 → 3", "one  0 → 1")
        await user.do("enter", "step 3 of 4")


async def test_filtering_the_events_and_naming_a_branch(project):
    project.write("flow.py", COUNTING)
    async with using("flow.py", input="{}") as user:
        await user.do("c", "· done")
        await user.do("/", "Filter the events")
        await user.do("h a l f enter", "1 found", "half way")
        await user.do("N", "Name 1.1")
        await user.do("b e s t enter", "1.1 best · done")
    assert project.report("show", "best")["branch"] == "1.1"


@pytest.mark.long
async def test_a_failure_is_fixed_and_reloaded_with_no_earlier_node_run_again(project):
    source = chain(first=leaves_mark("ran"), divide="total = 12\nreturn {'n': total // 0}")
    project.write("flow.py", source)
    async with using("flow.py", input="{}") as user:
        await user.do("c", "failed at divide", "total // 0", "►", "total = 12")
        project.write("flow.py", source.replace("// 0", "// (4"))
        await user.see("flow.py changed")
        await user.do("R", "syntax error on line")
        project.write("flow.py", source.replace("// 0", "// 4"))
        await user.do("escape R", "1.1 · done", "0 → 3", "2 code versions", gone=["changed"])
    assert len(marks(project.folder / "ran")) == 1


@pytest.mark.long
async def test_new_code_that_asks_something_else_gets_no_answer(project):
    project.write("flow.py", chain(gate="return {'value': interrupt('Pay $5?')}"))
    async with using("flow.py", input="{}") as user:
        await user.do("c", "gate asks")
        project.write("flow.py", chain(other="return {}"))
        await user.do("escape R", "✗", "gate")
        project.write("flow.py", chain(gate="return {'value': interrupt('Pay $5000?')}"))
        await user.do("R", "Reloaded")
        await user.do("a", "sends")
        await user.do("y enter", 'now asks "Pay $5000?". No answer was sent')
        assert project.report("show", "last")["decisions"] == []


@pytest.mark.long
async def test_explore_then_export(project):
    async with using("approval") as user:
        await user.see("stopped before")
        await user.do("E", "Explore from step 0?")
        await user.do("y", "2 branches, none failed.", "Every edge was taken")
        await user.do("escape t", "Write tests to")
        await user.do("enter", "Wrote 2 tests to")
    tests = subprocess.run([sys.executable, "-m", "pytest"], capture_output=True, text=True)
    assert "2 passed" in tests.stdout
