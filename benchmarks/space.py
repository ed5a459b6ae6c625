"""The database and the memory that a long run takes, against the bytes that it adds."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from benchmarks import loops
from benchmarks.figures import Figure

_SHORT, _LONG = 1_000, 10_000
_MB = 1e6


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
    async with loops.loaded(folder) as controller:
        await loops.run_to_the_question(controller)
        return _peak_of(os.getpid()) + _peak_of(controller.waiting().payload)


def _peak_of(process: int) -> int:
    """Linux only. getrusage would count the memory of the process that started this one."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


if __name__ == "__main__":
    print(asyncio.run(_peak_of_both_processes(Path(sys.argv[1]))))
