"""The object that an agent's tools share. It is stored field by field, and restored in place."""

import contextlib
import copy
import dataclasses
import inspect
from types import UnionType
from typing import Any, Union, get_args, get_origin

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError

from graphdebug.core.checkpoints import Change
from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.loops.steps import codec
from graphdebug.engines.support.contents import set_items
from graphdebug.engines.support.edits import describe_errors, edited
from graphdebug.engines.support.failures import message_of
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.sharing import links_in, relink
from graphdebug.engines.support.sources import users_file_of

Fields = dict[str, Json]

_WHOLE = ""
"""The one field of a context that has none of its own, such as a list or a string."""
_LINKS = "$shared"
"""The stored field that says which parts of the others are one object."""


class SharedContext:
    def __init__(self, key: str, kind: Any, given: Json) -> None:
        """Makes a `kind` from `--context`. Raises UsageError if that is missing or does not fit."""
        self._key, self._kind = key, kind
        self.value = given = copy.deepcopy(given)
        if kind is None:
            return
        try:
            self.value = _made(kind, {} if given is None else given)
        except Exception as error:
            if given is None and _allows_none(kind):
                return
            cause = message_of(error)
            if isinstance(error, ValidationError):
                cause = describe_errors(error)
            problem = "none was given" if given is None else "--context does not fit it"
            raise UsageError(
                f"the agent takes its {key} as {type_name(kind)}, and {problem} ({cause})."
                " Give it as JSON with --context, or name an object with --context-from"
            ) from None

    def take_input(self, given: Json) -> None:
        """Sets what a turn's input has for the context. In most frameworks that is nothing."""

    def shown(self) -> Json:
        fields = self._fields()
        return plain(fields.get(_WHOLE, fields))

    def encode(self) -> Fields:
        """Raises Unstorable, naming the field, if a value can't be stored."""
        stored = {}
        for name, value in self._fields().items():
            try:
                stored[name] = codec.encode(value)
            except Unstorable as error:
                raise Unstorable(
                    f"{self._key}{name and '.'}{name} holds a {error}, which can't be stored."
                    " Keep plain data there, or give a live object with --context-from"
                ) from None
        return self._with_links(stored)

    def _with_links(self, stored: Fields) -> Fields:
        links = links_in({name: each for name, each in self._fields().items() if name in stored})
        return stored | {_LINKS: links} if links else stored

    def restore(self, stored: Fields) -> None:
        """Sets the fields that differ. A field that only the code's class has keeps its value."""
        self._set(stored, self.encode())

    def _set(self, stored: Fields, now: Fields) -> None:
        links, old_links = stored.get(_LINKS, []), now.get(_LINKS, [])
        stored = {key: new for key, new in stored.items() if key != _LINKS}
        # Fields with equal content may still differ in what they share.
        parted = {path[0] for path, source in old_links if [path, source] not in links}
        changed = {
            key: codec.decode(new)
            for key, new in stored.items()
            if now.get(key, ()) != new or key in parted
        }
        fields = self._fields()
        linked = {**fields, **changed}
        relink(linked, links)
        changed = {k: new for k, new in linked.items() if k in changed or new is not fields[k]}
        if _WHOLE in changed:
            whole = changed[_WHOLE]
            if type(whole) in (list, set) and type(whole) is type(self.value):
                set_items(self.value, list(whole))
            else:
                self.value = whole
        elif isinstance(self.value, dict):
            whole = {key: changed.get(key, self.value.get(key)) for key in stored}
            self.value.clear()
            self.value.update(whole)
        elif _WHOLE in now:
            if _WHOLE not in stored:
                self.value = changed
        else:
            private = getattr(self.value, "__pydantic_private__", None) or {}
            for name, value in changed.items():
                if name in private:
                    private[name] = value
                else:
                    object.__setattr__(self.value, name, value)

    @property
    def is_immutable(self) -> bool:
        return _WHOLE in self._fields() and not isinstance(self.value, list | set)

    def edit(self, change: Change) -> None:
        """Raises UsageError if the path or the value does not fit."""
        if _is_plain_object(self.value):
            vars(self.value).update(edited(self._fields(), change, dict[str, Any]))
        else:
            self.value = edited(self.value, change, self._kind or Any)

    def _fields(self) -> dict[str, Any]:
        value = self.value
        if isinstance(value, dict) and all(type(key) is str and key for key in value):
            return value
        if isinstance(value, BaseModel):
            return {**vars(value), **(value.__pydantic_private__ or {})}
        if dataclasses.is_dataclass(value):
            declared = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
            return declared | getattr(value, "__dict__", {})
        return vars(value) if _is_plain_object(value) else {_WHOLE: value}


class LiveContext(SharedContext):
    """The program's own object. Only fields of plain data are stored, once they have changed."""

    def __init__(self, key: str, value: Any) -> None:
        self._key, self._kind, self.value = key, None, value
        self._first = self._storable()

    def shown(self) -> Json:
        storable = self._storable()
        fields = {
            name: plain(value) if name in storable else f"<{type(value).__name__}>"
            for name, value in self._fields().items()
        }
        return fields.get(_WHOLE, fields)

    def encode(self) -> Fields:
        now = self._storable()
        return {key: new for key, new in now.items() if self._first.get(key, ()) != new}

    def restore(self, stored: Fields) -> None:
        now = self._storable()
        live = {name: () for name in self._fields() if name not in now}
        self._set(live | self._first | stored, now | live)

    def edit(self, change: Change) -> None:
        own = self.value
        self.value = copy.copy(own)
        try:
            super().edit(change)
            stored = self.encode()
        finally:
            self.value = own
        self.restore(stored)

    def _storable(self) -> Fields:
        stored = {}
        for name, value in self._fields().items():
            with contextlib.suppress(Unstorable):
                stored[name] = codec.encode(value)
        return stored


def type_name(kind: Any) -> str:
    return kind.__name__ if isinstance(kind, type) else str(kind)


def _made(kind: Any, given: Json) -> Any:
    try:
        adapter = TypeAdapter(kind)
    except PydanticUserError:
        return kind(**given) if isinstance(given, dict) else kind(given)
    return adapter.validate_python(given)


def _allows_none(kind: Any) -> bool:
    return get_origin(kind) in (Union, UnionType) and type(None) in get_args(kind)


def _is_plain_object(value: Any) -> bool:
    """Returns True for an instance of an ordinary class of the user's."""
    file = users_file_of(inspect.getmodule(type(value)))
    is_record = isinstance(value, BaseModel) or dataclasses.is_dataclass(value)
    return bool(file) and type(value).__bases__ == (object,) and not is_record
