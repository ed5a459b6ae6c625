"""The database and the memory that a long run takes, against the bytes that it adds."""

import asyncio
import resource
import subprocess
import sys
from pathlib import Path

from benchmarks import loops
from benchmarks.figures import Figure

_SHORT, _LONG = 1_000, 10_000
_MB = 1e6
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def measure() -> list[Figure]:
    figures = []
    for engine in loops.ENGINES:
        memory = {}
        for steps in (_SHORT, _LONG):
            with loops.project(loops.loop(engine, "growing list", steps)) as folder:
                # A peak can't be reset, so each run gets a process of its own.
                memory[steps] = int(
                    subprocess.check_output([sys.executable, "-m", __name__, folder])
                )
                size = sum(file.stat().st_size for file in folder.glob("runs.db*"))
            work = f"Database for {steps:,} steps of 1 KB on {engine}"
            figures.append(Figure(work, size / _MB, _payload(steps), "MB", 5))
        work = f"More memory for {_LONG:,} steps than for {_SHORT:,} on {engine}"
        growth = (memory[_LONG] - memory[_SHORT]) / _MB
        figures.append(Figure(work, growth, _payload(_LONG - _SHORT), "MB", 10))
    return figures


def _payload(steps: int) -> float:
    return steps * loops.ITEM_BYTES / _MB


async def _peak_of_both_processes(folder: Path) -> int:
    async with loops.loaded(folder) as session:
        await loops.run_to_the_question(session)
    both = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    return sum(resource.getrusage(who).ru_maxrss for who in both) * _RSS_UNIT


if __name__ == "__main__":
    print(asyncio.run(_peak_of_both_processes(Path(sys.argv[1]))))
