"""Decides which classes and modules stored data may name. A database may come from anyone."""

import collections
import dataclasses
import datetime
import decimal
import enum
import importlib
import importlib.util
import inspect
import ipaddress
import pathlib
import re
import sys
import uuid
import zoneinfo
from pathlib import Path
from types import ModuleType
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line
from graphdebug.engines.support.import_scan import deferred_imports
from graphdebug.engines.support.sources import is_users, users_file_of

_VALUES = (
    *(enum.Enum, set, frozenset, collections.deque, decimal.Decimal, uuid.UUID, pathlib.PurePath),
    *(datetime.date, datetime.time, datetime.timedelta, datetime.timezone, zoneinfo.ZoneInfo),
    *(ipaddress.IPv4Address, ipaddress.IPv6Address, ipaddress.IPv4Network, ipaddress.IPv6Network),
)
_MARKS = ("model_dump", "__fields__", "_asdict", "get_secret_value")
_IMPORTS_BY_NAME = re.compile(rb"\b(import_module|__import__)\(")


def is_data_class(kind: object) -> bool:
    """Returns True for a model, dataclass, named tuple, enum or standard value type."""
    if not isinstance(kind, type):
        return False
    if issubclass(kind, _VALUES) or dataclasses.is_dataclass(kind):
        return True
    marks = (*_MARKS, "dict") if users_file_of(sys.modules.get(kind.__module__)) else _MARKS
    return any(mark in vars(base) for base in kind.__mro__ for mark in marks)


def not_data(module: str, name: str) -> UsageError:
    return UsageError(
        f"the stored state names {one_line(f'{module}.{name}', 80)}, which is no data class of"
        " this graph's code, so graphdebug won't load it. Start a new run"
    )


def member_of(holder: object, name: str) -> Any:
    """Returns a module's or class's attribute, or None. No `__getattr__` or property runs."""
    if type(holder) is ModuleType and name in vars(holder):  # Each stored message comes here.
        return vars(holder)[name]
    is_namespace = isinstance(holder, ModuleType | type)
    return inspect.getattr_static(holder, name, None) if is_namespace else None


def module_for(module: str, name: str) -> ModuleType | None:
    """Returns the module of a stored class, or None if there is no such module.

    Importing runs code, so it raises UsageError unless the user's code can import that module
    itself, or it is a library's module that defines the class.
    """
    if module in sys.modules:
        return sys.modules[module]
    file = _file_of(module)
    if file is None:
        return None
    if module.endswith(".__main__") or not _may_import(file, name):
        raise not_data(module, name)
    try:
        return importlib.import_module(module)
    except ImportError:
        return None


def _may_import(file: Path, name: str) -> bool:
    if is_users(str(file)):
        loaded = set(filter(None, map(users_file_of, list(sys.modules.values()))))
        deferred = deferred_imports(loaded)
        if str(file) in deferred:
            return True
        # Code that imports by a computed name may import any of the project's modules.
        if not any(_IMPORTS_BY_NAME.search(_read(Path(each))) for each in loaded | deferred):
            return False
    word = re.escape(re.split(r"[.\[]", name)[0])
    made = r"(?:namedtuple|NamedTuple|Enum|create_model|make_dataclass)\("
    pattern = rf"(?m)^\s*(?:class {word}\b|{word} = [\w.]*{made})"
    return bool(re.search(pattern.encode(errors="replace"), _read(file)))


def _file_of(module: str) -> Path | None:
    """Returns a module's source file. Neither it nor its packages are imported."""
    top, *parts = module.split(".")
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return None
    if spec is None or not all(part.replace("-", "_").isidentifier() for part in parts):
        return None
    if not parts:
        return Path(spec.origin) if spec.origin else None
    paths = [Path(folder, *parts) for folder in spec.submodule_search_locations or ()]
    files = (file for path in paths for file in (path / "__init__.py", path.with_suffix(".py")))
    return next(filter(Path.is_file, files), None)


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""
