"""Gives the project's `.env` only to a program that loads no env file of its own."""

import ast
import functools
import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from graphdebug.core.launch import GraphLocation
from graphdebug.core.text import listing
from graphdebug.engines.support.import_scan import files_behind, parse_file
from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.sources import is_users

_LOADERS = ("load_dotenv", "dotenv_values")
_LOADER_PACKAGES = ("dotenv", "pydantic_settings", "graphdebug")


class DefaultEnvironment:
    """The worker starts with the variables of `.env` set, and takes them back where it must."""

    def __init__(
        self,
        location: GraphLocation,
        names: tuple[str, ...],
        notify: Callable[[str], None],
        on_read: Callable[[str, str], None],
    ) -> None:
        """`names` are the variables that came from the env files, and not from the shell.

        `on_read` gets each variable of an env file that the program itself reads.
        """
        self._location, self._notify, self._on_read = location, notify, on_read
        self._defaults = {name: os.environ[name] for name in names if name in os.environ}
        self._has_loaded_own = self._is_withdrawn = False
        self._named_files: list[str] = []

    def before_import(self) -> None:
        when_imported("dotenv.main", self._watch_dotenv)
        when_imported("pydantic_settings.main", self._watch_settings)
        if self._defaults and not self._location.manifest:
            trees = filter(None, map(parse_file, map(Path, files_behind(self._location))))
            loads = [node for tree in trees for node in ast.walk(tree) if _loads_env_file(node)]
            self._named_files = [name for name in map(_file_named_by, loads) if name]
            if loads:
                self._withdraw()

    def after_import(self) -> None:
        """The program's own loading may be in a part that did not run, such as its `main()`."""
        if self._has_loaded_own or not self._defaults:
            return
        files = [file for file in self._location.env_files if os.path.isfile(file)]
        if named := [file for file in self._named_files if os.path.isfile(file)]:
            # The program calls it, so its environment has it.
            dotenv = importlib.import_module("dotenv.main")
            files = named[:1]
            self._defaults = {
                name: value
                for name, value in dotenv.DotEnv(files[0], override=False).dict().items()
                if value is not None and name not in os.environ
            }
        if self._is_withdrawn:
            os.environ.update(self._defaults)
            self._is_withdrawn = False
        self._notify(f"using the variables in {listing(map(os.path.relpath, files))}")

    def _withdraw(self) -> None:
        if not (self._is_withdrawn or self._location.manifest):
            self._is_withdrawn = True
            for name, value in self._defaults.items():
                if os.environ.get(name) == value:
                    del os.environ[name]

    def _note_own_loading(self) -> None:
        # A server sets a manifest's variables before the program loads any of its own.
        if not self._location.manifest:
            self._has_loaded_own = True
            self._withdraw()

    def _watch_dotenv(self, module: ModuleType) -> None:
        read = module.DotEnv.dict

        @functools.wraps(read)
        def read_watched(env_file: Any) -> Any:
            if _is_called_by_user(sys._getframe(1)):
                self._note_own_loading()
            values = read(env_file)
            for name, value in values.items():
                if name not in os.environ:
                    self._on_read(name, value or "")
            return values

        module.DotEnv.dict = read_watched

    def _watch_settings(self, module: ModuleType) -> None:
        initialise = module.BaseSettings.__init__

        # It reads the environment before its file, so the hook on dotenv would come too late.
        @functools.wraps(initialise)
        def initialise_watched(settings: Any, /, *arguments: Any, **options: Any) -> None:
            has_file = options.get("_env_file") or settings.model_config.get("env_file")
            if has_file and _is_called_by_user(sys._getframe(1)):
                self._note_own_loading()
            initialise(settings, *arguments, **options)

        module.BaseSettings.__init__ = initialise_watched


def _loads_env_file(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name in _LOADERS
        case ast.keyword(arg=name) | ast.Name(name, ast.Store()) | ast.Constant(name):
            return name in ("env_file", "_env_file")
    return False


def _file_named_by(node: ast.AST) -> str:
    match node:
        case ast.Call(ast.Name("load_dotenv") | ast.Attribute(attr="load_dotenv")):
            given = [*node.args, *(k.value for k in node.keywords if k.arg == "dotenv_path")]
            return str(given[0].value) if given and isinstance(given[0], ast.Constant) else ""
    return ""


def _is_called_by_user(frame: FrameType | None) -> bool:
    """Returns False where a library loads a file for its own use."""
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _LOADER_PACKAGES:
        frame = frame.f_back
    return frame is not None and is_users(frame.f_code.co_filename)
