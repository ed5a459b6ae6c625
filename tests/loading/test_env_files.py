"""A program gets the environment that it gets alone."""

import os
import subprocess
import sys

import pytest

from tests.support.graphs import chain

READS = "return {'value': [VALUE, os.environ.get('DATABASE_URL'), os.environ.get('EXTRA')]}"
ALONE = """
if __name__ == "__main__":
    from graphdebug import Run
    print(Run(graph).start({}).state.value)
"""
SETTINGS = """
from pydantic_settings import BaseSettings, SettingsConfigDict
class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_file=".env.test", extra="ignore")
    database_url: str
"""
PROGRAMS = {
    "dotenv": "from dotenv import load_dotenv\nload_dotenv('.env.test')\nVALUE = None",
    "a variable picks the file": (
        "import os, dotenv\nVALUE = os.getenv('STAGE', 'test')\ndotenv.load_dotenv(f'.env.{VALUE}')"
    ),
    "in another module": "import os\nVALUE = os.getenv('STAGE')\nfrom app import setup",
    "dotenv_values": "import dotenv\nVALUE = dotenv.dotenv_values('.env.test')['DATABASE_URL']",
    "pydantic-settings": SETTINGS + "VALUE = Settings().database_url",
}

# Each has what is above the `__main__` block, and that block's first line.
MAIN_BLOCKS = {
    "nearest": ("", "import dotenv; dotenv.load_dotenv(dotenv.find_dotenv())"),
    "named": (
        "from dotenv import load_dotenv\nfrom pathlib import Path",
        "file = Path(__file__).parent / '.env.test'; load_dotenv(file)",
    ),
    "in main": (
        "def main():\n    import dotenv\n    if os.getenv('LIVE'):\n        dotenv.load_dotenv()\n"
        "    else:\n        dotenv.load_dotenv('.env.test')",
        "main()",
    ),
    "in another module": ("import setup_env", "setup_env.load()"),
    "never called": ("import setup_env", "pass"),
    "only read": ("import dotenv", "dotenv.dotenv_values()"),
}


@pytest.fixture(autouse=True)
def env_files(project):
    project.write(".env", "STAGE=production\nDATABASE_URL=db-${STAGE}\nEXTRA=1")
    project.write(".env.test", "DATABASE_URL=db-test")


def value_of(project, target="flow.py", **variables):
    return project.report("run", target, env=os.environ | variables, status=0)["state"]["value"]


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.long
def test_a_program_that_loads_its_own_file_gets_what_it_gets_alone(project, program):
    project.write("app/setup.py", "from dotenv import load_dotenv\nload_dotenv('.env.test')")
    project.write("flow.py", PROGRAMS[program] + "\n" + chain(read=READS) + ALONE)
    alone = subprocess.check_output([sys.executable, "flow.py"], cwd=project.folder, text=True)
    assert "production" not in alone and "db-test" in alone
    assert str(value_of(project)) == alone.strip()


@pytest.mark.parametrize("loads", ["", "import dotenv\ndotenv.load_dotenv()\n"])
def test_the_shell_wins_inside_a_variable_too(project, loads):
    project.write("flow.py", f"{loads}VALUE = None\n" + chain(read=READS))
    project.write("langgraph.json", '{"graphs": {"flow": "./flow.py:graph"}}')
    target = "flow.py" if loads else "langgraph.json"
    assert value_of(project, target, STAGE="test") == [None, "db-test", "1"]
    assert value_of(project, target, PYTHON_DOTENV_DISABLED="1") == [None, None, None]


@pytest.mark.sampled("named", "in main")
@pytest.mark.long
@pytest.mark.parametrize("block", MAIN_BLOCKS)
def test_a_main_block_gives_what_it_gives_alone(project, block):
    project.write("setup_env.py", "import dotenv\ndef load():\n    dotenv.load_dotenv('.env.test')")
    above, body = MAIN_BLOCKS[block]
    main = ALONE.replace("    from graphdebug", f"    {body}\n    from graphdebug")
    project.write("flow.py", f"VALUE = None\n{chain(read=READS)}\n{above}{main}")
    alone = subprocess.check_output([sys.executable, "flow.py"], cwd=project.folder, text=True)
    assert str(value_of(project)) == alone.strip()


def test_a_file_that_only_running_can_name_is_asked_for(project):
    main = "\nif __name__ == '__main__':\n    dotenv.load_dotenv(sys.argv[1])\n"
    project.write("flow.py", "import dotenv, sys\nVALUE = None\n" + chain(read=READS) + main)
    assert "Name it with --env-file" in project.refusal("run", "flow.py")
    report = project.report("run", "flow.py", "--env-file", ".env.test")
    assert report["state"]["value"] == [None, "db-test", None]


def test_a_file_that_only_the_main_block_loads_is_used_and_named(project):
    main = "\nif __name__ == '__main__':\n    import dotenv\n    dotenv.load_dotenv('.env.test')\n"
    project.write("flow.py", "VALUE = None\n" + chain(read=READS) + main)
    result = project.run("run", "flow.py", "--json", status=0)
    assert result.json["state"]["value"] == [None, "db-test", None]
    assert "using the variables in .env.test" in result.err


def test_a_file_that_a_node_loads_is_the_only_one(project):
    read = f"import dotenv\ndotenv.load_dotenv('.env.' + 'test')\n{READS}"
    project.write("flow.py", "VALUE = None\n" + chain(read=read))
    assert value_of(project) == [None, "db-test", None]


def test_an_env_file_that_is_broken_or_missing_is_named(project):
    project.write("flow.py", chain(one="pass"))
    project.write("langgraph.json", '{"graphs": {"flow": "./flow.py:graph"}, "env": "prod.env"}')
    assert "prod.env, which does not exist" in project.run("run", ".", status=0).err
    (project.folder / ".env").write_bytes(b"A=1\n" + "B=2\r\n".encode("utf-16-le"))
    assert ".env has UTF-16 text from line 2" in project.refusal(
        "run", "flow.py", "--env-file", ".env"
    )
    project.run("run", "flow.py", status=0)
    project.write("open.env", "A=1\n\nB='2\n")
    assert "line 3 of" in project.refusal("run", "flow.py", "--env-file", "open.env")
    assert "there is no env file" in project.refusal("run", "flow.py", "--env-file", "prod.env")
