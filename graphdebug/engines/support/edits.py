"""Sets one value inside a state's real Python values, and checks it against their types."""

import copy
import dataclasses
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from graphdebug.core.chat import message_type
from graphdebug.core.checkpoints import Change
from graphdebug.core.errors import UsageError
from graphdebug.core.paths import format_path
from graphdebug.core.text import brief, listing
from graphdebug.core.values import same, to_bytes
from graphdebug.engines.support.plain import is_message, plain


def unknown_key(change: Change, keys: Iterable[str]) -> UsageError:
    return UsageError(f"the state has no key {change.path[0]!r}. Its keys are {listing(keys)}")


def edited(
    current: Any, change: Change, annotation: Any, convert: Callable[[Any], Any] | None = None
) -> Any:
    """Returns the edited value of the key `change.path[0]`, validated against `annotation`.

    `convert` gets the value before it is validated.
    """
    if change.removes and not change.path[1:]:
        raise UsageError(f"{change.path[0]} is a key of the state. Set it, or remove a part of it")
    value = _with_value(current, change.path[1:], copy.deepcopy(change.value), change)
    value = convert(value) if convert else value
    try:
        return _adapter_for(annotation).validate_python(value)
    except ValidationError as error:
        raise _type_error(change, error) from None
    except PydanticUserError:
        return value


def describe_errors(error: ValidationError) -> str:
    """Returns pydantic's first three errors on one line."""
    return "; ".join(
        f"{format_path(item['loc'])}: {item['msg']}" if item["loc"] else item["msg"]
        for item in error.errors()[:3]
    )


def _type_error(change: Change, error: ValidationError) -> UsageError:
    return UsageError(
        f"{format_path(change.path)} can't be {brief(change.value, 60)}"
        f" ({describe_errors(error)}). Give a value of its type"
    )


def _adapter_for(annotation: Any) -> TypeAdapter[Any]:
    try:
        return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))
    except PydanticUserError:
        # A model or a dataclass brings a config of its own.
        return TypeAdapter(annotation)


def _with_value(holder: Any, path: Sequence[str | int], value: Any, change: Change) -> Any:
    if not path:
        return _with_hidden_fields(holder, value, change)
    part, rest = path[0], path[1:]
    removes = change.removes and not rest
    if isinstance(holder, dict):
        key = next((key for key in holder if str(plain(key)) == str(part)), part)
        if removes and key in holder:
            return {other: item for other, item in holder.items() if other != key}
        if key in holder or not (rest or removes):
            return {**holder, key: _with_value(holder.get(key), rest, value, change)}
    elif isinstance(holder, list | tuple):
        index = int(part) if str(part).removeprefix("-").isdecimal() else None
        items = [*holder, None] if index == len(holder) and not (rest or removes) else list(holder)
        if index is not None and -len(items) <= index < len(items):
            if removes:
                del items[index]
            else:
                items[index] = _with_value(items[index], rest, value, change)
            return items if isinstance(holder, list) else tuple(items)
    elif removes and (isinstance(holder, BaseModel) or dataclasses.is_dataclass(holder)):
        raise UsageError(f"{format_path(change.path)} is a field of a class. Set it instead")
    elif isinstance(holder, BaseModel) and part in type(holder).model_fields:
        inner = _with_value(getattr(holder, str(part)), rest, value, change)
        try:
            return holder.__pydantic_validator__.validate_assignment(
                holder.model_copy(), str(part), inner
            )
        except ValidationError as error:
            raise _type_error(change, error) from None
    elif field := getattr(holder, "__dataclass_fields__", {}).get(part):
        inner = _with_value(getattr(holder, field.name), rest, value, change)
        declared = Any if isinstance(field.type, str) else field.type
        checked = edited(None, Change((field.name,), inner), declared)
        return dataclasses.replace(holder, **{field.name: checked})
    reached = format_path(change.path[: len(change.path) - len(path)])
    raise UsageError(f"{reached} has no {part!r}: it is {brief(plain(holder), 80)}. Check the path")


def _with_hidden_fields(old: Any, new: Any, change: Change) -> Any:
    """Returns `new`, with the real message for each one that was given as it is shown.

    What is shown is not all that a message holds: it has an id, and the provider's own fields.
    """
    if is_message(old) and message_type(new) == (shown := plain(old))["type"]:
        for key, value in new.items():
            if key not in ("type", "role") and not same(shown.get(key), value):
                old = _with_value(old, [key], value, Change((*change.path, key), value))
        return old
    if not (isinstance(old, list) and isinstance(new, list) and any(map(is_message, old))):
        return new
    places: dict[bytes, deque[int]] = defaultdict(deque)
    for index, message in enumerate(old):
        places[to_bytes(plain(message))].append(index)
    matches = [found.popleft() if (found := places[to_bytes(plain(x))]) else None for x in new]
    kept, items, index = set(matches), [], -1
    for item, match in zip(new, matches, strict=True):
        # One that matches none is an edit of the message that stood there, unless that was kept.
        if match is not None:
            index, item = match, old[match]
        elif index + 1 < len(old) and index + 1 not in kept:
            index += 1
            item = _with_hidden_fields(old[index], item, Change((*change.path, index)))
        items.append(item)
    return items
