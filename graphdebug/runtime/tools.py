"""A plain function as a tool that a model can call."""

import inspect
import re
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic_core import to_json

from graphdebug.runtime.context import Context
from graphdebug.runtime.copies import detached
from graphdebug.runtime.errors import GraphError, ModelError, complaints

_SUPPLIED = ("state", "context")
_NAME = re.compile(r"[A-Za-z0-9_]{1,64}")


@dataclass(frozen=True, slots=True)
class ToolResult:
    """What a tool returns when it also changes the state."""

    value: Any
    """The result that the model reads."""
    update: Mapping[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        if isinstance(self.value, str):
            return self.value
        return to_json(self.value, serialize_unknown=True).decode()


class Tool:
    """The function's name, docstring and parameters describe it to the model.

    The runtime fills in the parameters named `state` and `context`, which the model never sees.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name: str = getattr(function, "__name__", "")
        if not callable(function) or not self.name.isidentifier():
            raise GraphError(f"{function!r} can't be a tool. Give a function made with def")
        if not _NAME.fullmatch(self.name):
            raise GraphError(
                f"{self.name} can't be a tool's name: model APIs take at most 64 ASCII letters,"
                " digits and underscores. Rename the function"
            )
        parameters = inspect.signature(function).parameters
        self._supplied = [name for name in _SUPPLIED if name in parameters]
        self.takes_state = "state" in parameters
        self._asked = [p for name, p in parameters.items() if name not in _SUPPLIED]
        try:
            self._arguments = self._arguments_model()
            schema = _with_items(self._arguments.model_json_schema())
        except (PydanticUserError, NameError) as error:
            raise GraphError(
                f"the parameters of tool {self.name} can't be described to a model"
                f" ({str(error).splitlines()[0]}). Give them types that JSON can hold"
            ) from None
        self.declaration = {
            "name": self.name,
            "description": inspect.getdoc(function) or "",
            "parameters": schema,
        }

    def checked(self, args: dict[str, Any]) -> dict[str, Any]:
        """Returns the model's arguments, converted to the function's own types."""
        try:
            arguments = self._arguments.model_validate(detached(args, "the arguments"))
        except ValidationError as error:
            raise ModelError(
                f"the model's arguments don't fit tool {self.name} ({complaints(error)})."
                " Resume to ask the model again, or describe the tool more clearly"
            ) from None
        return {p.name: value for p, (_, value) in zip(self._asked, arguments, strict=True)}

    def call(self, arguments: dict[str, Any], state: Any, context: Context) -> Any:
        supplied = {"state": state, "context": context}
        return self.function(**arguments, **{name: supplied[name] for name in self._supplied})

    def _arguments_model(self) -> Any:
        hints = typing.get_type_hints(self.function, include_extras=True)
        fields: dict[str, Any] = {}
        for number, parameter in enumerate(self._asked):
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise GraphError(
                    f"tool {self.name} takes {parameter}, which a model can't fill."
                    " Give it named parameters only"
                )
            hint, default = hints.get(parameter.name, Any), parameter.default
            if isinstance(default, FieldInfo):
                hint, default = Annotated[hint, default], parameter.empty
            # By alias, since a parameter may share its name with an attribute of every model.
            hint = Annotated[hint, Field(alias=parameter.name)]
            fields[f"p{number}"] = (hint, ... if default is parameter.empty else default)
        return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)


def _with_items(schema: Any) -> Any:
    """Gives each tuple in a JSON schema `items`, without which OpenAI's API refuses the tool."""
    if isinstance(schema, list):
        return [_with_items(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: _with_items(value) for key, value in schema.items()}
    if schema.get("type") == "array" and "maxItems" in schema and "items" not in schema:
        members = schema.get("prefixItems", [{}])
        distinct = [each for index, each in enumerate(members) if each not in members[:index]]
        schema["items"] = distinct[0] if len(distinct) == 1 else {"anyOf": distinct}
    return schema
