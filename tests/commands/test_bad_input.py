"""Each mistake gets one line that names it, and changes nothing."""

import contextlib
import sqlite3

import pytest

from tests.support.commands import Project
from tests.support.graphs import chain


@pytest.fixture(scope="module")
def paused(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("paused"))
    project.write("empty.py", "x = 1")
    project.write("commented.json", '// saved today\n{"request": "x"}')
    project.write("two.py", chain(one="return {}") + "other = StateGraph(State)\n")
    project.run("run", "approval", status=3)
    return project


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run missing.py", "missing.py"),
        ("run empty.py", "no graph"),
        ("run two.py", "graph, other"),
        ("run two.py:third", "third"),
        ("run approval --input {oops", "column 2"),
        ("run approval --input @absent.json", "can't read absent.json"),
        ("run approval --input @commented.json", "commented.json is not valid JSON"),
        ("run approval --max-steps 0", "from 1 up"),
        ("run approval --config 3", "takes a JSON object"),
        ("rnu approval", "Did you mean run?"),
        ("--db x.db runs", "options go after the command"),
        ("approval", "needs a terminal"),
        ("show 1 --db ~nobody-here/x", "no run 1"),
        ("show 9", "no run 9"),
        ("show 1.9", "no branch 1.9"),
        ("show 1 --step 99", "0 to 2"),
        ("show banana", "not a stored branch"),
        ("resume last --answer aproved", '"approved" or "rejected", not "aproved"'),
        ("resume last --interrupt nope --answer approved", "no interrupt nope"),
        ("resume last --input hello", "has not finished (paused)"),
        ("replay last --decision 1 --answer approved", "no decision"),
        ("replay last --step 2 --set nope=1", "nope"),
        ("replay last --step 2 --set node_execution_history=3", "node_execution_history"),
        ("replay last --step 2 --set summary", "sets nothing"),
        ("replay last --step 2 --set summary=x --answer maybe", '"maybe"'),
        ("name last 1.5", "would be read as a REF"),
        ("rm 1.1", "deletes whole runs"),
    ],
)
def test_a_mistake(paused, command, cause):
    assert cause in paused.refusal(*command.split())
    with contextlib.closing(sqlite3.connect(paused.database)) as database:
        places = database.execute("SELECT run, branch, step FROM checkpoints").fetchall()
        assert sorted(places) == [(1, 1, 0), (1, 1, 1), (1, 1, 2)]
        assert database.execute("SELECT count(*) FROM branches").fetchall() == [(1,)]


def test_an_import_error_shows_only_the_users_frames(project):
    project.write("flow.py", "x = 1\nimport no_such_module\n")
    result = project.run("run", "flow.py", "--json", status=2)
    assert 'flow.py", line 2' in result.err and result.err.count('File "') == 1
    assert "no_such_module" in result.json["error"]


def test_a_file_that_is_not_our_database_is_left_alone(project):
    text, other = project.write("notes.txt", "Dear diary\n" * 100), project.folder / "other.db"
    with contextlib.closing(sqlite3.connect(other)) as database:
        database.execute("CREATE TABLE customers (name)")
    for file in (text, other):
        before = file.read_bytes()
        assert "not a graphdebug database" in project.refusal("run", "approval", "--db", file)
        assert file.read_bytes() == before


def test_a_newer_format_is_refused(project):
    project.run("run", "approval", status=3)
    with contextlib.closing(sqlite3.connect(project.database)) as database:
        database.execute("PRAGMA user_version = 99")
    assert "format 99, newer than" in project.refusal("runs")
