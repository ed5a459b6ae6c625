"""Turns what a user typed or edited into the changes of an edit."""

from graphdebug.core.checkpoints import Change
from graphdebug.core.errors import UsageError
from graphdebug.core.paths import GLOBALS, MISSING, STORE, Path, parse_path, value_at
from graphdebug.core.text import one_line
from graphdebug.core.values import Json, same
from graphdebug.debugger.parsing.user_input import UserInput, read_user_input
from graphdebug.store.model import LoadedCheckpoint

_NAME_IT_FIRST = "to edit a global, start a run with --rewind MODULE.NAME, and set it there"


def parse_assignment(text: str, loaded: LoadedCheckpoint) -> Change:
    """Parses `PATH=V` into a change."""
    quoted_end = text.find('"]') if '["' in text.partition("=")[0] else 0
    split = text.find("=", max(quoted_end, 0))
    if split < 0:
        raise UsageError(f"{one_line(text, 60)!r} sets nothing. Write it as in --set balance=100")
    scope, path = parse_path(text[:split].strip())
    return change_for(loaded, path, read_user_input(text[split + 1 :]), scope)


def change_for(
    loaded: LoadedCheckpoint, path: Path, user_input: UserInput, scope: str | None = None
) -> Change:
    """Returns the change that sets `path`. A number typed in place of text stays text."""
    if path[0] == "globals" and "globals" not in loaded.state and loaded.globals:
        raise UsageError(_NAME_IT_FIRST)
    scope = _scope_named(loaded, scope)
    current = _values_at(loaded, scope, path)
    is_number = type(user_input.value) in (int, float)
    replaces_text = any(isinstance(value, str) for value in current)
    if is_number and replaces_text and user_input.text is not None:
        return Change(path, user_input.text, scope)
    return Change(path, user_input.value, scope)


def value_to_edit(loaded: LoadedCheckpoint, scope: str | None, path: Path) -> Json:
    """Returns the value at `path`. With no scope, it is the root's, or else a subgraph's."""
    values = _values_at(loaded, _scope_named(loaded, scope), path)
    return next((value for value in values if value is not MISSING), MISSING)


def changes_for(
    loaded: LoadedCheckpoint, scope: str | None, path: Path, user_input: UserInput
) -> list[Change]:
    """Returns the changes that turn the value at `path` into `user_input`."""
    scope = _scope_named(loaded, scope)
    new = change_for(loaded, path, user_input, scope).value
    if changes := _changes_between(value_to_edit(loaded, scope, path), new, path, scope):
        return changes
    raise UsageError("that is the value it has. Change it first")


def _scope_named(loaded: LoadedCheckpoint, text: str | None) -> str | None:
    """Returns the running subgraph that `work#1` or `work#Pricing` stands for, or else `text`."""
    if text == STORE:
        raise UsageError("the long-term store can't be edited. Set a value in the state instead")
    if text == GLOBALS:
        raise UsageError(_NAME_IT_FIRST)
    if not text or text in loaded.scopes:
        return text
    for scope in loaded.scopes:
        node, task = scope.partition("#")[0], loaded.task_of(scope)
        if task and text in (task.path, f"{node}#{task.number}", f"{node}#{task.label}"):
            return scope
    return text


def _values_at(loaded: LoadedCheckpoint, scope: str | None, path: Path) -> list[Json]:
    states = {"": loaded.state, **loaded.scopes}
    return [value_at(state, path) for name, state in states.items() if scope in (None, name)]


def _changes_between(old: Json, new: Json, path: Path, scope: str | None) -> list[Change]:
    """Returns the smallest changes that turn the value at `path` from `old` into `new`.

    The state is only a JSON view of the real objects, so untouched parts must not be set from it.
    """
    if same(old, new):
        return []
    keys: list[Json]
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() <= new.keys():
        keys = list(new)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        keys = list(range(len(new)))
    else:
        return [Change(path, new, scope)]
    pairs = ((key, value_at(old, [key]), new[key]) for key in keys)
    return [c for key, was, now in pairs for c in _changes_between(was, now, (*path, key), scope)]
