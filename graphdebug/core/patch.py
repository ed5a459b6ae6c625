"""The difference between two JSON values, so that a step sends and stores only that."""

from itertools import compress, count
from operator import is_not
from typing import TypeAlias, TypedDict, final

from graphdebug.core.values import Json, same


@final
class SetValue(TypedDict):
    path: list[Json]
    value: Json


@final
class RemoveKey(TypedDict):
    path: list[Json]


@final
class ReplaceItems(TypedDict):
    """Replaces a list's items from `start` to its end. Text as `items` is added to a text."""

    path: list[Json]
    start: int
    items: list[Json] | str


class GrowingText(str):
    """A text that only gets longer, so that a patch needs only its new end."""


Patch: TypeAlias = list[SetValue | RemoveKey | ReplaceItems]


_MANY = 4
"""With this many operations on most of a list's end, that end is replaced as a whole."""


def diff(old: Json, new: Json) -> Patch:
    patch: Patch = []
    _diff(old, new, [], patch)
    return patch


def diff_members(old: dict[str, Json], new: dict[str, Json]) -> Patch:
    """As `diff`, but ignores the outermost keys' order, so the patch fits a dict with more keys."""
    return diff(old, {key: new[key] for key in (*old, *new) if key in new})


def _diff(old: Json, new: Json, path: list[Json], patch: Patch) -> None:
    kind = type(new)
    if kind is GrowingText and isinstance(old, str) and new.startswith(old):
        if added := new[len(old) :]:
            patch.append({"path": path, "start": len(old), "items": added})
    elif kind is not type(old):
        patch.append({"path": path, "value": new})
    elif kind is dict:
        _diff_dicts(old, new, path, patch)
    elif kind is list:
        _diff_lists(old, new, path, patch)
    elif old != new or (kind is float and repr(old) != repr(new)):
        patch.append({"path": path, "value": new})


def _diff_dicts(old: Json, new: Json, path: list[Json], patch: Patch) -> None:
    kept, keys = list(old), list(new)
    if kept != keys:
        kept = [key for key in kept if key in new]
        # A graph can see the order of keys, and setting keys one by one would lose it.
        if not kept or kept != keys[: len(kept)]:
            patch.append({"path": path, "value": new})
            return
        patch.extend(RemoveKey(path=[*path, key]) for key in old if key not in new)
        patch.extend(SetValue(path=[*path, key], value=new[key]) for key in keys[len(kept) :])
    for key in kept:
        if old[key] is not new[key]:
            _diff(old[key], new[key], [*path, key], patch)


def _diff_lists(old: Json, new: Json, path: list[Json], patch: Patch) -> None:
    shared = min(len(old), len(new))
    inner: Patch = []
    changed = []
    for index in compress(count(), map(is_not, old, new)):
        before = len(inner)
        _diff(old[index], new[index], [*path, index], inner)
        if len(inner) > before:
            changed.append(index)
    if changed and len(changed) * 2 > shared - changed[0] and len(inner) >= _MANY:
        patch.append({"path": path, "start": changed[0], "items": new[changed[0] :]})
        return
    patch.extend(inner)
    if len(old) != len(new):
        patch.append({"path": path, "start": shared, "items": new[shared:]})


def apply(document: Json, patch: Patch) -> Json:
    """Returns a patched copy that shares its unchanged parts. Neither argument is altered."""
    holder = [document]
    copied = {id(holder): holder}
    for operation in patch:
        parent: Json = holder
        steps = [0, *operation["path"]]
        items: Json = operation.get("items")
        last = None if isinstance(items, list) else steps.pop()
        for key in steps:
            child = parent[key]
            if id(child) not in copied:
                child = parent[key] = child.copy()
                copied[id(child)] = child
            parent = child
        if isinstance(items, str):
            parent[last] += items
        elif "items" in operation:
            parent[operation["start"] :] = items
        elif "value" in operation:
            parent[last] = operation["value"]
        else:
            del parent[last]
    return holder[0]


def changed_keys(old: Json, new: Json) -> tuple[str, ...]:
    """Returns the top-level keys that were added, changed or removed."""
    changed = [key for key in new if key not in old or not same(old[key], new[key])]
    return (*changed, *(key for key in old if key not in new))
