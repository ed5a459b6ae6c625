"""A graph's state model: its keys, their reducers, and how an update is checked and applied."""

import copy
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Generic, TypeVar, get_origin

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from graphdebug.core.text import listing
from graphdebug.runtime.copies import detached
from graphdebug.runtime.errors import GraphError, complaints

State = TypeVar("State", bound=BaseModel)
Values = dict[str, Any]
"""A state's keys and values. Each change makes a new dict, so a failed step leaves no trace."""


class Key:
    def __init__(self, name: str, field: FieldInfo, model: type[BaseModel]) -> None:
        self.name = name
        self.field = field
        reducers = [item for item in field.metadata if _is_reducer(item)]
        constraints = [item for item in field.metadata if not _is_reducer(item)]
        self.reducer: Callable[[Any, Any], Any] | None = reducers[-1] if reducers else None
        self.type: Any = field.annotation
        # Only the new items of such a list need checking, however long it has grown.
        self.appends = (
            self.reducer is operator.add
            and (get_origin(self.type) or self.type) is list
            and not constraints
        )
        if constraints:
            self.type = Annotated[self.type, *constraints]
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(self.type, config=model.model_config)
        except PydanticUserError:
            # A model or a dataclass brings a config of its own.
            adapter = TypeAdapter(self.type)
        self.validate: Callable[[Any], Any] = adapter.validator.validate_python

    def combine(self, current: Any, given: Any) -> Any:
        """Returns the value that results when `given` is written over `current`."""
        if self.reducer is None:
            return given
        if self.appends:
            return current + self.validate(given)
        try:
            return self.reducer(copy.copy(current), given)
        except TypeError as error:
            raise GraphError(
                f"the reducer of {self.name} can't take a {type(given).__name__} ({error})."
                " Give a value of its type"
            ) from error


class Schema(Generic[State]):
    def __init__(self, model: type[State]) -> None:
        try:
            model.model_rebuild()
        except NameError as error:
            raise GraphError(
                f"{model.__name__} is not fully defined ({error.name} is unknown)."
                " Define or import that type before the state"
            ) from None
        self.model = model
        self.keys = {name: Key(name, field, model) for name, field in model.model_fields.items()}
        decorators = model.__pydantic_decorators__
        self._has_model_validators = bool(decorators.model_validators)
        self._has_validators = self._has_model_validators or bool(decorators.field_validators)

    def view(self, values: Values) -> State:
        """Returns the state as a node gets it."""
        return self.model.model_construct(**values)

    def initial(self, given: Mapping[str, Any]) -> Values:
        """Returns the defaults, with a first input written over them."""
        self._check_keys(given)
        reduced = {
            name: value
            for name, value in given.items()
            if self.keys[name].reducer and not self.keys[name].field.is_required()
        }
        values = self.validated({name: given[name] for name in given if name not in reduced})
        return self.updated({name: detached(values[name], name) for name in values}, reduced)

    def updated(self, values: Values, update: Mapping[str, Any]) -> Values:
        if not update:
            return values
        self._check_keys(update)
        values = values.copy()
        for name, given in update.items():
            key = self.keys[name]
            try:
                value = key.combine(values[name], detached(given, name))
                checked = key.appends or self._has_validators
                values[name] = value if checked else key.validate(value)
            except ValidationError as error:
                raise self._type_error(error, name) from None
        return self.revalidated(values, update)

    def revalidated(self, values: Values, changed: Iterable[str]) -> Values:
        """Returns `values` after the model's own validators, if it has any."""
        if not self._has_validators:
            return values
        checked = self.validated(values)
        return checked if self._has_model_validators else values | {k: checked[k] for k in changed}

    def validated(self, values: Values) -> Values:
        """Validates `values` with the whole model, and fills in the defaults of missing keys."""
        aliased = {_alias(name, self.keys[name].field): value for name, value in values.items()}
        try:
            state = self.model.model_validate(aliased)
        except ValidationError as error:
            raise self._type_error(error) from None
        return {name: getattr(state, name) for name in self.keys}

    def assignments(self, state: State, values: Values) -> Values:
        """Returns what a node set with `state.key = value`, which counts as part of its update."""
        now = state.__dict__
        assigned = {name: now[name] for name, value in values.items() if now[name] is not value}
        for name in assigned:
            if self.keys[name].reducer:
                raise GraphError(
                    f"state.{name} has a reducer, so it can't be assigned."
                    f" Return {{{name!r}: ...}} with what to add"
                )
        return assigned

    def _check_keys(self, update: Mapping[str, Any]) -> None:
        for name in update:
            if name not in self.keys:
                raise GraphError(
                    f"{self.model.__name__} has no key {name!r}. Its keys are {listing(self.keys)}"
                )

    def _type_error(self, error: ValidationError, *root: str) -> GraphError:
        return GraphError(
            f"a value does not fit {self.model.__name__} ({complaints(error, *root)})."
            f" Give each key a value of its type. The keys are {listing(self.keys)}"
        )


def _is_reducer(item: object) -> bool:
    return callable(item) and not hasattr(item, "__get_pydantic_core_schema__")


def _alias(name: str, field: FieldInfo) -> str:
    return field.validation_alias if isinstance(field.validation_alias, str) else name
