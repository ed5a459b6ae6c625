"""Warns when a replay follows a tool's change to a global that is not rewound."""

from collections.abc import Collection

from graphdebug.core.checkpoints import GraphWarning
from graphdebug.core.values import Json
from graphdebug.store.model import LoadedCheckpoint


class UnrewoundGlobals:
    def __init__(self) -> None:
        self._changers: dict[str, Json] = {}
        self._warned: set[str] = set()

    def note(self, head: LoadedCheckpoint) -> None:
        self._changers |= head.values.get("unrewound", {})

    def take_warnings(self, rewound: Collection[str]) -> tuple[GraphWarning, ...]:
        """Returns a warning for each changed global that has had none yet."""
        names = sorted(self._changers.keys() - {*self._warned, *rewound})
        self._warned.update(names)
        return tuple(_warning(name, *self._changers[name]) for name in names)


def _warning(name: str, node: str, tool: str) -> GraphWarning:
    return GraphWarning(
        node,
        f"{tool} changed the global {name}, which this replay does not restore."
        f" Start a run with --rewind {name}",
    )
