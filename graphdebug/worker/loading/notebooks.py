"""Runs a notebook as a script, without IPython.

Its code cells are compiled with IPython's syntax turned into Python. `_Shell` stands in for
`get_ipython()`, and runs the magics that decide what the code computes.
"""

import __future__

import ast
import contextlib
import dis
import importlib
import inspect
import json
import linecache
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line, short_listing
from graphdebug.engines.support.event_loop import run_on_loop
from graphdebug.worker.compiling import compile_users

_TIMERS = ("time", "prun")
_LINE_MAGICS = (*_TIMERS, "timeit", "env", "set_env", "cd", "pwd", "run", "dotenv", "sx")
_CELL_MAGICS = (*_TIMERS, "timeit", "capture", "writefile", "file")
_LEFT_OUT = "these magics and shell lines are not run"
_OPTIONS = re.compile(r"^\s*(-[nrplsTD] ?\S+\s+|--?[a-z][\w-]*\s+)*")
_VARIABLE = re.compile(r"\{\{|\}\}|\$\$|\{([^{}]+)\}|\$([A-Za-z_][\w.]*)")
_IPYTHON_LINE = re.compile(r"(\s*)([\w.,()\[\]'\"* ]+=\s*)?(?:%(\w+)|(!))\s*(.*)")
_NOT_FOR_PYTHON = re.compile(r"(\s*)(?:\?|pip install |.*\?$)")
_AUTOMAGIC = re.compile(r"(\w+)(?:\s+[^=,(\s].*)?")
_AUTOMAGICS = (
    *_LINE_MAGICS,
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
        notify(f"{_LEFT_OUT}: {short_listing(skipped, _MAX_NAMED)}")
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

    shell = _Shell(notify, run_file)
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
    if magic in (*_TIMERS, "capture"):
        return _without_cell_magics([""] * (at + 1) + lines[at + 1 :] + [""], left_out)
    if magic in _CELL_MAGICS:
        body = "\n".join(lines[at + 1 :]).removesuffix("\n") + "\n"
        return [f"get_ipython().run_cell_magic({magic!r}, {options!r}, {body!r})"]
    left_out.append(lines[at])
    return []


def _as_python(line: str, cell: str, left_out: list[str]) -> str | None:
    """Returns what takes the place of one of IPython's lines, or None for any other line."""
    if match := _IPYTHON_LINE.fullmatch(line):
        indent, target, magic, _, rest = match.groups("")
        if magic in _TIMERS:
            return indent + target + (_without_options(rest) or "None")
        if magic in _LINE_MAGICS or (target and not magic):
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


class _Lines(list[str]):
    """What a shell line has printed."""

    n = nlstr = property("\n".join)
    s = spstr = property(" ".join)


class _Shell:
    """What `get_ipython()` returns. Each method acts on the names of the code that calls it."""

    def __init__(
        self, notify: Callable[[str], None], run_file: Callable[[str, dict[str, Any]], None]
    ) -> None:
        self._notify, self._run_file = notify, run_file

    def run_line_magic(self, magic: str, line: str) -> Any:
        caller = sys._getframe(1)
        names, own = caller.f_globals, caller.f_locals
        if magic in (*_TIMERS, "timeit"):
            return _evaluate(magic, _without_options(line), names, own)
        line = _expanded(line, names | dict(own)).strip()
        match magic:
            case "env" | "set_env":
                return _env(line)
            case "cd":
                os.chdir(os.path.expanduser(_without_options(line).strip("'\"") or "~"))
            case "pwd":
                return os.getcwd()
            case "sx":
                return _output_of(line)
            case "run":
                self._run(shlex.split(line), names)
            case "dotenv":
                _load_dotenv(shlex.split(line))
            case _:
                self._leave_out(magic, line)
        return None

    def run_cell_magic(self, magic: str, line: str, cell: str) -> None:
        names = sys._getframe(1).f_globals
        if magic in ("writefile", "file"):
            _write_file(shlex.split(_expanded(line, names)), cell)
        elif magic in _CELL_MAGICS:
            _evaluate(magic, cell, names, names)
        else:
            self._leave_out(magic, line)

    def getoutput(self, command: str) -> _Lines:
        caller = sys._getframe(1)
        return _output_of(_expanded(command, caller.f_globals | dict(caller.f_locals)))

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._leave_out

    def _leave_out(self, *words: object) -> None:
        self._notify(f"{_LEFT_OUT}: {one_line(' '.join(map(str, words)), 60)}")

    def _run(self, words: list[str], names: dict[str, Any]) -> None:
        shares_names = words[:1] == ["-i"]
        file, *arguments = (words[1:] if shares_names else words) or ["-"]
        if file.startswith("-"):
            raise UsageError("%run takes only -i and a file here. Import that code instead")
        path = os.path.abspath(file if os.path.exists(file) else f"{file}.py")
        if shares_names or path.lower().endswith(".ipynb"):
            self._run_file(path, names)
            return
        own = {"__name__": "__main__", "__file__": path}
        sys.path.append(os.path.dirname(path))
        earlier, sys.argv[:] = sys.argv[:], [file, *arguments]
        self._run_file(path, own)
        sys.argv[:] = earlier
        names.update({name: own[name] for name in own if name not in ("__name__", "__file__")})


def _without_options(line: str) -> str:
    return _OPTIONS.sub("", line)


def _evaluate(magic: str, code: str, names: dict[str, Any], own: Any) -> Any:
    """Runs the code of a timing magic once. What `%timeit` assigns is not kept, as in IPython."""
    if magic == "timeit":
        names = own = names | dict(own)
    tree = ast.parse(code.strip())
    if len(tree.body) == 1 and isinstance(tree.body[0], ast.Expr):
        return eval(code.strip(), names, own)
    exec(compile(tree, names["__file__"] + f" %{magic}", "exec"), names, own)
    return None


def _expanded(line: str, names: dict[str, Any]) -> str:
    """Fills in `{expression}` and `$name`. If one has no value, IPython fills in none."""

    def value_of(match: re.Match[str]) -> str:
        if match[2] and line[: match.start()].count("'") % 2:
            return match[0]
        expression = match[1] or match[2]
        return str(eval(expression, names)) if expression else match[0][0]

    with contextlib.suppress(Exception):
        return _VARIABLE.sub(value_of, line)
    return line


def _env(line: str) -> Any:
    name, *value = line.split("=" if "=" in line else None, 1) or [""]
    if value:
        os.environ[name.strip()] = value[0].strip()
        return None
    return os.environ[name] if name else dict(os.environ)


def _load_dotenv(words: list[str]) -> None:
    dotenv = importlib.import_module("dotenv")  # The magic is that package's own.

    file = next((word for word in words if not word.startswith("-")), ".env")
    override = "-o" in words or "--override" in words
    dotenv.load_dotenv(dotenv.find_dotenv(file, usecwd=True), override=override)


def _output_of(command: str) -> _Lines:
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return _Lines(done.stdout.decode(errors="replace").splitlines())


def _write_file(words: list[str], text: str) -> None:
    path = Path(words[-1]).expanduser()
    appends = len(words) > 1
    if appends or not path.is_file() or path.read_bytes() != text.encode():
        with path.open("a" if appends else "w", encoding="utf-8") as file:
            file.write(text)
