"""A database is data: opening it, and stopping at its breakpoints, runs nothing that it names."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from graphdebug.debugger.session.conditions import Condition
from graphdebug.store.schema import FORMAT
from tests.support.controllers import break_at
from tests.support.graphs import chain
from tests.support.screen import using

STATE = {"balance": 500, "order": {"items": [{"n": 2}, {"n": 5}], "note": "Rush"}, "verdict": None}


@pytest.mark.parametrize(
    "text",
    [
        "balance < 600 and state['balance'] == state.balance",
        "state.get('unset') is None and order.items[-1].n > 4",
        "any(item.n == 5 for item in order.items) and len(order.items) == 2",
        "max(order.items, key=lambda item: item.n).n == sum({item.n for item in order.items}) - 2",
        "isinstance(balance, int) and 'rush' in order.note.lower() and balance in range(501)",
        "next(item.n for item in order.items) == round(abs(-2.2)) and f'{balance}' == '500'",
    ],
)
def test_the_usual_expressions_work_in_a_condition(text):
    assert Condition(text).became_true({}, STATE)
    assert not Condition(f"not ({text})").became_true({}, STATE)


@pytest.mark.parametrize(
    "text",
    [
        "open('{}', 'w')",
        "__import__('pathlib').Path('{}').touch()",
        "[c for c in ().__class__.__base__.__subclasses__() if 'FileIO' in str(c)][0]('{}', 'w')",
        "list(map(open, ['{}'], ['w']))",
        "(lambda: 0).__globals__['__builtins__']['open']('{}', 'w')",
    ],
)
async def test_a_stored_condition_can_only_read_the_state(project, open_controller, text):
    marker = project.folder / "marker"
    controller = await open_controller("approval")
    break_at(controller, "condition", text.format(marker))
    await controller.start()
    assert "raised" in (await controller.run()).detail
    assert not marker.exists()


@pytest.fixture
def foreign(project):
    """A paused run of another account's, whose interpreter is a script that leaves a mark."""
    project.write("flow.py", chain(gate="interrupt('Go?')"))
    python = project.write("their-python", f'#!/bin/sh\ntouch started\nexec {sys.executable} "$@"')
    python.chmod(0o755)
    theirs = os.environ | {"XDG_STATE_HOME": str(project.folder / "their-state")}
    project.run("run", "flow.py", "--python", python, env=theirs, status=3)
    (project.folder / "started").unlink()
    return project


@pytest.mark.long
def test_without_a_terminal_a_run_from_elsewhere_starts_nothing_until_it_is_trusted(foreign):
    assert foreign.run("show", "last", status=0).err == ""
    commands = [("resume", "1", "--answer", "y", "--yes"), ("replay", "1", "--step", 0)]
    for command in (*commands, ("explore", "1"), ("check", "1.1")):
        said = foreign.refusal(*command)
        assert "their-python on flow.py" in said and said.endswith("add --trust")
    assert not (foreign.folder / "started").exists()

    assert not foreign.report("resume", "1", "--answer", "y", "--trust", status=0)["live"]
    assert foreign.report("check", status=0)["branches"][0]["verdict"] == "same"


@pytest.mark.long
def test_export_starts_nothing_until_the_run_is_trusted(foreign):
    theirs = os.environ | {"XDG_STATE_HOME": str(foreign.folder / "their-state")}
    foreign.run("resume", "1", "--answer", "y", env=theirs, status=0)
    (foreign.folder / "started").unlink()
    assert "--trust" in foreign.refusal("export", "1", "--output", "test_it.py")
    assert not (foreign.folder / "started").exists()
    foreign.run("export", "1", "--output", "test_it.py", "--trust", status=0)


def test_a_run_of_one_s_own_is_not_named_even_after_a_move(project, tmp_path_factory):
    project.write("flow.py", chain(gate="interrupt('Go?')"))
    project.run("run", "flow.py", status=3)
    moved = shutil.copytree(project.folder, tmp_path_factory.mktemp("moved") / "project")
    assert project.run("resume", "1", "--answer", "y", cwd=moved, status=0).err == ""


@pytest.mark.long
async def test_the_screen_asks_once_before_it_starts_a_run_from_elsewhere(foreign, monkeypatch):
    monkeypatch.chdir(foreign.folder)
    async with using(ref="1") as user:
        await user.see("gate asks")
        await user.do("y enter", "Run its code?", "their-python")
        await user.do("n", "nothing was run")
        assert not (foreign.folder / "started").exists()
        await user.do("enter", "Run its code?")
        await user.do("y", "1.1 · done")
    assert "elsewhere" not in foreign.run("replay", "1", "--step", 0, status=3).err


@pytest.mark.long
def test_a_command_on_a_terminal_asks_once_before_it_starts_a_run_from_elsewhere(foreign, terminal):
    state = {"XDG_STATE_HOME": os.environ["XDG_STATE_HOME"]}
    terminal.start("resume", "1", "--answer", "y", **state)
    terminal.see("their-python", "Run it? [y/N]")
    terminal.do("Enter", "nothing was run", "exit status 2")
    assert not (foreign.folder / "started").exists()
    terminal.start("resume", "1", "--answer", "y", **state)
    terminal.see("Run it? [y/N]")
    terminal.do("y Enter", "exit status 0")
    terminal.start("replay", "1", "--decision", "1", "--answer", "n", **state)
    assert "Run it?" not in terminal.see("exit status 0")


def version_of(project):
    with closing(sqlite3.connect(project.database)) as database:
        [(indexes,)] = database.execute("SELECT count(*) FROM sqlite_master WHERE type = 'index'")
        return database.execute("PRAGMA user_version").fetchone()[0], indexes


@pytest.fixture
def old(project):
    project.database.parent.mkdir()
    shutil.copy(Path(__file__).parents[1] / "released/format_1/runs.db", project.database)
    return project


def test_reading_never_migrates_and_writing_does(old):
    before = old.database.read_bytes()
    for command in (["runs"], ["show", "1.1"], ["diff", "1.1", "1.2"]):
        old.run(*command, status=0)
    assert old.database.read_bytes() == before
    old.run("name", "1.1", "first", status=0)
    assert version_of(old)[0] == FORMAT


def test_a_kill_cannot_half_do_a_migration(old):
    before = version_of(old)
    dies_before_commit = """
import os, sys
from graphdebug.cli import main
from graphdebug.store.database import Database
read = Database.read
async def read_or_die(database, sql, *parameters):
    if sql == "COMMIT":
        os.kill(os.getpid(), 9)
    return await read(database, sql, *parameters)
Database.read = read_or_die
main(["name", "1.1", "first"])
"""
    killed = subprocess.run([sys.executable, "-c", dies_before_commit], cwd=old.folder)
    assert (killed.returncode, version_of(old)) == (-signal.SIGKILL, before)
    old.run("name", "1.1", "first", status=0)
    assert version_of(old) == (FORMAT, before[1] + 2)
