"""What a TARGET stands for. No code is loaded."""

import json
import re
import sys

import pytest

from graphdebug.debugger.options import Overrides
from graphdebug.debugger.targets.discovery import find_targets
from graphdebug.debugger.targets.environment import starting_environment
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.debugger.targets.targets import resolve_target
from tests.support.controllers import refused

GRAPH = "graph = StateGraph(State)\n"


def write_manifest(project, name="langgraph.json", **keys):
    project.write(name, json.dumps({"graphs": {"agent": "./flow.py:graph"}, **keys}))
    (project.folder / name).with_name("flow.py").write_text(GRAPH)


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (None, "default"),
        ("./config/dev.env", "named"),
        ("missing.env", None),
        ({"COLOUR": "inline"}, "inline"),
        ({"COLOUR": None}, None),
        ({"COLOUR": True}, "true"),
        ([], "default"),
        ([".env", "config/dev.env"], "named"),
    ],
)
def test_each_form_of_env(project, env, expected):
    write_manifest(project, env=env)
    if not isinstance(env, dict):
        project.write(".env", "COLOUR=default")
    project.write("config/dev.env", 'export COLOUR="named"  # a comment')
    launch = new_launch(".", Overrides(), project.folder)
    assert starting_environment(launch).get("COLOUR") == expected


def test_a_folder_stands_for_the_one_manifest_or_graph_below_it(project):
    write_manifest(project, "repo/backend/studio/langgraph.json")
    project.write("repo/backend/app/other.py", GRAPH)
    assert resolve_target("repo", project.folder).folder == project.folder / "repo/backend/studio"
    project.write("bare/app/chat.py", GRAPH)
    location = resolve_target("bare:graph", project.folder).location
    assert (location.file, location.name) == (str(project.folder / "bare/app/chat.py"), "graph")
    project.write("bare/app/mail.py", GRAPH)
    assert project.refusal("map", "bare").endswith("Pick one: bare/app/chat.py, bare/app/mail.py")


def test_discovery_lists_manifests_first_and_skips_environments(project):
    write_manifest(project, "studio/langgraph.json")
    for name in ("a.py", ".venv/lib/b.py", "tests/c.py", "node_modules/d.py"):
        project.write(name, GRAPH)
    project.write("e.py", f"# {GRAPH}")
    assert find_targets(project.folder) == ["studio/langgraph.json:agent", "a.py", "studio/flow.py"]


@pytest.mark.parametrize(
    ("manifest", "target", "words"),
    [
        ('{\n"graphs": {\n"a": "x.py:g",\n}}', ".", "not valid JSON: .* on line 4"),
        ("[]", ".", "lists no graphs"),
        ('{"graphs": {"a": "./a.ts:g"}}', ".", "only Python graphs"),
        ('{"graphs": {"a": "./gone.py:g"}}', ".", "no Python file"),
        ('{"graphs": {"a": 7}}', ".", "no Python file"),
        ('{"graphs": {"a": "m:g", "b": "m:h"}}', ".", "has 2 graphs: a, b. Pick one"),
        ('{"graphs": {"a": "m:g"}}', "langgraph.json:b", "has no graph 'b'. It has a"),
        ("{}", "gone.py", "there is no file gone.py"),
        ("{}", "empty", "has no langgraph.json, and no file that makes a graph"),
    ],
)
def test_a_bad_target(project, manifest, target, words):
    project.write("langgraph.json", manifest)
    (project.folder / "empty").mkdir()
    assert re.search(words, project.refusal("map", target))


def test_which_interpreter_is_used(project, monkeypatch):
    def python_for(target, given=""):
        return new_launch(target, Overrides(python=given), project.folder).python

    project.write("app/src/flow.py", GRAPH)
    assert python_for("app/src/flow.py") == ""
    own, active = (project.folder / each / "bin" / "python" for each in ("app/.venv", "active"))
    for python in (own, active):
        python.parent.mkdir(parents=True)
        python.symlink_to(sys.executable)
    assert python_for("app/src/flow.py") == str(own)
    monkeypatch.setenv("VIRTUAL_ENV", str(active.parents[1]))
    assert python_for("app/src/flow.py") == str(active)
    assert python_for("app/src/flow.py", str(own.parents[1])) == str(own)
    assert python_for("approval") == ""
    refusal = project.refusal("map", "app/src/flow.py", "--python", "nowhere")
    assert "--python nowhere is no interpreter" in refusal


def test_a_bare_config_key_is_configurable(project):
    given = Overrides(config={"user": "ada", "recursion_limit": 5})
    config = new_launch("approval", given, project.folder).config
    assert config == {"recursion_limit": 5, "configurable": {"user": "ada"}}
    with refused("--config takes an object"):
        new_launch("approval", Overrides(config="ada"), project.folder)
