"""Imports a graph's libraries ahead of its code, and knows when those imports no longer fit."""

import contextlib
import importlib
import importlib.util
import os
import struct
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

from graphdebug.core.engine_specs import ENGINE_SPECS
from graphdebug.core.protocol import Load
from graphdebug.engines.support.import_scan import files_of
from graphdebug.engines.support.sources import is_users
from graphdebug.worker.host import WorkerHost
from graphdebug.worker.loading.contexts import context_file
from graphdebug.worker.loading.import_guard import replace_input
from graphdebug.worker.loading.importing import base_of, set_up_path
from graphdebug.worker.loading.main_module import set_up_main
from graphdebug.worker.template.hazards import Hazards
from graphdebug.worker.template.leading import Import, leading_imports
from graphdebug.worker.watching import harmless
from graphdebug.worker.watching.file_states import real_stat

_NEVER = float("inf")
_GLOBALS = "graphdebug.worker.rewinding.globals"

_Binding = tuple[dict[str, object], str, object]
"""A module's members, the name of one that the program imports, and its value at that line."""


class _Stamps:
    """Each file's time, size and inode when it was read. Two buffers cost a fork few pages."""

    def __init__(self) -> None:
        self._paths, self._stamps = bytearray(), bytearray()

    def add(self, path: str) -> None:
        self._paths += os.fsencode(path) + b"\0"
        self._stamps += _stamp(os.fsencode(path))

    def are_current(self) -> bool:
        return b"".join(map(_stamp, bytes(self._paths).split(b"\0")[:-1])) == self._stamps


