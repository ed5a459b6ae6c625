"""Stands in for IPython's shell. It runs the magics that decide what the code computes."""

import ast
import contextlib
import importlib
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line

TIMERS = ("time", "prun")
LINE_MAGICS = (*TIMERS, "timeit", "env", "set_env", "cd", "pwd", "run", "dotenv", "sx")
CELL_MAGICS = (*TIMERS, "timeit", "capture", "writefile", "file")
LEFT_OUT = "these magics and shell lines are not run"

_OPTIONS = re.compile(r"^\s*(-[nrplsTD] ?\S+\s+|--?[a-z][\w-]*\s+)*")
_VARIABLE = re.compile(r"\{\{|\}\}|\$\$|\{([^{}]+)\}|\$([A-Za-z_][\w.]*)")


class _Lines(list[str]):
    """What a shell line has printed."""

    n = nlstr = property("\n".join)
    s = spstr = property(" ".join)


class Shell:
    """What `get_ipython()` returns. Each method acts on the names of the code that calls it."""

    def __init__(
        self, notify: Callable[[str], None], run_file: Callable[[str, dict[str, Any]], None]
    ) -> None:
        self._notify, self._run_file = notify, run_file

    def run_line_magic(self, magic: str, line: str) -> Any:
        caller = sys._getframe(1)
        names, own = caller.f_globals, caller.f_locals
        if magic in (*TIMERS, "timeit"):
            return _evaluate(magic, without_options(line), names, own)
        line = _expanded(line, names | dict(own)).strip()
        match magic:
            case "env" | "set_env":
                return _env(line)
            case "cd":
                os.chdir(os.path.expanduser(without_options(line).strip("'\"") or "~"))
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
        elif magic in CELL_MAGICS:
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
        self._notify(f"{LEFT_OUT}: {one_line(' '.join(map(str, words)), 60)}")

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


def without_options(line: str) -> str:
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
