"""With `--main`, the script's blocks end as the worker does, under the branch's policy."""

import contextlib
import shutil
import sqlite3
import subprocess
import sys
import textwrap

import pytest

from graphdebug.core.launch import Script
from tests.support.commands import CASES
from tests.support.policies import options_with

SHOP = """
import asyncio, atexit, contextlib, sqlite3, sys, threading
from concurrent.futures import ThreadPoolExecutor
from pydantic import BaseModel
from graphdebug import START, Run, StateGraph, interrupt

class State(BaseModel):
    said: str = ""

db = sqlite3.connect("shop.db", check_same_thread=False)
db.execute("CREATE TABLE IF NOT EXISTS paid(n)")

def pay(state):
    db.execute("INSERT INTO paid VALUES (40)")
    assert "fail" not in sys.argv

graph = StateGraph(State).add_node("pay", pay).add_edge(START, "pay")
if "ask" in sys.argv:
    graph.add_node("gate", lambda state: {"said": interrupt("?")}).add_node("again", pay)
    graph.add_edge("pay", "gate").add_edge("gate", "again")

def call():
    Run(graph).start()

async def acall():
    await Run(graph).astart()

def note(text):
    with open("notes.txt", "a") as notes:
        notes.write(text)

@contextlib.contextmanager
def transaction():
    try:
        yield
        db.commit()
        note("end")
    except BaseException:
        db.rollback()
        raise

@contextlib.asynccontextmanager
async def atransaction():
    with transaction():
        yield
        await asyncio.sleep(0.01)
"""
IN_A_TASK = """
async def main():
    async with atransaction():
        {}
        note("later")
asyncio.run(main())
"""
SCRIPTS = {
    "with": "with transaction():\n    call()\n    note('later')",
    "finally": "try: call()\nexcept: note('later')\nfinally: db.commit(); note('end')",
    "atexit": "atexit.register(lambda: (db.commit(), note('end')))\ncall()\nnote('later')",
    "thread": (
        "with transaction():\n    t = threading.Thread(target=call); t.start(); t.join()\n"
        "    note('later')"
    ),
    "pool": "with transaction(), ThreadPoolExecutor() as p: p.submit(call)\nnote('later')",
    "pool that waits": (
        "with transaction(), ThreadPoolExecutor() as p:\n"
        "    p.submit(lambda: (threading.Event().wait(0.3), call()))\nnote('later')"
    ),
    "async": IN_A_TASK.format("await acall()"),
    "sync in a loop": IN_A_TASK.format("call()"),
    "gather": IN_A_TASK.format("await asyncio.gather(acall(), acall(), return_exceptions=True)"),
    "wait": IN_A_TASK.format("await asyncio.wait([asyncio.create_task(acall())])"),
    "to_thread": IN_A_TASK.format("await asyncio.to_thread(call)"),
    "task group": IN_A_TASK.format(
        "async with asyncio.TaskGroup() as group:\n"
        "            group.create_task(asyncio.Event().wait()); await acall()"
    ),
    "server": (
        "loop = asyncio.new_event_loop()\ntask = loop.create_task(acall())\n"
        "with transaction():\n    loop.run_forever()"
    ),
}


def written(project) -> tuple[int, str]:
    """Returns the number of rows, and the notes."""
    notes = project.folder / "notes.txt"
    with contextlib.closing(sqlite3.connect(project.folder / "shop.db")) as database:
        [(rows,)] = database.execute("SELECT count(*) FROM paid")
    return rows, notes.read_text() if notes.exists() else ""


def test_what_a_live_run_wrote_is_kept(project):
    shutil.copy(CASES / "faults/lost_buffer.py", project.folder)
    project.run("run", "lost_buffer.py", "--main", status=0)
    assert written(project) == (1, "")
    assert (project.folder / "audit.txt").read_text() == "paid 40\n"


