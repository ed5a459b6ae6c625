"""Commands that start many workers, against those that import the libraries for one."""

import contextlib
import itertools
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import loops
from benchmarks.commands import Program, program
from benchmarks.figures import Figure, medians
from benchmarks.provider import serving
from benchmarks.terminal import Terminal, running

_TESTS, _BRANCHES = 20, 50
_UNSHARED = {"GRAPHDEBUG_SHARE_IMPORTS": "0"}
_PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]


def measure() -> Iterator[Figure]:
    with serving() as environment, program("triage", 8, environment) as triage:
        triage.command("explore", "flow.py", "--input", '{"ticket": "It broke"}', "--json")
        yield from _tests(triage)
        yield _export(triage)
        yield from _reloads(triage)


def _tests(triage: Program) -> Iterator[Figure]:
    for count in (_TESTS, 1):
        triage.command("export", *_refs(count), "-o", f"test_{count}.py")
    many, one = ([*_PYTEST, f"test_{count}.py"] for count in (_TESTS, 1))
    times = medians(partial(triage.seconds, many), partial(triage.seconds, one), rounds=3)
    yield Figure(f"{_TESTS} exported LangGraph tests, against one", *times, "s", 2.5)
    peaks = _peak(triage, many, {}), _peak(triage, [*many, "-k", "0"], _UNSHARED)
    yield Figure("… their memory, against a new process for each", *peaks, "MB", 1.25)


def _export(triage: Program) -> Figure:
    export = partial(triage.command, "export", *_refs(_BRANCHES), "-o", "test_all.py", "--force")
    times = medians(export, partial(triage.command, "check", *_refs(_BRANCHES)), rounds=3)
    return Figure(f"Exporting {_BRANCHES} branches, against `check` of them", *times, "s", 3)


def _reloads(triage: Program) -> Iterator[Figure]:
    command, rounds = [*loops.COMMAND, "flow.py", "--input", '{"ticket": "It broke"}'], []
    for _ in range(3):
        with running(command, triage.folder, **triage.environment) as shared:
            opening = shared.time("", "stopped before")
            first, later = _reload(shared, triage), _reload(shared, triage)
        with running(command, triage.folder, **triage.environment, **_UNSHARED) as unshared:
            unshared.time("", "stopped before")
            rounds.append((first, later, opening, _reload(unshared, triage)))
    first, later, opening, cold = (sorted(column)[1] for column in zip(*rounds, strict=True))
    yield Figure(
        "The first reload after an edit, against one that imports anew", first, cold, "ms", 0.25
    )
    yield Figure("… a later one", later, cold, "ms", 0.25)
    yield Figure("… the first, against opening the screen", first, opening, "ms", 0.25)


def _refs(count: int) -> list[str]:
    return [f"1.{number}" for number in range(1, count + 1)]


def _reload(terminal: Terminal, triage: Program) -> float:
    with (triage.folder / "flow.py").open("a") as file:
        print(f"EDITED = {time.time()}", file=file)
    terminal.time("\t", "")  # A key clears the last reload's message.
    terminal.idle(1)
    return terminal.time("R", "Reloaded")


def _peak(triage: Program, command: list[str], variables: dict[str, str]) -> float:
    """Returns the most that a command's processes held together, with shared pages counted once."""
    environment, peak = triage.environment | variables, 0
    with subprocess.Popen(
        command, cwd=triage.folder, env=environment, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError, TypeError):  # One of them has just ended.
                peak = max(peak, sum(map(_kilobytes, _family(process.pid))))
            time.sleep(0.02)
    return peak * 1024 / 1e6


def _family(pid: int) -> list[int]:
    children = (each.read_text().split() for each in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid, *(each for child in itertools.chain(*children) for each in _family(int(child)))]


def _kilobytes(pid: int) -> int:
    return int(re.search(r"Pss: *(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1])
