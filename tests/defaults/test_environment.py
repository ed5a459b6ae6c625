"""No env file is guessed. `--env-file` gives one, and a failure that needs it says so."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import CASES
from tests.support.graphs import chain

SAYS = "return {'value': os.environ['WORD']}"
ASKS_A_MODEL = """
from openai import OpenAI
asked = {"model": "mock-model", "messages": [{"role": "user", "content": "Hi"}]}
return {"value": OpenAI().chat.completions.create(**asked).choices[0].message.content}
"""


def without(prefix: str) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(prefix)}


def pytest_in(folder: Path, **options) -> str:
    command = [sys.executable, "-m", "pytest", "-q"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, **options).stdout


def test_a_program_that_loads_no_env_file_gets_none(project):
    shutil.copy(CASES / "faults/wrong_env.py", project.folder)
    project.write(".env", "LEDGER=production.txt")
    result = project.run("run", "wrong_env.py", "--input", "{}", "--json", status=0)
    assert (result.json["state"], result.err) == ({"wrote": "sandbox.txt"}, "")
    assert not (project.folder / "production.txt").exists()


@pytest.mark.long
def test_a_run_remembers_its_files_and_a_test_carries_them(project):
    project.write("flow.py", chain(gate="interrupt('?')", say=SAYS))
    project.write(".env", "WORD=nearby")
    project.write("settings/base.env", "WORD=base")
    project.write("settings/dev.env", "WORD=dev")
    files = ("--env-file", "settings/base.env", "--env-file", "settings/dev.env")
    assert "settings/dev.env" in project.run("run", "flow.py", *files, status=3).out
    elsewhere = project.folder / "settings"
    assert project.report("resume", 1, "--answer", 1, cwd=elsewhere)["state"]["value"] == "dev"
    project.run("check", status=0)
    project.run("export", "1.1", "--output", "tests/test_flow.py", status=0)
    assert "1 passed" in pytest_in(project.folder)

    replay = ("replay", "1.1", "--step", 0, "--answer", 1)
    assert project.report(*replay, env=os.environ | {"WORD": "shell"})["state"]["value"] == "shell"
    other = project.report(*replay, "--env-file", "base.env", cwd=elsewhere)
    assert other["state"]["value"] == "base"
    (elsewhere / "base.env").unlink()
    assert "there is no env file" in project.refusal(*replay)


@pytest.mark.sampled("import", "a node")
@pytest.mark.long
@pytest.mark.parametrize(
    ("above", "node", "line"),
    [
        ("import os\nos.environ['WORD']", "pass", "WORD=hi"),
        ("", SAYS, "WORD=hi"),
        ("import os\nSIZE = os.getenv('SIZE')", "int(SIZE)", "SIZE=3"),
        (
            "from pydantic_settings import BaseSettings\nclass S(BaseSettings):\n size: int\nS()",
            "pass",
            "SIZE=3",
        ),
        ("import words", "pass", "PYTHONPATH=lib"),
    ],
    ids=["import", "a node", "getenv", "settings", "PYTHONPATH"],
)
def test_a_failure_names_the_option_that_mends_it(project, above, node, line):
    project.write("lib/words.py", "")
    project.write(".env", f"OTHER=1\n{line}")
    project.write("flow.py", f"{above}\n{chain(one=node)}")
    error = project.report("run", "flow.py")["error"]
    assert f".env has {line.partition('=')[0]}, and is not loaded. Give --env-file .env" in error
    project.run("run", "flow.py", "--env-file", ".env", status=0)


def test_another_failure_does_not_name_it(project):
    project.write(".env", "LEDGER=production.txt")
    project.write("flow.py", chain(one="os.getenv('LEDGER', 'sandbox.txt'), 1 / 0"))
    assert "env" not in project.report("run", "flow.py", status=1)["error"]


@pytest.mark.long
def test_a_sample_gets_its_key_from_the_shell_or_a_named_file(project, mock_model):
    settings = [f"{name}={os.environ[name]}" for name in os.environ if name.startswith("OPENAI_")]
    project.write(".env", "\n".join(settings))
    project.run("run", "approval", env=without("OPENAI_"), status=3)
    assert mock_model.requests == []
    project.run("run", "approval", status=3)
    project.run("run", "approval", "--env-file", ".env", env=without("OPENAI_"), status=3)
    assert len(mock_model.requests) == 2


@pytest.mark.sampled("given")
@pytest.mark.long
@pytest.mark.parametrize("how", ["given", "loaded"])
def test_a_test_passes_in_a_checkout_that_lacks_the_file(project, mock_model, how):
    settings = [f"{name}={os.environ[name]}" for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL")]
    env_file, shell = project.write(".env", "\n".join(settings)), without("OPENAI_")
    loads = "import dotenv\ndotenv.load_dotenv()\n" * (how == "loaded")
    project.write("flow.py", loads + chain(ask=ASKS_A_MODEL))
    project.run("run", "flow.py", *["--env-file=.env"] * (how == "given"), env=shell, status=0)
    project.run("export", 1, "--output", "test_flow.py", env=shell, status=0)
    project.run("check", env=shell, status=0)
    env_file.unlink()
    assert "1 passed" in pytest_in(project.folder, env=shell)
    assert len(mock_model.requests) == 1


def test_a_key_that_the_program_reads_in_its_own_way_is_not_stored(project):
    project.write(".env", "SHOP_API_KEY=tiger-4471-dummy")
    project.write("flow.py", chain(read="return {'value': Path('.env').read_text()}"))
    assert "tiger" not in project.run("run", "flow.py", status=0).out
    assert b"tiger" not in project.database.read_bytes()


@pytest.mark.long
def test_a_run_of_a_release_keeps_the_file_that_it_had(project):
    shutil.copytree(CASES.parent / "released/format_2", project.folder, dirs_exist_ok=True)
    project.database.parent.mkdir()
    (project.folder / "runs.db").rename(project.database)
    order = project.folder / "order.py"
    order.write_text(f"{order.read_text()}\nimport os\nos.environ['WORD']\n")
    project.write(".env", "WORD=hi")
    project.run("replay", 2, "--step", 0, "--answer", "yes", "--trust", status=0)
    assert "--env-file" in project.report("run", "order.py", status=2)["error"]


@pytest.mark.parametrize("target", [("langgraph.json",), ("flow.py", "--env-file", ".env")])
def test_an_accent_survives_an_ascii_locale(project, target):
    project.write("flow.py", chain(say=SAYS))
    project.write(".env", "WORD=héllo")
    project.write("langgraph.json", json.dumps({"graphs": {"flow": "./flow.py:graph"}}))
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert project.report("run", *target, env=os.environ | locale)["state"]["value"] == "héllo"
