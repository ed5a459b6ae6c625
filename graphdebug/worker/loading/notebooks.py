"""Reads a notebook as a script: its code cells, with IPython's syntax turned into Python."""

import __future__

import ast
import dis
import inspect
import json
import linecache
import os
import re
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line, short_listing
from graphdebug.engines.support.loop import run_on_loop
from graphdebug.worker.compiling import compile_users
from graphdebug.worker.loading import magics

_IPYTHON_LINE = re.compile(r"(\s*)([\w.,()\[\]'\"* ]+=\s*)?(?:%(\w+)|(!))\s*(.*)")
_NOT_FOR_PYTHON = re.compile(r"(\s*)(?:\?|pip install |.*\?$)")
_AUTOMAGIC = re.compile(r"(\w+)(?:\s+[^=,(\s].*)?")
_AUTOMAGICS = (
    *magics.LINE_MAGICS,
    *("ls", "ll", "cat", "mkdir", "cp", "mv", "rm", "rmdir", "clear", "who", "whos", "history"),
    *("pip", "conda", "mamba", "uv", "matplotlib", "load_ext", "reload_ext", "autoreload"),
)
_PROMPT = re.compile(r"(>>>|\.\.\.|In \[\d+\]:|\s*\.{3,}:)( |$)")
_EXPORTED = re.compile(rb"(?m)^\s*(\w+ = )?get_ipython\(\)\.(run_|system|getoutput)")
_MAX_NAMED = 5


class Cell(NamedTuple):
    code: CodeType
    text: str


def compile_cells(path: str, data: bytes, notify: Callable[[str], None]) -> list[Cell]:
    """Compiles the code cells. A cell's file name is the notebook's, with the cell's number."""
    cells: list[Cell] = []
    skipped: list[str] = []
    names = set[str]()
    flags = 0
    for number, text in _code_cells(os.path.basename(path), data):
        left_out: list[str] = []
        cell = _compile_cell(f"{path} cell {number}", _lines_of(text, names), flags, left_out)
        cells.append(cell)
        names.update(i.argval for i in dis.get_instructions(cell.code) if i.opname == "STORE_NAME")
        flags |= cell.code.co_flags & __future__.annotations.compiler_flag
        skipped += [f"{one_line(line.strip(), 40)} (cell {number})" for line in left_out]
    if skipped:
        notify(f"{magics.LEFT_OUT}: {short_listing(skipped, _MAX_NAMED)}")
    return cells


def compile_script(source: str | bytes, name: str, flags: int = 0) -> CodeType:
    """Compiles code that may `await` at its top level, as a notebook's and its export's may."""
    return compile_users(source, name, flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)


def run_code(code: CodeType, names: dict[str, Any]) -> None:
    result = eval(code, names)
    if inspect.iscoroutine(result):
        run_on_loop(result)


def is_exported(source: bytes) -> bool:
    """Returns True for a notebook that was exported as a script, with its magics as calls."""
    return bool(_EXPORTED.search(source))


def notebook_globals(notify: Callable[[str], None]) -> dict[str, Any]:
    """Returns stand-ins for the names that IPython gives a notebook."""

    def run_file(path: str, names: dict[str, Any]) -> None:
        if path.lower().endswith(".ipynb"):
            for cell in compile_cells(path, Path(path).read_bytes(), notify):
                run_code(cell.code, names)
        elif code := SourceFileLoader("__main__", path).get_code("__main__"):
            run_code(code, names)

    shell = magics.Shell(notify, run_file)
    return {"get_ipython": lambda: shell, "display": lambda *values, **_: print(*values)}


def _code_cells(name: str, data: bytes) -> list[tuple[int, str]]:
    try:
        cells = enumerate(json.loads(data)["cells"], 1)
        return [(n, "".join(cell["source"])) for n, cell in cells if cell["cell_type"] == "code"]
    except json.JSONDecodeError as error:
        cause = f"it is not valid JSON ({error.msg} on line {error.lineno})"
    except (ValueError, LookupError, TypeError, RecursionError):
        cause = "it has no list of cells in notebook format 4"
    raise UsageError(f"{name} can't be read: {cause}. Save it again from Jupyter")


def _lines_of(text: str, names: set[str]) -> list[str]:
    """Tidies a cell as IPython does. `names` are those that the cells before it have set."""
    lines = text.replace("\r\n", "\n").split("\n")
    first = next((line for line in lines if line.strip()), "")
    indent = first.removesuffix(first.lstrip())
    lines = [line.removeprefix(indent) for line in lines]
    if _PROMPT.match(first.lstrip()):
        lines = [line[match.end() :] if (match := _PROMPT.match(line)) else line for line in lines]
    # A cell of one line needs no `%` before a magic, unless a variable has that name.
    alone = _AUTOMAGIC.fullmatch(text.strip())
    if alone and alone[1] in _AUTOMAGICS and alone[1] not in names:
        return [f"%{line}" if line.strip() else "" for line in lines]
    return lines


def _compile_cell(name: str, lines: list[str], flags: int, left_out: list[str]) -> Cell:
    lines = _without_cell_magics(lines, left_out)
    # Only the parser can tell a shell line from a line of a long string that starts with `!`.
    while True:
        text = "\n".join(lines)
        linecache.cache[name] = (len(text), None, [f"{line}\n" for line in lines], name)
        try:
            return Cell(compile_script(text, name, flags), text)
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            line = lines[at]
            for following in range(at + 1, len(lines)):
                if not line.endswith("\\"):
                    break
                line = f"{line[:-1]} {lines[following]}"
                lines[following] = ""
            if (python := _as_python(line, name, left_out)) is None:
                raise
            lines[at] = python


def _without_cell_magics(lines: list[str], left_out: list[str]) -> list[str]:
    at = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if not lines[at].startswith("%%"):
        return lines
    magic, _, options = lines[at][2:].partition(" ")
    if magic in (*magics.TIMERS, "capture"):
        return _without_cell_magics([""] * (at + 1) + lines[at + 1 :] + [""], left_out)
    if magic in magics.CELL_MAGICS:
        body = "\n".join(lines[at + 1 :]).removesuffix("\n") + "\n"
        return [f"get_ipython().run_cell_magic({magic!r}, {options!r}, {body!r})"]
    left_out.append(lines[at])
    return []


def _as_python(line: str, cell: str, left_out: list[str]) -> str | None:
    """Returns what takes the place of one of IPython's lines, or None for any other line."""
    if match := _IPYTHON_LINE.fullmatch(line):
        indent, target, magic, _, rest = match.groups("")
        if magic in magics.TIMERS:
            return indent + target + (magics.without_options(rest) or "None")
        if magic in magics.LINE_MAGICS or (target and not magic):
            return f"{indent}{target}get_ipython().run_line_magic({magic or 'sx'!r}, {rest!r})"
        if target:
            raise UsageError(
                f"{os.path.basename(cell)} takes a value from %{magic}, which only IPython can run."
                " Write that line in Python"
            )
    elif not (match := _NOT_FOR_PYTHON.match(line)):
        return None
    left_out.append(line)
    return f"{match[1]}pass"
