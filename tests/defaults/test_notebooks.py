"""A notebook computes what it computes in IPython."""

import json

import pytest

GRAPH = """import os
from pydantic import BaseModel
from graphdebug import START, StateGraph
class State(BaseModel):
    v: str = ""
graph = StateGraph(State).add_node("read", lambda _: {"v": v}).add_edge(START, "read")"""
FILES = {
    "data.txt": "right",
    "below/note.txt": "right",
    "helper.py": "import sys\nv = sys.argv[1] if __name__ == '__main__' else 'imported'",
    "stale.py": "v = 'stale'",
    ".env": "WORD=right",
}
STAGE = "import os\nv = os.environ.get('STAGE', 'production')"
WORD = "import os\nv = os.getenv('WORD')"
# In IPython, each ends with `v == "right"`.
BOOKS = {
    "env": ["%env STAGE=right", STAGE],
    "timed": ["v = 'stale'\n%time v = 'right'"],
    "future": ["from __future__ import annotations", "def f(x: Later): return x\nv = f('right')"],
    "indented": ["  v = 'right'"],
    "automagic": ["ls", "v = 'right'"],
    "folder": ["v = open('data.txt').read()"],
    "env with variables": ["a, b = 'rig', 'ht'\n%set_env STAGE {a}$b", "v = %env STAGE"],
    "env as an automagic": ["env STAGE=right", STAGE],
    "a variable named as a magic": ["ls = ['right']", "ls .append('other')", "v = ls[0]"],
    "timed value": ["def f():\n    x = %time 'rig' + \\\n  'ht'\n    return x\nv = f()"],
    "timed cells": ["%%capture\n%%time\nv = 'right'", "%%timeit -n 1 -r1\nv = 'its own'"],
    "cd": ["%cd -q below", "v = open('note.txt').read()"],
    "run": ["%run helper.py right"],
    "output of a command": ["name = 'data.txt'\nlines = !cat {name}\nv = lines.n"],
    "writefile": ["%%writefile stale.py\nv = 'right'", "from stale import v"],
    "prompts": [">>> if True:\n...     v = 'right'"],
    "load_dotenv": ["from dotenv import load_dotenv\nload_dotenv()", WORD],
    "dotenv": ["%load_ext dotenv\n%dotenv", WORD],
}


def write_book(project, name, sources):
    for file, text in FILES.items():
        project.write(f"books/{file}", text)
    cells = [{"cell_type": "code", "source": source} for source in [*sources, GRAPH]]
    project.write(name, json.dumps({"nbformat": 4, "cells": cells}))


@pytest.mark.sampled("env", "timed", "future", "indented", "automagic", "folder", "load_dotenv")
@pytest.mark.long
@pytest.mark.parametrize("book", BOOKS)
async def test_a_notebook_ends_as_in_ipython(project, open_controller, book):
    write_book(project, "books/book.ipynb", BOOKS[book])
    controller = await open_controller("books/book.ipynb")
    await controller.start({})
    await controller.run()
    assert controller.head.state == {"v": "right"}


def test_a_name_in_capitals(project):
    write_book(project, "FLOW.IPYNB", ["v = 'right'"])
    assert project.report("run", "FLOW.IPYNB", status=0)["state"] == {"v": "right"}


def test_an_exported_notebook_keeps_its_magics(project):
    lines = [
        "get_ipython().run_line_magic('env', 'STAGE=right')",
        f"get_ipython().run_cell_magic('time', '', {STAGE!r})",
    ]
    project.write("book.py", "\n".join([*lines, GRAPH]))
    assert project.report("run", "book.py", status=0)["state"] == {"v": "right"}


def test_a_value_from_a_magic_that_is_not_run_is_refused(project):
    write_book(project, "book.ipynb", ["v = 'stale'\nv = %sql SELECT 1"])
    assert "cell 1 takes a value from %sql" in project.refusal("run", "book.ipynb")
