"""Sets one value inside a state's real Python values, and checks it against their types."""

import copy
import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from graphdebug.core.checkpoints import Change
from graphdebug.core.errors import UsageError
from graphdebug.core.paths import format_path
from graphdebug.core.text import brief, listing
from graphdebug.engines.support.plain import plain


def unknown_key(change: Change, keys: Iterable[str]) -> UsageError:
    return UsageError(f"the state has no key {change.path[0]!r}. Its keys are {listing(keys)}")


def edited(current: Any, change: Change, annotation: Any) -> Any:
    """Returns the edited value of the key `change.path[0]`, validated against `annotation`."""
    value = _with_value(current, change.path[1:], copy.deepcopy(change.value), change)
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
        return value
    part, rest = path[0], path[1:]
    if isinstance(holder, dict):
        key = next((key for key in holder if str(plain(key)) == str(part)), part)
        if key in holder or not rest:
            return {**holder, key: _with_value(holder.get(key), rest, value, change)}
    elif isinstance(holder, list | tuple):
        index = int(part) if str(part).removeprefix("-").isdecimal() else len(holder)
        if -len(holder) <= index < len(holder):
            items = list(holder)
            items[index] = _with_value(items[index], rest, value, change)
            return items if isinstance(holder, list) else tuple(items)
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
