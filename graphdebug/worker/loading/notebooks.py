"""Reads a notebook as a script: its code cells, without IPython's magics and shell lines."""

import ast
import json
import linecache
import os
import re
from collections.abc import Callable
from types import CodeType
from typing import Any, NamedTuple

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line, short_listing

_IPYTHON_LINE = re.compile(r"(\s*)(?:(?:[\w, ]+=\s*)?[%!]|\?|pip install |.*\?$)")
_CELLS_OF_PYTHON = ("%%capture", "%%time", "%%timeit", "%%prun")
_EXPORTED = re.compile(rb"(?m)^\s*(\w+ = )?get_ipython\(\)\.(run_|system|getoutput)")
_MAX_NAMED = 5


class Cell(NamedTuple):
    code: CodeType
    text: str


def compile_cells(path: str, data: bytes, notify: Callable[[str], None]) -> list[Cell]:
    """Compiles the code cells. A cell's file name is the notebook's, with the cell's number."""
    cells: list[Cell] = []
    skipped: list[str] = []
    for number, text in _code_cells(os.path.basename(path), data):
        left_out: list[str] = []
        cells.append(_compile_cell(f"{path} cell {number}", text, left_out))
        skipped += [f"{one_line(line.strip(), 40)} (cell {number})" for line in left_out]
    if skipped:
        notify(f"magics and shell lines are not run: {short_listing(skipped, _MAX_NAMED)}")
    return cells


def compile_script(source: str | bytes, name: str) -> CodeType:
    """Compiles code that may `await` at its top level, as a notebook's and its export's may."""
    code: CodeType = compile(source, name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
    return code


def is_exported(source: bytes) -> bool:
    """Returns True for a notebook that was exported as a script, with its magics as calls."""
    return bool(_EXPORTED.search(source))


def notebook_globals(notify: Callable[[str], None]) -> dict[str, Any]:
    """Returns stand-ins for the names that IPython gives a notebook."""

    class Shell:
        def __getattr__(self, name: str) -> Callable[..., None]:
            def skip(*words: object) -> None:
                line = one_line(" ".join(map(str, words)), 60)
                notify(f"magics and shell lines are not run: {line}")

            return skip

    return {"get_ipython": Shell, "display": lambda *values, **_: print(*values)}


def _code_cells(name: str, data: bytes) -> list[tuple[int, str]]:
    try:
        cells = enumerate(json.loads(data)["cells"], 1)
        return [(n, "".join(cell["source"])) for n, cell in cells if cell["cell_type"] == "code"]
    except json.JSONDecodeError as error:
        cause = f"it is not valid JSON ({error.msg} on line {error.lineno})"
    except (ValueError, LookupError, TypeError, RecursionError):
        cause = "it has no list of cells in notebook format 4"
    raise UsageError(f"{name} can't be read: {cause}. Save it again from Jupyter")


def _compile_cell(name: str, text: str, left_out: list[str]) -> Cell:
    lines = text.split("\n")
    first = next((n for n, line in enumerate(lines) if line.strip()), 0)
    if lines[first].startswith("%%"):
        left_out.append(lines[first])
        is_python = lines[first].split()[0] in _CELLS_OF_PYTHON
        lines = [""] * (first + 1) + lines[first + 1 :] if is_python else []
    # Only the parser can tell a shell line from a line of a long string that starts with `!`.
    while True:
        text = "\n".join(lines)
        linecache.cache[name] = (len(text), None, [f"{line}\n" for line in lines], name)
        try:
            return Cell(compile_script(text, name), text)
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            if not (match := _IPYTHON_LINE.match(lines[at])):
                raise
        left_out.append(lines[at])
        continues, lines[at] = lines[at].endswith("\\"), f"{match[1]}pass"
        while continues and (at := at + 1) < len(lines):
            continues, lines[at] = lines[at].endswith("\\"), ""
