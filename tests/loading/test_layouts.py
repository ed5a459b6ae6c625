"""The ways in which projects lay out their files and make their graph."""

import json
import re

import pytest

from tests.loading.conftest import MAKE

FOUND = f"{MAKE}graph = saying('found')"
long = pytest.mark.long


def manifest(entry, name="agent", **keys):
    return json.dumps({"graphs": {name: entry, "broken": "./broken.py:graph"}, **keys})


def importing(line):
    return f"{line}\n{MAKE}graph = saying(WORD)"


WORD = "WORD = 'found'"
LAYOUTS = {
    "a src layout with relative imports": (
        ".:agent",
        {
            "langgraph.json": manifest("./src/app/flow.py:graph", dependencies=["."]),
            "src/app/__init__.py": "from app.flow import graph",
            "src/app/words.py": WORD,
            "src/app/flow.py": importing("from .words import WORD"),
        },
    ),
    "a module named as its folder, which has no __init__": (
        "repo/code/agent/agent.py",
        {
            "repo/code/agent/agent.py": importing("from agent.node import WORD"),
            "repo/code/agent/node.py": "from models.words import WORD",
            "repo/code/models/words.py": WORD,
        },
    ),
    "another manifest name, an id with spaces and a file with hyphens": (
        "dev.json:My Agent",
        {
            "dev.json": manifest({"path": "./my-flow.py:graph", "description": "x"}, "My Agent"),
            "my-flow.py": FOUND,
        },
    ),
    "a dotted module in a dependency": (
        "langgraph.json:agent",
        {
            "langgraph.json": manifest("app.flow:graph", dependencies=["./libs", "langchain"]),
            "libs/app/flow.py": FOUND,
        },
    ),
    "a dependency that is a package": (
        ".:agent",
        {
            "langgraph.json": manifest("./app/flow.py:graph", dependencies=["./app"]),
            "app/__init__.py": "",
            "app/words.py": WORD,
            "app/flow.py": importing("from app.words import WORD"),
        },
    ),
    "a module": ("app.flow", {"src/app/__init__.py": "", "src/app/flow.py": FOUND}),
    "a script in a package that imports its neighbour": (
        "app/flow.py",
        {
            "app/__init__.py": "",
            "app/words.py": WORD,
            "app/flow.py": importing("from words import WORD"),
        },
    ),
    "a file named as a standard module": ("json.py", {"json.py": FOUND}),
}

FACTORIES = {
    "plain": "def make():\n return saying('found')",
    "async": "async def make(config):\n return saying(config['configurable']['word'])",
    "context manager": "@contextlib.contextmanager\ndef make():\n yield saying('found')",
    "async context manager": (
        "@contextlib.asynccontextmanager\nasync def make(config):\n"
        " words = ['found']\n yield saying(words)\n words[0] = 'closed'"
    ),
    "checkpointer": "def make(checkpointer, store=None):\n return saying(checkpointer or 'found')",
    "class": "class make:\n def __init__(self):\n  self.graph = saying('found')",
}


@pytest.mark.parametrize(
    "name", [n if i < 3 else pytest.param(n, marks=long) for i, n in enumerate(LAYOUTS)]
)
async def test_layout(name, project, said):
    target, files = LAYOUTS[name]
    for file, text in {"broken.py": "1 / 0", **files}.items():
        project.write(file, text)
    assert await said(target) == "found"


@pytest.mark.parametrize(
    "name", [n if n == "async context manager" else pytest.param(n, marks=long) for n in FACTORIES]
)
async def test_factory(name, project, said):
    project.write("flow.py", MAKE + FACTORIES[name])
    assert await said("flow.py:make", config={"word": "found"}) in ("found", ["found"])


@long
@pytest.mark.parametrize(
    ("target", "source", "words"),
    [
        (
            "flow.py",
            "a, b = saying(1), saying(2)",
            "has two graphs: a, b. Pick one, as in flow.py:a",
        ),
        ("flow.py:c", "a = saying(1)", "has nothing named c. It has a"),
        ("flow.py:a", "a = 7", "flow.py:a gives a int, not a graph"),
        ("flow.py:a", "def a(llm): pass", r"a\(\) needs an argument, llm"),
        ("flow.py", "", "has no graph. Name one"),
        ("flow.py", "def (", "flow.py has a syntax error on line 16"),
        ("flow.py", "raise SystemExit(4)", "failed while it was loaded: .*4"),
        ("flow.py", "import words.gone", "failed while it was loaded: ModuleNotFoundError"),
        ("gone.flow", "", "there is no file, sample or module named gone.flow"),
    ],
)
def test_what_cannot_be_loaded(target, source, words, project):
    project.write("flow.py", MAKE + source)
    project.write("words.py", "")
    assert re.search(words, project.run("run", target, status=2).err)


@pytest.mark.parametrize("file", ["flow.py", pytest.param("flow/__init__.py", marks=long)])
async def test_an_installed_target_is_the_user_s_code(file, project, open_controller, monkeypatch):
    project.write(f"site-packages/{file}", FOUND)
    monkeypatch.setenv("PYTHONPATH", str(project.folder / "site-packages"))
    graph = await (await open_controller("flow")).load()
    assert '{"said": value}' in graph.node("say").source.text


def test_a_missing_dependency_says_what_to_install_and_where(project):
    project.write("app/src/flow.py", "import absent_library.part")
    said = project.run("run", "app/src/flow.py", status=2).err
    assert re.search(r"/python\S* does not have.*pip install absent-library\)", said)
    requirements = project.write("app/requirements.txt", "its-real-name")
    assert f"pip install -r {requirements})" in project.run("run", "app/src/flow.py", status=2).err
