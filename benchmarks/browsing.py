"""The time to browse a long run, and a database of many runs."""

import asyncio
import subprocess
import time
from functools import partial
from pathlib import Path

from benchmarks import loops
from benchmarks.figures import Figure, medians
from benchmarks.terminal import running
from graphdebug.debugger.session.controller import Controller
from graphdebug.store.writer import NewCheckpoint

_LONG, _SHORT = 10_000, 100
_MANY, _FEW = 1_000, 10
_HOME, _END = "\x1b[H", "\x1b[F"


def measure() -> list[Figure]:
    return [*_in_a_long_run(), _listing_runs()]


def _in_a_long_run() -> list[Figure]:
    with (
        loops.project(loops.loop("our runtime", "counter", _LONG)) as long,
        loops.project(loops.loop("our runtime", "counter", _SHORT)) as short,
    ):
        for folder in (long, short):
            asyncio.run(_store_a_finished_run(folder))
        figures = []
        for work, timed in {
            "Opening a run": _open,
            "Jumping to a step": _jump,
            "Starting a replay": _replay,
        }.items():
            times = medians(partial(timed, long, _LONG), partial(timed, short, _SHORT))
            figures.append(Figure(f"{work}, {_LONG:,} steps against {_SHORT}", *times, "ms", 3))
        return figures


async def _store_a_finished_run(folder: Path) -> None:
    async with loops.loaded(folder) as controller:
        await loops.run_to_the_question(controller)
        await controller.answer(controller.waiting().id, "yes")
        await controller.run()


def _open(folder: Path, steps: int) -> float:
    with running([*loops.COMMAND, "open", "1.1"], folder) as terminal:
        return terminal.time("", f"State · step {steps + 3}")


def _jump(folder: Path, steps: int) -> float:
    """Jumps to the first step and back to the last, which is the slowest to read."""
    with running([*loops.COMMAND, "open", "1.1"], folder) as terminal:
        terminal.time("", f"State · step {steps + 3}")
        terminal.idle(0.5)
        terminal.time(_HOME, "State · step 0")
        terminal.idle(0.3)
        return terminal.time(_END, f"State · step {steps + 3}")


def _replay(folder: Path, steps: int) -> float:
    """Times from `r` to the form, and from the answer to the end of the new branch."""
    with running([*loops.COMMAND, "open", "1.1"], folder) as terminal:
        terminal.time("", f"State · step {steps + 3}")
        terminal.idle(0.5)
        to_the_form = terminal.time("r", "Replay decision")
        terminal.idle(0.3)
        return to_the_form + terminal.time("no\r", f"State · step {steps + 3}")


def _listing_runs() -> Figure:
    source = loops.loop("our runtime", "counter", 5)
    with loops.project(source) as many, loops.project(source) as few:
        asyncio.run(_store_runs(many, _MANY))
        asyncio.run(_store_runs(few, _FEW))
        times = medians(partial(_list, many), partial(_list, few), rounds=11)
    return Figure(f"`runs` with {_MANY:,} runs against {_FEW}", *times, "ms", 2)


async def _store_runs(folder: Path, count: int) -> None:
    """Stores copies of one run's checkpoints, since a worker for each would take minutes."""
    async with loops.loaded(folder) as controller:
        await loops.run_to_the_question(controller)
        for _ in range(count - 1):
            await _copy_run(controller)


async def _copy_run(controller: Controller) -> None:
    writer, graph, parent = controller.store.writer(), await controller.load(), None
    for step in range(controller.head.checkpoint.step + 1):
        loaded = await controller.history.load(1, step)
        entry = NewCheckpoint(
            loaded.checkpoint, loaded.values, [{"path": [], "value": loaded.values}], [], [], graph
        )
        if parent:
            parent = await writer.append(1, parent, entry, fork=False)
        else:
            parent = await writer.begin(controller.launch, entry)


def _list(folder: Path) -> float:
    started = time.perf_counter()
    subprocess.check_output([*loops.COMMAND, "runs", "--db", str(folder / "runs.db")])
    return (time.perf_counter() - started) * 1000
