"""The time to open a step as lines, and to move in it."""

from functools import partial

from benchmarks import loops
from benchmarks.commands import program
from benchmarks.figures import Figure, medians
from benchmarks.terminal import Terminal, running

_LONG, _SHORT = 40_000, 40
_BUDGET_MS = 1_000
_UP, _END, _ESCAPE = "\x1b[A", "\x1b[F", "\x1b"


def measure() -> list[Figure]:
    command = [*loops.COMMAND, "open", "1.1"]
    with program("long_step", _LONG) as long, program("long_step", _SHORT) as short:
        for each in (long, short):
            each.new_run("--input", '{"total": 0}')
        with (
            running(command, long.folder, N=str(_LONG)) as one,
            running(command, short.folder, N=str(_SHORT)) as other,
        ):
            for terminal in (one, other):
                terminal.time("", "State · step 1")
                terminal.idle(1)
            first = [_open(terminal) for terminal in (one, other)]
            opening = medians(partial(_open_again, one), partial(_open_again, other), rounds=7)
            keys = medians(partial(_key, one), partial(_key, other), rounds=21)
    sizes = f"{_LONG:,} lines against {_SHORT}"
    return [
        Figure(
            f"Opening a step of {_LONG:,} lines, against its budget",
            opening[0],
            _BUDGET_MS,
            "ms",
            1,
        ),
        Figure(f"… {sizes}", *opening, "ms"),
        Figure("… the first time, which loads the graph", *first, "ms"),
        Figure(f"A key in a step, {sizes}", *keys, "ms", 1.25),
    ]


def _open(terminal: Terminal) -> float:
    milliseconds = terminal.time("L", "same as stored")
    terminal.idle(0.5)
    return milliseconds


def _open_again(terminal: Terminal) -> float:
    terminal.time(_ESCAPE, "Checkpoints")
    terminal.idle(0.5)
    return _open(terminal)


def _key(terminal: Terminal) -> float:
    """Steps back into the loop's last round, where the most has happened."""
    terminal.time(_END + _UP, "")
    terminal.idle(0.3)
    return terminal.time(_UP, "was ")
