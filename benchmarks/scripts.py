"""Going back in a whole script, beside running the plain script against an instant model."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import provider
from benchmarks.figures import Figure, medians
from benchmarks.loops import COMMAND, project

_SCRIPT = Path(__file__).parent / "programs" / "chat_script.py"
_TURNS = 100


def measure() -> Iterator[Figure]:
    turns = [*(f"This is turn {number}." for number in range(_TURNS)), "quit"]
    with provider.serving() as variables, project(_SCRIPT.read_text()) as folder:

        def seconds(*command: str, typed: str = "") -> float:
            started = time.perf_counter()
            subprocess.run(
                command,
                cwd=folder,
                env=os.environ | variables,
                input=typed.encode(),
                capture_output=True,
                check=True,
            )
            return time.perf_counter() - started

        seconds(*COMMAND, "run", "flow.py", *(f"--answer={each}" for each in turns))
        replay = ["replay", "1.1", "--offline", "--decision", str(len(turns)), "--answer", "quit"]
        back, plain = medians(
            lambda: seconds(*COMMAND, *replay),
            lambda: seconds(sys.executable, "flow.py", typed="\n".join(turns)),
        )
        yield Figure(f"Going back to the last of a script's {_TURNS} turns", back, plain, "s", 1.5)
