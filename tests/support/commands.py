"""Runs graphdebug as a user does: a new process for each command."""

import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

COMMAND = [sys.executable, "-m", "graphdebug"]
CASES = Path(__file__).parents[1] / "cases"


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Project:
    """A folder with its own database."""

    def __init__(self, folder: Path):
        self.folder = folder
        self.database = folder / ".graphdebug" / "runs.db"

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def start(self, *words, **options) -> subprocess.Popen:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*COMMAND, *map(str, words)], text=True, **{"cwd": self.folder, **pipes, **options}
        )

    def run(self, *words, status: int | None = None, **options) -> Result:
        with self.start(*words, **options) as process:
            try:
                out, err = process.communicate(timeout=300)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"exit {process.returncode}\n{out}\n{err}"
        return Result(process.returncode, out, err)

    def report(self, *words, status: int | None = None, **options):
        return self.run(*words, "--json", status=status, **options).json

    def refusal(self, *words, **options) -> str:
        """The one-line error of a command that must exit with 2."""
        lines = self.run(*words, status=2, **options).err.splitlines()
        lines = [
            line for line in lines if "still importing after" not in line
        ]  # On a busy machine.
        assert len(lines) == 1 and lines[0].startswith("graphdebug: "), lines
        return lines[0]
