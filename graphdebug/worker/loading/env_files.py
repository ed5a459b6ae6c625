"""Watches the env files that a program loads, and names the `.env` that a failure lacked."""

import functools
import glob
import os
import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import PLACEHOLDER_ENDING, PLACEHOLDER_URL
from graphdebug.core.protocol import Load
from graphdebug.core.secrets import names_credential
from graphdebug.core.text import listing, short_listing
from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.sources import is_users
from graphdebug.worker.loading.main_block import CannotTell, run_dotenv_calls

_ABOUT_A_KEY = re.compile(r"auth|api.?key|credential|\b401\b", re.IGNORECASE)
_MAX_NAMED = 3


class EnvFiles:
    def __init__(
        self, load: Load, notify: Callable[[str], None], on_read: Callable[[str, str], None]
    ) -> None:
        """Starts watching. `on_read` gets each variable of a file that the program itself reads."""
        self._load, self._notify, self._on_read = load, notify, on_read
        self._read: list[str] = []
        self._missed: dict[str, bool] = {}
        """The nearby variables that were sought with no default, and whether by the user's code."""
        when_imported("dotenv.main", self._watch_dotenv)
        if load.nearby_variables:
            self._watch_look_ups()
        if load.location.manifest:
            self._announce(list(filter(os.path.isfile, load.location.env_files)))

    def load_as_main_would(self, module: ModuleType) -> None:
        """Loads the env files of a module's `__main__` block, which importing it does not run."""
        location, earlier = self._load.location, len(self._read)
        try:
            if not location.manifest:
                run_dotenv_calls(module)
        except CannotTell as place:
            folders = (os.curdir, location.root, os.path.dirname(location.file))
            has_files = any(glob.glob("*.env*", root_dir=f, include_hidden=True) for f in folders)
            if has_files and not location.env_files:
                raise UsageError(
                    f"{place} loads an env file that is known only once the script runs."
                    " Name it with --env-file, or give --main"
                ) from None
        self._announce(self._read[earlier:])

    def add_advice(self, message: str) -> str:
        """Adds the way out, if a failure may be for want of a variable that the `.env` has."""
        names = [name for name in self._load.nearby_variables if self._is_wanted(name, message)]
        if not names or "StubbedFailure" in message:
            return message
        file = self._load.nearby_env
        return (
            f"{message.rstrip('.')}. {file} has {short_listing(names, _MAX_NAMED)}, and is not"
            f' loaded. Give --env-file {file}, or env_file="{file}" in a test'
        )

    def _is_wanted(self, name: str, message: str) -> bool:
        if name == "PYTHONPATH":  # Only Python's start reads it.
            return "does not have" in message or "ModuleNotFoundError" in message
        if name in os.environ:
            return False
        # pydantic-settings names the field, which is in lower case.
        flags = re.IGNORECASE if "validation error" in message else re.NOFLAG
        if re.search(rf"\b{re.escape(name)}\b", message, flags) or self._missed.get(name):
            return True
        # A library looks for many variables that it can do without.
        is_key = name in self._missed and names_credential(name)
        return is_key and bool(_ABOUT_A_KEY.search(message))

    def _announce(self, files: list[str]) -> None:
        if files:
            self._notify(f"using the variables in {listing(map(os.path.relpath, files))}")

    def _watch_look_ups(self) -> None:
        get, nearby = os.environ.get, set(self._load.nearby_variables)

        def get_watched(key: str, default: Any = None) -> Any:
            if key in nearby and default in (None, "") and key not in os.environ:
                caller = sys._getframe(2 if sys._getframe(1).f_globals is vars(os) else 1)
                self._missed[key] = self._missed.get(key) or is_users(caller.f_code.co_filename)
            return get(key, default)

        vars(os.environ)["get"] = get_watched

    def _watch_dotenv(self, module: ModuleType) -> None:
        read = module.DotEnv.dict

        @functools.wraps(read)
        def read_watched(env_file: Any) -> Any:
            values = read(env_file)
            if values and env_file.dotenv_path:
                self._read.append(env_file.dotenv_path)
            for name, value in values.items():
                now = os.environ.get(name, "")
                if value and (now == PLACEHOLDER_URL or now.endswith(PLACEHOLDER_ENDING)):
                    os.environ[name] = value  # A placeholder is only for what is missing.
                elif name not in os.environ:
                    self._on_read(name, value or "")
            return values

        module.DotEnv.dict = read_watched
        if self._load.location.is_notebook:
            # In a kernel it starts from the working folder, as a cell is in no file.
            vars(module)["find_dotenv"] = functools.partial(module.find_dotenv, usecwd=True)
