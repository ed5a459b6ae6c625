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
from benchmarks.terminal import running

_TESTS, _BRANCHES = 20, 50
_INPUT = '{"ticket": "It broke"}'
_UNSHARED = {"GRAPHDEBUG_SHARE_IMPORTS": "0"}
_PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]


def measure() -> Iterator[Figure]:
    # pytest's plugins would add the same seconds to both sides.
    bare = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    with serving() as environment, program("triage", 8, environment | bare) as triage:
        triage.command("explore", "flow.py", "--input", _INPUT, "--json")
        yield from _tests(triage)
        yield _export(triage)
        yield _reloads(triage)


def _tests(triage: Program) -> Iterator[Figure]:
    for count in (_TESTS, 1):
        triage.command("export", *_refs(count), "-o", f"test_{count}.py")
    many, one = ([*_PYTEST, f"test_{count}.py"] for count in (_TESTS, 1))
    times = medians(partial(triage.seconds, many), partial(triage.seconds, one), rounds=3)
    yield Figure(f"{_TESTS} exported LangGraph tests, against one", *times, "s", 2.5)
    peaks = _peak(triage, many, {}), _peak(triage, [*many, "-k", "option_0_then"], _UNSHARED)
    yield Figure("… their memory, against a new process for each", *peaks, "MB", 1.25)


def _export(triage: Program) -> Figure:
    export = partial(triage.command, "export", *_refs(_BRANCHES), "-o", "test_all.py", "--force")
    times = medians(export, partial(triage.command, "check", *_refs(_BRANCHES)), rounds=3)
    return Figure(f"Exporting {_BRANCHES} branches, against `check` of them", *times, "s", 3)


def _reloads(triage: Program) -> Figure:
    shared, anew = medians(*(partial(_reload, triage, each) for each in ({}, _UNSHARED)), rounds=3)
    return Figure("The first reload after an edit, against a cold load", shared, anew, "ms", 0.25)


def _refs(count: int) -> list[str]:
    return [f"1.{number}" for number in range(1, count + 1)]


def _reload(triage: Program, variables: dict[str, str]) -> float:
    command = [*loops.COMMAND, "flow.py", "--input", _INPUT]
    with running(command, triage.folder, **triage.environment, **variables) as terminal:
        terminal.time("", "stopped before")
        with (triage.folder / "flow.py").open("a") as file:
            print(f"EDITED = {time.time()}", file=file)
        terminal.idle(0.5)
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