@pytest.mark.sampled("with", "async", "thread")
@pytest.mark.long
@pytest.mark.parametrize("script", SCRIPTS)
def test_the_blocks_end_and_only_a_live_run_writes(project, script):
    project.write("shop.py", SHOP + SCRIPTS[script])
    live = project.run("run", "shop.py", "--main", status=0)
    assert written(project) == (1, "end")
    assert all("start-up" in line for line in live.err.splitlines()), live.err
    assert "Traceback" not in live.out
    dry = project.run("replay", 1, "--step", 0, status=0)
    assert "held a write at the program's end" in dry.err and "failed" not in dry.err
    assert written(project) == (1, "end")


@pytest.mark.long
def test_no_other_command_writes_unless_it_is_told_to(project):
    project.write("shop.py", SHOP + SCRIPTS["finally"])
    project.run("run", "shop.py", "--main", status=0)
    project.run("check", status=0)
    project.run("export", "1.1", "--output", "test_shop.py", status=0)
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project.folder, check=True)
    assert written(project) == (1, "end")
    project.run("replay", "1.1", "--step", 0, "--allow", "pay", status=0)
    assert written(project) == (2, "end")
    project.run("replay", "1.1", "--step", 0, "--yes", status=0)
    assert written(project) == (3, "endend")


@pytest.mark.long
def test_each_command_of_a_live_branch_keeps_its_writes(project):
    script = """
    with db, open("notes.txt", "a") as notes:
        try:
            call()
        finally:
            notes.write("end")
    """
    project.write("shop.py", SHOP + textwrap.dedent(script))
    project.run("run", "shop.py", "--main", "--", "ask", status=3)
    assert written(project) == (1, "end")
    project.run("resume", 1, "--answer", "yes", status=0)
    assert written(project) == (2, "endend")


@pytest.mark.sampled("with")
@pytest.mark.long
@pytest.mark.parametrize("script", ["with", "async"])
def test_a_failed_run_rolls_back_as_the_script_does(project, script):
    project.write("shop.py", SHOP + SCRIPTS[script])
    project.run("run", "shop.py", "--main", "--", "fail", status=1)
    assert written(project) == (0, "")


@pytest.mark.sampled("follows")
@pytest.mark.long
@pytest.mark.parametrize(
    ("script", "rows"),
    [
        ("call()\nnote('later')\ndb.commit()", 1),
        ("try:\n    call()\nexcept ValueError:\n    pass\nelse:\n    db.commit()", 1),
        ("call()\nif sys.argv:\n    db.rollback()\ndb.commit()", 0),
    ],
    ids=["follows", "else", "turned back"],
)
def test_a_commit_that_the_call_leads_straight_to_is_made(project, script, rows):
    project.write("shop.py", SHOP + script)
    project.run("run", "shop.py", "--main", status=0)
    assert written(project) == (rows, "")


@pytest.mark.long
async def test_a_live_run_ends_freely_before_a_replay_in_the_same_command(project, open_controller):
    project.write("shop.py", SHOP + SCRIPTS["finally"])
    controller = await open_controller("shop.py", options_with(), script=Script())
    await controller.start()
    await controller.run()
    await controller.seek(1, 0)
    await controller.run()
    await controller.close()
    assert written(project) == (1, "end")


def test_a_failure_at_the_end_is_named(project):
    project.write("shop.py", SHOP + "try:\n    call()\nfinally:\n    1 / 0")
    result = project.run("run", "shop.py", "--main", status=0)
    assert "failed as it ended: ZeroDivisionError" in result.err


@pytest.mark.sampled("sync")
@pytest.mark.long
@pytest.mark.parametrize(
    "factory",
    [
        "@contextlib.contextmanager\ndef make():\n    with transaction():\n        yield graph",
        "@contextlib.asynccontextmanager\nasync def make():\n    import anyio\n"
        "    async with anyio.create_task_group(), atransaction():\n        yield graph",
    ],
    ids=["sync", "async"],
)
def test_a_factorys_blocks_end_too(project, factory):
    project.write("shop.py", SHOP + factory)
    assert project.run("run", "shop.py:make", status=0).err == ""
    project.run("check", status=0)
    assert written(project) == (1, "end")
