"""Breakpoints, stop requests and crashes that come at an awkward time."""

import asyncio
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.support.graphs import chain, leaves_mark, marks, wait_until
from tests.support.screen import using

CRASHING = """
import sys
from graphdebug.cli import main
from graphdebug.tui.run.actions import browsing
from graphdebug.tui.run.screen import RunScreen

def crash(*_):
    raise RuntimeError("on purpose")

{} = crash
sys.exit(main())
"""


@pytest.mark.long
async def test_a_breakpoint_on_the_first_node_stops_a_second_turn(project):
    project.write("flow.py", chain(first=leaves_mark("ran"), second="return {'n': 1}"))
    async with using("flow.py", input="{}") as user:
        await user.see("stopped before first")
        await user.do("b", "Set a breakpoint before first")
        await user.do("c", "1.1 · done")
        await user.do("n", "Next turn", "sends")
        await user.do("ctrl+r", "JSON ")
        await user.press("ctrl+e", "ctrl+u")
        await user.type("{}")
        await user.do("enter", "Stopped: breakpoint before first", "stopped before first")
    assert len(marks(project.folder / "ran")) == 1


@pytest.mark.long
async def test_stop_while_an_answer_is_being_committed(project):
    gate = "return {'value': interrupt('Pay?')}"
    project.write("flow.py", chain(gate=gate, pay=leaves_mark("paid")))
    async with using("flow.py", input="{}") as user:
        await user.do("c", "gate asks")
        # Another writer holds the database, so the commit waits until the stop has been asked for.
        with closing(sqlite3.connect(project.database, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            await user.do("y enter", "running…")
            await user.do("escape x", "Stopping")
        await user.see("Stopped", gone=["running…"])
    assert project.report("show", "last")["status"] == "stopped"
    assert marks(project.folder / "paid") == []


@pytest.mark.parametrize("broken, key", [("browsing.move", "["), ("RunScreen.action_zoom", "z")])
@pytest.mark.long
def test_a_crash_ends_with_one_line_and_restores_the_terminal(project, terminal, broken, key):
    script = project.write("crashing.py", CRASHING.format(broken))
    terminal.start("approval", command=[sys.executable, script])
    terminal.see("stopped before draft_action")
    message, status = terminal.do(key, "exit status").strip().splitlines()
    assert (
        message.startswith("graphdebug: RuntimeError: on purpose") and "GRAPHDEBUG_LOG" in message
    )
    assert status.strip() == "exit status 1"
    modes = terminal.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{mouse_any_flag}")
    assert modes.split() == ["0", "1", "0"]
    terminal.type("echoed")
    terminal.see("echoed")


SLOW_TO_LOAD = f"""
import os, time
{leaves_mark("loading")}
while not os.path.exists("go"):
    time.sleep(0.01)
{chain(first=leaves_mark("ran"))}
"""


async def test_a_key_pressed_while_the_graph_loads_waits_for_it(project):
    project.write("flow.py", SLOW_TO_LOAD)
    async with using("flow.py", input="{}") as user:
        await user.do("b", "Map", "loading…")
        project.write("go", "")
        await user.see("Set a breakpoint before first")


async def test_stopping_the_load_cancels_the_waiting_keys_and_offers_a_reload(project):
    project.write("flow.py", SLOW_TO_LOAD)
    async with using("flow.py", input="{}") as user:
        await user.press("c")
        await asyncio.to_thread(wait_until, (project.folder / "loading").exists)
        await user.do("x", "Stopped. R loads the graph again", "R reload", gone=["next turn"])
        project.write("go", "")
        await user.do("R", "stopped before first")
    assert marks(project.folder / "ran") == []
