"""What an agent's tools and callbacks share, as the context that LoopEngine stores and restores."""

from typing import Any

from graphdebug.core.checkpoints import Change
from graphdebug.core.errors import UsageError
from graphdebug.core.text import brief
from graphdebug.core.values import Json
from graphdebug.engines.first_call import copy_containers, is_live
from graphdebug.engines.loops.context import Fields, SharedContext
from graphdebug.engines.support.plain import plain
from graphdebug.engines.trpc import ACTION_FLAGS
from graphdebug.engines.trpc.messages import split_input

_Groups = dict[str, dict[str, Any]]
"""Dicts by name. Each of their items is stored as a field, `name.key`."""


class SessionContext(SharedContext):
    """The session's state. During a call of the Runner, it also covers that call's live objects."""

    def __init__(self, key: str, metadata: dict[str, Any]) -> None:
        super().__init__(key, None, {})
        self._first_metadata = metadata
        self._live = {name: each for name, each in metadata.items() if is_live(each)}
        self._invocations: dict[str, Any] = {}
        self._held: _Groups = {}
        """The groups that no running agent has."""
        self.end_call({})

    @property
    def metadata(self) -> dict[str, Any]:
        return self._groups()["metadata"]

    def follow(self, invocation: Any, scope: str) -> None:
        """Tracks the objects of an agent that starts. One in another session has a `scope`."""
        self._invocations[scope] = invocation
        if not scope:
            self.value = invocation.session.state

    def end_call(self, saved: dict[str, Any]) -> None:
        """Keeps only what the session service has saved, and the user's edits."""
        for key in self._held.get("edited", ()):
            _copy_item(key, self.value, saved)
        self.value, self._invocations = saved, {}
        self._held = {"metadata": copy_containers(self._first_metadata) | self._live}

    def take_input(self, given: Json) -> None:
        self.end_call(self.value)  # The turn gets today's metadata.
        self.value.update(copy_containers(split_input(given)[1]))

    def shown(self) -> Json:
        return plain(self.value) or None

    def edit(self, change: Change) -> None:
        before = list(self.value)
        super().edit(change)
        if not isinstance(self.value, dict):
            raise UsageError(f"{self._key} can't be {brief(self.value, 60)}. Give an object")
        for key in map(str, change.path[1:2] or [*before, *self.value]):
            self._held.setdefault("edited", {})[key] = True
            for name in ("delta", "actions"):  # `ctx.state` reads these first.
                if key in self._held.get(name, ()):
                    _copy_item(key, self.value, self._held[name])

    def restore(self, stored: Fields) -> None:
        flat = SharedContext(self._key, None, None)
        flat.value = self._fields()
        flat.restore(stored)
        groups = self._groups()
        for group in groups.values():
            group.clear()
        groups["metadata"].update(self._live)
        for field, value in flat.value.items():
            name, _, key = field.partition(".")
            group = groups[name] if name in groups else self._held.setdefault(name, {})
            group[key] = value
        for scope, invocation in self._invocations.items():
            for name in ACTION_FLAGS:
                setattr(invocation.actions, name, groups[f"{scope}flags"].get(name))

    def _fields(self) -> dict[str, Any]:
        return {
            f"{name}.{key}": value
            for name, group in self._groups().items()
            for key, value in group.items()
            if not (name == "metadata" and key in self._live and value is self._live[key])
        }

    def _groups(self) -> _Groups:
        groups = {**self._held, "state": self.value}
        for scope, invocation in self._invocations.items():
            groups |= {scope + name: each for name, each in _groups_of(invocation).items()}
        return groups


def _groups_of(invocation: Any) -> _Groups:
    actions, state = invocation.actions, invocation.callback_state
    return {
        "state": invocation.session.state,
        # These two are one dict, until an event of an agent's callback parts them.
        "delta": actions.state_delta if state is None else state._delta,
        "actions": actions.state_delta,
        "metadata": invocation.agent_context.metadata,
        "flags": {name: flag for name in ACTION_FLAGS if (flag := getattr(actions, name))},
    }


def _copy_item(key: str, source: dict[str, Any], target: dict[str, Any]) -> None:
    if key in source:
        target[key] = source[key]
    else:
        target.pop(key, None)
