"""The README's main job, from a fresh install, on an agent whose tool writes to a database."""

import contextlib
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.mock_openai import call

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv"]
DESK = '''
import contextlib
import sqlite3

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware


def refund(order: int, amount: int) -> str:
    """Refunds an amount for an order."""
    with contextlib.closing(sqlite3.connect("shop.db")) as shop, shop:
        row = shop.execute("INSERT INTO refunds VALUES (?, ?)", (order, amount)).lastrowid
    return f"Refund {row} is paid."


review = HumanInTheLoopMiddleware({"refund": True})
agent = create_agent("openai:mock-model", [refund], middleware=[review])
'''


def respond(request):
    last = request["messages"][-1]
    return last["content"] if last["role"] == "tool" else call("refund", order=7, amount=40)


@pytest.mark.wide
def test_one_row_is_written_in_all(project, mock_model):
    programs = project.folder / ".venv/bin"
    subprocess.run([*UV, "venv", "-q", "--python", sys.executable, programs.parent], check=True)
    install = [*UV, "pip", "install", "-q", "--compile-bytecode", "--python", programs / "python"]
    subprocess.run([*install, ROOT, "langchain", "langchain-openai", "pytest"], check=True)
    project.write("desk.py", DESK)
    mock_model.respond = respond

    def sql(statement):
        with contextlib.closing(sqlite3.connect(project.folder / "shop.db")) as shop:
            return shop.execute(statement).fetchall()

    def give(line):
        program, *words = line.split()
        done = subprocess.run(
            [programs / program, *words],
            cwd=project.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{line}\n{done.stdout}\n{done.stderr}"
        assert sql("SELECT * FROM refunds") == [(7, 40)], line
        return done.stdout

    sql("CREATE TABLE refunds (id, amount)")
    assert "Refund 1 is paid." in give("graphdebug run desk.py --input Refund. --answer approve")
    assert "rejected" in give("graphdebug replay 1.1 --decision 1 --answer reject")
    assert "Refund 1 is paid." in give("graphdebug replay 1.1 --decision 1 --answer approve")
    assert "reject" in give("graphdebug diff 1.1 1.2")
    assert "3 the same" in give("graphdebug check")
    assert "Wrote 3 tests" in give("graphdebug export 1 --output test_desk.py")
    assert "3 passed" in give("pytest test_desk.py")
    assert len(mock_model.requests) == 3
