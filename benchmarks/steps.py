"""The time of a stored step, against LangGraph with its own SQLite saver."""

import asyncio
import runpy
import time
from functools import partial

from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks import loops
from benchmarks.figures import Figure, medians

STEPS = 1_000
_LIMITS = {"our runtime": 0.5, "LangGraph": 1.25}
_SYNCING = ("FULL", "NORMAL")
"""SQLite's default, which waits for the disk at each commit, and graphdebug's setting."""


def measure() -> list[Figure]:
    figures = []
    for shape in loops.SHAPES:
        ours = [partial(_under_graphdebug, engine, shape) for engine in _LIMITS]
        savers = [partial(_with_the_sqlite_saver, shape, each) for each in _SYNCING]
        *times, default, unsynced = medians(*ours, *savers)
        for (engine, limit), seconds in zip(_LIMITS.items(), times, strict=True):
            work = f"{STEPS:,} steps of a {shape} on {engine}"
            figures += [
                Figure(work, seconds, default, "s", limit),
                Figure("… against a saver that syncs as seldom", seconds, unsynced, "s"),
            ]
    return figures


def _under_graphdebug(engine: str, shape: str) -> float:
    async def timed() -> float:
        with loops.project(loops.loop(engine, shape, STEPS)) as folder:
            async with loops.loaded(folder) as controller:
                started = time.perf_counter()
                await loops.run_to_the_question(controller)
                return time.perf_counter() - started

    return asyncio.run(timed())


def _with_the_sqlite_saver(shape: str, syncing: str) -> float:
    with (
        loops.project(loops.loop("LangGraph", shape, STEPS)) as folder,
        SqliteSaver.from_conn_string(str(folder / "saver.db")) as saver,
    ):
        saver.setup()
        saver.conn.execute(f"PRAGMA synchronous = {syncing}")
        graph = runpy.run_path(str(folder / "flow.py"))["graph"].compile(saver)
        config = loops.CONFIG | {"configurable": {"thread_id": "1"}}
        started = time.perf_counter()
        if graph.invoke(loops.INPUT, config, durability="sync")["n"] != STEPS:
            raise AssertionError("the baseline stopped early")
        return time.perf_counter() - started
