"""Lays out parallel tasks as a table of text. A row costs the same however many there are."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from graphdebug.core.paths import MISSING
from graphdebug.core.text import brief, one_line
from graphdebug.debugger.queries.descriptions import compact_path, duration
from graphdebug.debugger.queries.tasks import TaskRun

COLUMNS = ("#", "label", "status", "input", "path", "output", "time", "tokens")
_SHRINKING = ("input", "path", "output")
_RIGHT_ALIGNED = ("#", "time", "tokens")
_MAX_CELL = 120
_MAX_LABEL = 24


class TaskTable:
    def __init__(self, runs: Sequence[TaskRun]) -> None:
        has_one_node = len({run.node for run in runs}) == 1
        self.cells = [_cells_of(run, has_one_node) for run in runs]
        columns = zip(COLUMNS, *self.cells, strict=True)
        self._wanted = {column[0]: max(map(cell_len, column)) for column in columns}

    def header(self, width: int) -> list[str]:
        return self._fitted(COLUMNS, width)

    def row(self, index: int, width: int) -> list[str]:
        """Returns a row's cells, padded or cut so that together they fill at most `width`."""
        return self._fitted(self.cells[index], width)

    def _fitted(self, cells: Sequence[str], width: int) -> list[str]:
        gap = " " * (1 if width < 100 else 2)
        fitted = []
        for (name, size), text in zip(self._widths(width, len(gap)).items(), cells, strict=True):
            if cell_len(text) > size:
                text = f"{set_cell_size(text, size - 1)}…"
            padding = " " * (size - cell_len(text))
            fitted.append(padding + text + gap if name in _RIGHT_ALIGNED else text + padding + gap)
        return fitted

    def _widths(self, width: int, gap: int) -> dict[str, int]:
        widths = self._wanted | {"label": min(self._wanted["label"], _MAX_LABEL, width // 5)}
        room = width - sum(size + gap for name, size in widths.items() if name not in _SHRINKING)
        for done, name in enumerate(sorted(_SHRINKING, key=widths.__getitem__)):
            share = room // (len(_SHRINKING) - done) - gap
            widths[name] = max(min(widths[name], share), len(name))
            room -= widths[name] + gap
        return widths


def _cells_of(run: TaskRun, has_one_node: bool) -> tuple[str, ...]:
    return (
        str(run.task.number) if has_one_node else one_line(run.task.path, 30),
        run.task.label,
        run.summary,
        _in_short(run.input),
        one_line(" → ".join(compact_path(run.path)), _MAX_CELL),
        "" if run.output is MISSING else _in_short(run.output),
        duration(run.ms) if run.path else "",
        f"{run.tokens:,}" if run.tokens else "",
    )


def _in_short(value: object) -> str:
    """Returns a value without its outer braces, and without its key if it has only one."""
    if isinstance(value, dict) and len(value) == 1:
        return brief(next(iter(value.values())), _MAX_CELL)
    if not (isinstance(value, dict) and value):
        return brief(value, _MAX_CELL)
    items = (f"{key}: {brief(item, _MAX_CELL)}" for key, item in list(value.items())[:10])
    return one_line(", ".join(items), _MAX_CELL)
