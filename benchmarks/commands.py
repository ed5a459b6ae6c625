"""Runs one of the programs in a folder of its own, by itself or under graphdebug."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import loops


class Program:
    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self.folder, self.database = folder, folder / "runs.db"
        self.output = ""
        self.environment = os.environ | environment | {"GRAPHDEBUG_DB": str(self.database)}

    def plain(self) -> float:
        """Returns the seconds that the program takes by itself."""
        return self.seconds([sys.executable, "flow.py"])

    def command(self, *words: str) -> float:
        """Returns the seconds that a command takes. It must exit with 0."""
        return self.seconds([*loops.COMMAND, *words])

    def new_run(self, *words: str) -> float:
        self.database.unlink(missing_ok=True)
        return self.command("run", "flow.py", *words)

    def seconds(self, command: list[str]) -> float:
        started = time.perf_counter()
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            input="",
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise AssertionError(f"exit status {done.returncode}: {done.stderr}")
        self.output = done.stdout
        return time.perf_counter() - started


@contextlib.contextmanager
def program(name: str, size: int, environment: dict[str, str] | None = None) -> Iterator[Program]:
    with loops.project((Path(__file__).parent / "programs" / f"{name}.py").read_text()) as folder:
        yield Program(folder, {"N": str(size), **(environment or {})})
