"""The parts that lean on Python's own internals work on its newest versions."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv"]
SAMPLE = [
    # It has the case of a template string, which an older Python skips.
    "tests/boundary/test_dry_runs.py::test_a_statement_that_is_not_known_to_read",
    "tests/contract/test_moves.py",
    "tests/defaults/test_notebooks.py",
    "tests/defaults/test_script_end.py",
    "tests/forms",
    "tests/lines/test_attach.py",
    "tests/lines/test_recording.py",
    "tests/rewinding",
    "tests/runtime/test_stored_values.py",
    "tests/tui/test_deciding.py",
]


@pytest.mark.wide
@pytest.mark.parametrize("version", ["3.14", "3.15"])
def test_part_of_the_suite_passes(version, tmp_path):
    python = tmp_path / "bin" / "python"
    subprocess.run([*UV, "venv", "-q", "--python", version, tmp_path], check=True)
    install = [*UV, "pip", "install", "-q", "--compile-bytecode", "--python", python]
    subprocess.run([*install, "-e", f"{ROOT}[dev]"], check=True)

    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    command = [python, "-m", "pytest", "-q", "-n", "0", "-p", "no:cacheprovider", "-m", "not wide"]
    tested = subprocess.run(
        [*command, *SAMPLE], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert tested.returncode == 0, tested.stdout[-10_000:]
