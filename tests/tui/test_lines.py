"""Stepping through a step's lines on the screen."""

import asyncio
import os

import pytest

from tests.conversations.chats import SUPPORT_AGENT, store_chat
from tests.lines.graphs import in_a_row, one_node
from tests.support.screen import using

SUMMING = """
def tax_on(price):
    tax = price // 10
    return tax

def work(state):
    total = 0
    for price in (100, 250):
        total += price + tax_on(price)
    return {"out": total}
"""


async def test_the_keys_move_through_the_lines(project):
    project.write("flow.py", one_node(SUMMING))
    async with using("flow.py", input="{}", size=(80, 24)) as user:
        await user.do("L", "no code has run since")
        await user.do("c", "1.1 · done")
        await user.do("L", "line 1 of 14", "same as stored", "►   5")
        await user.do("down down down", "►   8+", "time 1 of 2", "total  110  was 0")
        await user.do("right down", "►   2", "tax  10", "tax_on flow.py:2", "work flow.py:8")
        await user.do("]", "tax  25", "time 2 of 2")
        await user.do("]", "the last time that this line ran")
        await user.do("[ left", "►   8+", "total  110")
        await user.do("up", "►   7", "price  100")
        await user.do("/ 3 8 5 enter", "total  385  was 110", "match 1 of 2")
        await user.do("w", "Where did total come from?", "tax_on()  25", "price  250")
        await user.do("enter w", "►   2", "tax  25")
        await user.do("backspace backspace", "total  385")
        await user.do("question_mark", "Undo a jump", gone=["In a form"])
        await user.do("q enter", "385", "y copy")
        await user.do("q escape escape", "Checkpoints", gone=["Locals"])
        assert "1.2" not in user.screen


async def test_a_value_in_the_state_and_a_node_on_the_map_lead_to_their_lines(project):
    later = "def later(state):\n    return {'given': 1}\n"
    project.write("flow.py", in_a_row(SUMMING + later, ["work", "later"]))
    async with using("flow.py", input="{}") as user:
        await user.do("c", "1.1 · done")
        await user.click("out  385")
        await user.do("w", "Who wrote out?")
        await user.do("enter", "State · step 1")
        await user.do("w", "opens the line")
        await user.do("enter", "►   8+", "total  385  was 110")
        await user.do("escape ] f", "Find a node")
        await user.do("w o r k enter L", "work · step 1", "►   5")


async def test_a_thread_is_picked_from_a_list(project):
    source = """
        import threading

        def count():
            counted = 3

        def work(state):
            helper = threading.Thread(target=count, name="counter")
            helper.start()
            helper.join()
    """
    project.write("flow.py", one_node(source))
    async with using("flow.py", input="{}", size=(80, 24)) as user:
        await user.do("c", "1.1 · done")
        await user.do("L T", "Go to a task or a thread", "work › counter  count flow.py:3")
        await user.do("down enter down", "counted  3", "work flow.py:8")


async def test_a_failed_step_opens_at_its_line_and_shows_the_fix(project, monkeypatch):
    flow = project.write("flow.py", one_node(SUMMING.replace("// 10", "// (250 - price)")))
    editor = project.write("editor", '#!/bin/sh\necho "$@" > opened\n')
    editor.chmod(0o755)
    monkeypatch.setenv("VISUAL", str(editor))
    async with using("flow.py", input="{}") as user:
        await user.do("c", "failed at work")
        await user.do("L", "►   2", "raised ZeroDivisionError", "price  250", "same as stored")
        await user.do("e", "R runs the step again")
        assert (project.folder / "opened").read_text() == f"+2 {flow}\n"
        flow.write_text("def broken(:\n")
        await user.do("R", "syntax error", "(250 - price)")
        flow.write_text(one_node(SUMMING))
        await user.do("R", "tax = price // 10", "tax  25", "code has changed", "no longer fails")


@pytest.mark.long
async def test_a_tool_call_opens_from_the_transcript_and_from_the_events(project):
    async with using("support", input="Refund 1044") as user:
        await user.do("c", "nothing chosen yet")
        await user.do("1 enter", "1.1 · done")
        await user.do("up L", "refund · step 6 · line 1 of", "[recorded]  file support-ledger.txt")
        await user.do("escape", "Checkpoints")
        await user.click("tool      support_agent find_order")
        await user.do("w", "find_order · step 2", 'return  "Order 1044 was')
    assert (project.folder / "support-ledger.txt").read_text().count("\n") == 1


@pytest.mark.long
async def test_a_tool_whose_error_was_caught_opens_at_its_line(project):
    await store_chat(project.database, SUPPORT_AGENT, ["Where is parcel 0?"])
    async with using(ref="last") as user:
        await user.click("→ track")
        await user.do("L", "track · step", "raised ToolException: no such parcel", "line 3 of 3")


@pytest.mark.long
async def test_someone_elses_run_asks_before_its_code_runs(project):
    project.write("flow.py", one_node(SUMMING))
    project.run(
        "run",
        "flow.py",
        "--input",
        "{}",
        status=0,
        env=os.environ | {"XDG_STATE_HOME": str(project.folder)},
    )
    async with using(ref="last") as user:
        await user.see("1.1 · done")
        await user.do("L", "Run its code?")
        await user.do("y", "same as stored")


@pytest.mark.long
async def test_a_slow_step_can_be_stopped_at_its_line(project, monkeypatch):
    source = """
        import logging, os, time
        logging.basicConfig(filename="log")

        def work(state):
            seconds = int(os.environ["SECONDS_TO_WAIT"])
            logging.error("waiting %s", seconds)
            time.sleep(seconds)
    """
    project.write("flow.py", one_node(source))
    monkeypatch.setenv("SECONDS_TO_WAIT", "0")
    async with using("flow.py", input="{}") as user:
        await user.do("c", "1.1 · done")
        monkeypatch.setenv("SECONDS_TO_WAIT", "600")
        await user.do("L", "Esc stops it")
        while "waiting 600" not in (project.folder / "log").read_text():
            await asyncio.sleep(0.05)
        await user.do("escape", "dry re-run, stopped", "►   7", "seconds  600")


async def test_text_from_the_graph_stays_text(project):
    source = 'def work(state):\n    text = "[bold]\\x1b]0;x\\x07\\ud800"  # [red]\x1b[2J\t!\n'
    project.write("flow.py", one_node(source))
    async with using("flow.py", input="{}") as user:
        await user.do("c", "1.1 · done")
        await user.do("L down", '"[bold]\\u001b]0;x\\u0007\\ud800"', "# [red]\\x1b[2J")
