"""Tells the user's code from libraries, and reads the source of its functions."""

import contextlib
import enum
import functools
import glob
import inspect
import io
import linecache
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from graphdebug.core.graph import Source
from graphdebug.core.values import Json, to_bytes
from graphdebug.engines.support.plain import plain

_MAX_CONSTANT_BYTES = 2_000
_DEFINITION = re.compile(r"\s*(def\s|async\s+def\s|@)|.*\blambda[:\s]")
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}

_real_folder = functools.cache(os.path.realpath)


def _real(path: str) -> str:
    """Spells a path's folder without links. Homebrew's Python, for one, is reached through some."""
    folder, name = os.path.split(path)
    return os.path.join(_real_folder(folder), name)


_OURS = os.path.join(_real_folder(Path(__file__).parents[2]), "")
_STANDARD = tuple(
    os.path.join(_real_folder(folder), "")
    for folder in (sysconfig.get_path("stdlib"), os.path.dirname(inspect.__file__))
)
_adopted = [os.path.join(_real_folder(Path(__file__).parents[3] / "sample_graphs"), "")]


def adopt(path: str) -> None:
    """Counts an installed package's folder, or a module's file, as the user's code."""
    _adopted.append(os.path.join(_real_folder(path), "") if os.path.isdir(path) else _real(path))
    is_users.cache_clear()


@functools.cache
def is_users(file: str) -> bool:
    if file.startswith("<"):
        return False
    real = _real(file)
    if real.startswith(tuple(_adopted)):
        return True
    if real.startswith((_OURS, *_STANDARD)) or _PACKAGE_FOLDERS & {*f"{file}/{real}".split("/")}:
        return False
    for folder in (os.path.join(_real_folder(each), "") for each in sys.path):
        if real.startswith(folder) and real[len(folder) :].split("/")[0] in _installed_in(folder):
            return False
    return True


@functools.cache
def _installed_in(folder: str) -> set[str]:
    """Returns the files and folders that an installer has put there, as `pip --target` does."""
    names: set[str] = set()
    for record in glob.glob("*.dist-info/RECORD", root_dir=folder):
        with contextlib.suppress(OSError), io.FileIO(folder + record) as file:  # `open` is watched.
            names.update(re.findall(r"(?m)^[^/,\n]+", os.fsdecode(file.read())))
    return names


def users_file_of(module: object) -> str:
    """Returns a module's file if it is the user's code, or else ""."""
    if not issubclass(type(module), ModuleType):
        return ""
    # Any other way to read it would make a lazy module load.
    file = object.__getattribute__(module, "__dict__").get("__file__")
    return file if isinstance(file, str) and is_users(file) else ""


def user_frames(frame: FrameType | None = None) -> Iterator[FrameType]:
    """Yields the user's frames in a stack, by default the caller's, innermost first."""
    frame = frame or sys._getframe(1)
    while frame:
        if is_users(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def source_of_frame(frame: FrameType, line: int = 0) -> Source:
    code, at = frame.f_code, line or frame.f_lineno
    free = {name: frame.f_locals[name] for name in code.co_freevars if name in frame.f_locals}
    first, text = _text_of(code)
    constants = _constants(code, frame.f_globals | free)
    return Source(code.co_name, code.co_filename, first, text, at, constants)


def source_of(function: Any) -> Source | None:
    """Returns a function's source, or None if it is not the user's."""
    function = _unwrapped(function)
    if function is None:
        return None
    code = function.__code__
    first, text = _text_of(code)
    names = _names_of(function)
    constants = _constants(code, names) | _response_schemas(text, names)
    return Source(code.co_name, code.co_filename, first, text, 0, constants)


def helpers_of(functions: Iterable[Any], nodes: Iterable[Any] = ()) -> tuple[Source, ...]:
    """Returns the sources of `functions`, and of user functions that they or `nodes` refer to."""
    own = [function for function in map(_unwrapped, nodes) if function]
    found = dict.fromkeys(function for function in map(_unwrapped, functions) if function)
    for function in [*own, *found]:
        for value in named_by(function):
            if inspect.isfunction(value) and (helper := _unwrapped(value)) and helper not in own:
                found[helper] = None
    return tuple(source for source in map(source_of, found) if source)


def named_by(function: Any) -> list[Any]:
    """Returns the global and closure values that one of the user's functions refers to."""
    function = _unwrapped(function)
    if function is None:
        return []
    names = _names_of(function)
    return [names[name] for name in _used_names(function.__code__) if name in names]


def _unwrapped(function: Any) -> FunctionType | None:
    while isinstance(function, functools.partial):
        function = function.func
    if callable(function) and not inspect.isroutine(function):
        function = getattr(function, "__wrapped__", type(function).__call__)
    function = inspect.unwrap(getattr(function, "__func__", function))
    if inspect.isfunction(function) and is_users(function.__code__.co_filename):
        return function
    return None


def _names_of(function: FunctionType) -> dict[str, Any]:
    names = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            names[name] = cell.cell_contents
        except ValueError:
            continue
    return names


def _text_of(code: CodeType) -> tuple[int, str]:
    return _read(code.co_filename, code)


# Equal code objects can come from different files, so the file is part of the key.
@functools.cache
def _read(file: str, code: CodeType) -> tuple[int, str]:
    # `inspect.getsourcelines` would first resolve the path of every imported module.
    linecache.checkcache(file)
    lines, first = linecache.getlines(file), code.co_firstlineno
    try:
        while first > 1 and not _DEFINITION.match(lines[first - 1]):
            first -= 1
        return max(first, 1), "".join(inspect.getblock(lines[max(first, 1) - 1 :]))
    except Exception:
        return code.co_firstlineno, ""


def _used_names(code: CodeType) -> list[str]:
    inner = (name for c in code.co_consts if isinstance(c, CodeType) for name in _used_names(c))
    return list(dict.fromkeys([*code.co_names, *code.co_freevars, *inner]))


def _constants(code: CodeType, names: dict[str, Any]) -> dict[str, Json]:
    constants: dict[str, Json] = {}
    for name in _used_names(code):
        value = names.get(name)
        if isinstance(value, enum.EnumMeta):
            members: dict[str, enum.Enum] = dict(value.__members__)
            constants |= {f"{name}.{key}": plain(member) for key, member in members.items()}
        elif _is_small(value) and len(to_bytes(shown := plain(value))) <= _MAX_CONSTANT_BYTES:
            constants[name] = shown
    return constants


def _response_schemas(text: str, names: dict[str, Any]) -> dict[str, Json]:
    """Returns the `response_schema` types in `text`, to check an answer before it is asked for."""
    schemas: dict[str, Json] = {}
    for name in re.findall(r"\bresponse_schema\s*=\s*(\w+)", text):
        from pydantic import TypeAdapter

        # A local's value is not known yet, and a wrong one fails at the interrupt() itself.
        with contextlib.suppress(Exception):
            value = names[name]
            schema = plain(value) if isinstance(value, dict) else TypeAdapter(value).json_schema()
            schemas[f"response_schema={name}"] = schema
    return schemas


def _is_small(value: object) -> bool:
    if isinstance(value, list | tuple | set | frozenset | dict):
        return len(value) <= 50
    return isinstance(value, str | int | float)
