"""A program gets the environment that it gets alone. One that loads no env file gets `.env`."""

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


@pytest.fixture(autouse=True)
def env_files(project):
    project.write(".env", "STAGE=production\nDATABASE_URL=db-${STAGE}\nEXTRA=1")
    project.write(".env.test", "DATABASE_URL=db-test")


def value_of(project, **variables):
    return project.report("run", "flow.py", env=os.environ | variables, status=0)["state"]["value"]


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
    assert value_of(project, STAGE="test") == [None, "db-test", "1"]
    assert value_of(project, PYTHON_DOTENV_DISABLED="1") == [None, None, None]


def test_a_file_that_is_loaded_for_the_program_is_named(project):
    project.write("flow.py", "VALUE = None\n" + chain(read=READS))
    assert "using the variables in .env" in project.run("run", "flow.py", status=0).err


def test_a_file_that_only_the_main_block_loads_is_used_in_place_of_the_default(project):
    main = "\nif __name__ == '__main__':\n    import dotenv\n    dotenv.load_dotenv('.env.test')\n"
    project.write("flow.py", "VALUE = None\n" + chain(read=READS) + main)
    result = project.run("run", "flow.py", "--json", status=0)
    assert result.json["state"]["value"] == [None, "db-test", None]
    assert "using the variables in .env.test" in result.err


def test_a_file_that_a_node_loads_replaces_the_default(project):
    read = f"import dotenv\ndotenv.load_dotenv('.env.' + 'test')\n{READS}"
    project.write("flow.py", "VALUE = None\n" + chain(read=read))
    assert value_of(project) == [None, "db-test", None]


def test_an_env_file_that_is_broken_or_missing_is_named(project):
    project.write("flow.py", chain(one="pass"))
    project.write("langgraph.json", '{"graphs": {"flow": "./flow.py:graph"}, "env": "prod.env"}')
    assert "prod.env, which does not exist" in project.run("run", ".", status=0).err
    (project.folder / ".env").write_bytes(b"A=1\n" + "B=2\r\n".encode("utf-16-le"))
    assert ".env has UTF-16 text from line 2" in project.refusal("run", "flow.py")
