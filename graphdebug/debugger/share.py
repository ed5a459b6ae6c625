"""Writes one run as a database of its own, without credentials or this machine's paths."""

import dataclasses
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.references import map_text, referenced_names
from graphdebug.core.values import Json
from graphdebug.debugger.remote.credentials import Credentials
from graphdebug.debugger.remote.masking import convert
from graphdebug.debugger.targets.environment import environment_of
from graphdebug.debugger.targets.providers import provider_variables
from graphdebug.debugger.targets.targets import path_from, project_root
from graphdebug.store.store import Store


@dataclass(frozen=True, slots=True)
class Shared:
    """What a shared file holds."""

    run: int
    target: str
    folder: str
    """Where the run starts, from the root of a checkout."""
    branches: int
    checkpoints: int
    calls: dict[str, int]
    """The number of recordings of each kind."""
    credentials: list[str]
    """The names that stand in it for credentials."""
    has_changed_values: bool
    """True if a path was taken out of a state that a replay starts from."""


async def share(store: Store, number: int, file: Path) -> Shared:
    if os.path.lexists(file):
        raise UsageError(f"{file} exists. Delete it, or name another file with --output")
    stored = await store.run(number)
    launch = stored.launch
    try:
        environment = environment_of(launch)
    except UsageError:  # The run's code is gone.
        environment = dict(os.environ)
    # A credential that became known after it was stored is not masked yet.
    credentials = Credentials(launch, store.vault.read(number, launch.session))
    credentials.set_environment(environment)
    launch = credentials.mask_launch(launch)
    root, folder, target = _place_of(launch)
    paths = _Paths(launch, root)
    names: set[str] = set()

    def clean(value: Json) -> Json:
        value = paths.remove(credentials.mask_stored(value))
        names.update(referenced_names(value))
        return value

    async with await store.copy_in_memory(number) as copy:
        history = copy.history(number)
        branches = [each.ref.branch for each in stored.branches]
        snapshots = [(await history.load(branch)).values["snapshot"] for branch in branches]
        calls = [call for branch in branches for call in await history.calls(branch)]
        await copy.rewrite(number, clean)
        launch = dataclasses.replace(
            convert(launch, clean),
            target=target,
            python="",
            seal="",
            shared_folder=folder,
            shared_variables=tuple(provider_variables(environment, calls)),
            secret_names=tuple(sorted({*launch.secret_names, *credentials.kept})),
        )
        await copy.remember_launch(number, launch)
        checkpoints, kinds = await history.sizes()
        await copy.write_to(file)
    has_changed = paths.remove(snapshots) != snapshots
    return Shared(
        number, target, folder, len(branches), checkpoints, kinds, sorted(names), has_changed
    )


def _place_of(launch: Launch) -> tuple[Path, str, str]:
    """Returns the checkout's root, the run's folder from there, and its target from that."""
    folder = Path(launch.folder)
    path, colon, name = launch.target.partition(":")
    file = path_from(folder, path)
    root = project_root(folder)
    if not file.is_relative_to(root):
        folder = root = project_root(file if file.is_dir() else file.parent)
    is_path = path.startswith(("/", "~", "."))
    target = os.path.relpath(file, folder) + colon + name if is_path else launch.target
    return root, os.path.relpath(folder, root), target


class _Paths:
    """Replaces the folders of the project, of Python and of the user, wherever text names them."""

    def __init__(self, launch: Launch, root: Path) -> None:
        places = {
            Path.home(): "~",
            Path(__file__).parents[2]: "<graphdebug>",
            Path(sys.base_prefix): "<python>",
            Path(sys.prefix): "<python>",
            Path(launch.python or sys.executable).parents[1]: "<python>",
            Path(launch.folder): "<folder>",
            root: ".",
        }
        if Path(launch.folder).is_relative_to(root):
            places[Path(launch.folder)] = "."
            places[root] = os.path.relpath(root, launch.folder)
        # The system's own folders say nothing of this machine, and a prompt may well name one.
        self._names = {
            str(each): name
            for place, name in places.items()
            for each in (place, place.resolve())
            if str(each) not in ("/", "/usr", "/usr/local")
        }
        longest_first = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![\w.-])(?:{longest_first})(?![\w-]|\.\w)")

    def remove(self, value: Json) -> Json:
        return map_text(value, lambda text, _: self._in_text(text) if "/" in text else text)

    def _in_text(self, text: str) -> str:
        return self._pattern.sub(lambda match: self._names[match[0]], text)