class Preloader:
    """Makes the program's leading imports in the template, one at a time and under watch."""

    def __init__(
        self,
        load: Load,
        host: WorkerHost,
        hazards: Hazards,
        said: list[bytes],
        refused: list[str],
        refuse: Callable[[str], NoReturn],
    ) -> None:
        """`said` collects the host's messages, and `refused` names imports that failed before.

        `refuse` is called with an import that only a worker may make, and ends the template.
        """
        self._load, self._host, self._said, self._hazards = load, host, said, hazards
        self._refused, self._refuse = refused, refuse
        self.project_files: list[str] = []
        self._stamps = _Stamps()
        self._made: list[Import] = []
        """The imports that loaded a module or printed."""
        self._printed: list[Import] = []
        """Those of `_made` that printed."""
        self._since = dict.fromkeys(sys.modules, 0)
        """For each dotted name, how many imports of `_made` it takes until it is imported."""
        self._sought: set[str] = set()
        self._base = self._find_base()
        script, location = load.launch.script, load.location
        if not (script and script.is_whole and location.file):
            set_up_path(location, self._base)
        if files := self._target_files():
            sys.argv[:] = files[-1:]
        if script and files:
            set_up_main(script, files[-1], is_in_package=self._base != Path(files[-1]).parent)
        self._known_entries = self._entries()

    def update(self) -> bool:
        """Makes the program's leading imports. Returns False if earlier ones no longer fit."""
        importlib.invalidate_caches()
        if not self._is_current():
            return False
        files = self._target_files()
        count = 0
        bound: list[_Binding] = []
        main = files[-1] if files and self._load.launch.script else ""
        said = list(self._said)
        with leading_imports(files, main) as imports:
            for each in imports:
                if each.dotted in self._refused:
                    break
                if count < len(self._made) and self._is_same(each, self._made[count]):
                    count += 1
                elif self._imports_needed_for(each) > count:
                    if count < len(self._made):
                        break
                    said += self._make(each, "__main__" if each.file == main else "", bound)
                    count = len(self._made)
                members = _members_of(each.module)
                if each.name in members:
                    bound.append((members, each.name, members[each.name]))
            if count == len(self._made):
                said += self._import_engines()
        self._said[:] = said
        self._known_entries = self._entries()
        return count == len(self._made)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        """As an import finder, notes each module that an import looks for."""
        self._sought.add(name)

    def _is_current(self) -> bool:
        """Returns False if a file or a package has changed that the imports so far depend on."""
        return (
            self._stamps.are_current()
            and self._known_entries == self._entries()
            and self._base == self._find_base()
        )

    def _imports_needed_for(self, wanted: Import) -> float:
        """Returns how many imports of `_made` it takes until `wanted` has nothing left to do."""
        if wanted.dotted in self._since:
            return self._since[wanted.dotted]
        if not wanted.arguments and wanted.name in _members_of(wanted.module):
            return self._since.get(wanted.module, _NEVER)
        return _NEVER

    def _is_same(self, one: Import, made: Import) -> bool:
        if made in self._printed:
            return one == made  # What it has printed may name its line.
        is_same_setting = one.variables == made.variables and one.follows_code == made.follows_code
        return is_same_setting and one.dotted == made.dotted

    def _import_engines(self) -> list[bytes]:
        """Imports our own modules for the loaded frameworks, and returns the host's messages."""
        said = []
        for each in _engine_imports():
            if each.module not in (*self._refused, *self._since):
                with self._watching(each):
                    said += self._messages_of(each, __name__)
                self._since = dict.fromkeys(sys.modules, len(self._made)) | self._since
        return said

    def _make(self, wanted: Import, importer: str, bound: list[_Binding]) -> list[bytes]:
        """Makes an import. Returns the messages that a worker, which repeats it, will not send."""
        variables, importer = dict(os.environ), importer or Path(wanted.file).stem
        with self._watching(wanted):
            said = self._messages_of(wanted, importer)
            again = self._messages_of(wanted, importer) if said else []
        # The program's earlier lines run later now, and must not see a difference.
        if (
            (wanted.follows_code and variables != dict(os.environ))
            or any(members.get(name) is not value for members, name, value in bound)
            or (said and self._load.launch.script)
        ):
            self._refuse(wanted.dotted)
        new = sys.modules.keys() - self._since.keys()
        if new or said or wanted.arguments:
            self._made.append(wanted)
        if said:
            self._printed.append(wanted)
        self._since = dict.fromkeys([*new, wanted.dotted], len(self._made)) | self._since
        return [each for each in said if each not in again]

    def _messages_of(self, wanted: Import, importer: str) -> list[bytes]:
        self._said.clear()
        wanted.run(importer)
        self._host.output.flush()
        return list(self._said)

    @contextlib.contextmanager
    def _watching(self, wanted: Import) -> Iterator[None]:
        """Refuses the import before it has an effect, asks or runs the user's code."""

        def refuse(*_: object, **__: object) -> NoReturn:
            self._refuse(wanted.dotted)

        def note_access(path: str, is_write: bool) -> None:
            path = os.path.abspath(path)
            if is_write:
                # `tempfile` tries its folder with a file.
                is_probe = os.path.dirname(path) == os.path.abspath(os.getenv("TMPDIR", "/tmp"))
                if not (is_probe or ".pyc" in path or harmless.covers(path)):
                    refuse()
            elif path.endswith(".pyc"):  # The loader tries that before the source.
                self._stamps.add(source := importlib.util.source_from_cache(path))
                if is_users(source):
                    refuse()
            elif not path.startswith("/proc/") and not (path.endswith(".py") and is_users(path)):
                self._stamps.add(path)
                if is_users(path):
                    self.project_files.append(path)

        effects, script = self._host.boundary.effects, self._load.launch.script
        vars(effects).update(note=refuse, on_file_access=note_access)
        if not (script and script.is_whole):
            replace_input(refuse)
        sys.meta_path.insert(0, self)
        try:
            with self._hazards.watching():
                yield
        except BaseException:
            refuse()
        sys.meta_path.remove(self)
        vars(effects).update(on_file_access=lambda *_: None)
        del vars(effects)["note"]

    def _find_base(self) -> Path | None:
        launch, location = self._load.launch, self._load.location
        if launch.is_whole_script and location.file:
            return Path(location.file).parent
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            return base_of(location, "" if launch.script else context_file(launch, location))
        return self._refuse("")

    def _target_files(self) -> list[str]:
        """Returns the files that loading the target runs: those of its packages, and its own."""
        location = self._load.location
        if not self._base:
            return list(files_of(location.module, 0, Path()))
        folders = reversed(Path(location.file).relative_to(self._base).parents[:-1])
        starts = (self._base / folder / "__init__.py" for folder in folders)
        return [*(str(each) for each in starts if each.is_file()), location.file]

    def _entries(self) -> list[str]:
        """Returns the files that an import has looked for, and the packages that are installed."""
        folders = {os.getcwd(), os.path.dirname(self._load.location.file), *sys.path}
        return sorted(
            os.path.join(folder, name)
            for folder in filter(os.path.isdir, folders)
            for name in os.listdir(folder)
            if name.partition(".")[0] in self._sought or name.endswith((".env", "-info", ".pth"))
        )


def _engine_imports() -> Iterator[Import]:
    """Yields those of our own modules that a worker will need for the loaded frameworks."""
    for spec in ENGINE_SPECS:
        if spec.runner.module in sys.modules:
            names = (f"{spec.package}.{name}" for name in ("engine", "adapter"))
            for name in (*filter(importlib.util.find_spec, names), _GLOBALS):
                yield Import(name, "", variables={}, follows_code=False, file=__file__, line=1)


def _members_of(module: str) -> dict[str, object]:
    return getattr(sys.modules.get(module), "__dict__", {})


def _stamp(path: bytes) -> bytes:
    try:
        status = real_stat(path)
    except OSError:
        return b"-"
    return struct.pack("qqQ", status.st_mtime_ns, status.st_size, status.st_ino)
