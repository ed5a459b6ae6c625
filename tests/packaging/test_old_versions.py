"""graphdebug works with its lowest bounds, and installs beside a project's older pins."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv"]
IMPORTING = [
    "tests/importing/test_command.py"
    "::test_one_thread_resumes_one_replays_and_the_file_is_unchanged",
    "tests/importing/test_cases.py::test_a_paused_thread_resumes[two_questions]",
    "tests/importing/test_cases.py::test_a_finished_thread_replays_to_each_other_outcome[subgraph]",
]
# Each has a project's pins, and the runs of pytest that must pass beside them.
PROJECTS = {
    "lowest": (
        ["langchain-openai==0.2.14", "langgraph-checkpoint==2.1.2"],
        [
            ["tests/tui/test_deciding.py", "tests/tui/test_forms.py", "tests/store"],
            # These tests use types that an older pydantic lacks.
            ["tests/forms", "-k", "not (format or placeholders or union)"],
            ["tests/runtime", "tests/importing/test_bad_input.py"],
            ["tests/contract", "tests/packaging/old_chat.py"],
            [*IMPORTING, "-m", ""],
        ],
    ),
    "LangGraph 1.0": (
        ["langgraph==1.0.10", "langchain-openai==1.1.6", "openai==2.14.*"],
        [[*IMPORTING, "tests/packaging/old_chat.py", "-m", ""]],
    ),
    "LangGraph 1.1": (
        ["langgraph==1.1.10", "langgraph-checkpoint==3.0.*"],
        [[*IMPORTING, "-m", ""]],
    ),
    "agent frameworks": (
        ["openai-agents==0.28.0", "pydantic-ai-slim[openai]==2.82.0"],
        [["tests/contract/loops", "-m", "", "-k", "not genkit and (plain or rejected or dry)"]],
    ),
}


@pytest.mark.wide
@pytest.mark.parametrize("name", PROJECTS)
def test_part_of_the_suite_passes(name, tmp_path):
    pins, selections = PROJECTS[name]
    python = tmp_path / "bin" / "python"
    install = [*UV, "pip", "install", "-q", "--compile-bytecode", "--python", python]
    subprocess.run([*UV, "venv", "-q", "--python", sys.executable, tmp_path], check=True)
    plugins = ["pytest-asyncio", "pytest-timeout", "pytest-xdist"]
    subprocess.run([*install, *plugins], check=True)
    lowest = ["--resolution", "lowest-direct"] if name == "lowest" else []
    subprocess.run([*install, *lowest, *pins, "-e", f"{ROOT}[langgraph]"], check=True)

    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    for selection in selections:
        command = [python, "-m", "pytest", "-q", "-n", "0", "-p", "no:cacheprovider", *selection]
        tested = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        assert tested.returncode == 0, tested.stdout[-10_000:]
