"""Being a good command."""

import codecs
import json
import shlex
import subprocess
import sys

import pytest

from graphdebug.cli import main
from graphdebug.cli.parser import COMMANDS
from tests.support.commands import COMMAND, Project
from tests.support.graphs import chain


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_an_example(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    assert f"graphdebug {command}" in capsys.readouterr().out.partition("example:")[2]


def test_version_and_completion(project):
    assert project.run("--version", status=0).out.startswith("graphdebug 0.")
    script = project.run("completion", "bash", status=0).out
    script += "\nCOMP_WORDS=(graphdebug replay --dec); COMP_CWORD=2"
    script += '\n_shtab_graphdebug; echo "${COMPREPLY[@]}"'
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == ["--decision"]


def test_a_run_finishes_though_its_reader_has_gone(project):
    project.write("flow.py", chain(talk="for n in range(9000): print(n, 'x' * 80)"))
    piped = subprocess.run(
        f"{shlex.join(COMMAND)} run flow.py | head -1",
        shell=True,
        cwd=project.folder,
        capture_output=True,
        text=True,
    )
    assert (piped.stdout, piped.stderr) == ("flow.py · sync · live\n", "")
    assert project.report("show", "last")["status"] == "done"


def test_json_is_alone_on_stdout_and_text_has_no_escapes(project):
    talk = "print('\\x1b[2J')\nos.write(1, b'raw\\n')\nos.system('echo child')"
    project.write("flow.py", chain(talk=talk))
    events = project.report("show", project.report("run", "flow.py")["branch"], "--events")
    printed = {event["text"] for event in events["events"] if event["kind"] == "print"}
    assert printed == {"\x1b[2J", "raw", "child"}
    assert "\\x1b[2J" in project.run("show", "last").out


def test_a_command_loads_neither_the_tui_nor_a_framework(project):
    code = "import sys, graphdebug.cli as c; c.main(['run', 'approval']); print(*sys.modules)"
    out = subprocess.check_output([sys.executable, "-c", code], cwd=project.folder, text=True)
    assert "1.1 is paused" in out
    assert not {"textual", "openai", "langgraph", "pydantic"} & set(out.split())


def test_map_draws_and_stores_nothing(project):
    drawing = project.run("map", "approval", status=0).out
    assert all(word in drawing for word in ("draft_action", "approved", "rejected", "▼"))
    assert "flowchart" in project.run("map", "approval", "--mermaid").out
    assert not project.database.exists()


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (b"", "utf-16-be")],
)
def test_files_as_people_save_them(tmp_path, mark, encoding):
    project = Project(tmp_path / "mon projet é")
    gate = "return {'log': [interrupt('?'), os.environ['GREETING']]}"
    project.write("le flow.py", chain(gate=gate))
    files = {
        "entrée.json": '{\n"value": "café"\n}\n',
        "answer.txt": "oui\nmerci\n",
        ".env": "GREETING=héllo\n",
        "langgraph.json": json.dumps({"graphs": {"a": "./le flow.py:graph"}, "env": ".env"}),
    }
    for name, text in files.items():
        (project.folder / name).write_bytes(mark + text.replace("\n", "\r\n").encode(encoding))
    report = project.report("run", ".", "--input", "@entrée.json", "--answer", "@answer.txt")
    assert report["state"] == {"n": 0, "value": "café", "log": ["oui\nmerci", "héllo"]}
