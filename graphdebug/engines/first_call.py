"""What a script's call of a graph or an agent supplies, when `--main` takes over at that call."""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Protocol, runtime_checkable

from graphdebug.core.launch import Mode


@dataclass(frozen=True, slots=True)
class FirstCall:
    """A script's first call of a graph. Its values are live objects, which stay in the worker."""

    graph: object
    """A value for which the engine's `is_graph` is True."""
    input: Any = None
    """The turn's input, or an async function that returns it. `Start.input` has its objects."""
    config: dict[str, Any] = field(default_factory=dict)
    """The engine gets it as `Launch.config`."""
    context: Any = None
    """The engine gets it as `Launch.context`, as it does the object of `--context-from`."""
    session: str = ""
    mode: Mode = "auto"
    streams: bool = False
    """True if the call makes chat models stream."""
    notices: tuple[str, ...] = ()
    """A sentence on each part of the call that has no effect under the debugger."""
    called: object = None
    """The script's own object, if `graph` is a copy of it."""
    continues: str = ""
    """What the call continues in place of starting a turn, such as "a saved thread"."""


@runtime_checkable
class TakesOver(Protocol):
    """An engine's package, if `--main` can take over at a call of its framework."""

    def first_call(self, method: str, arguments: dict[str, Any]) -> FirstCall:
        """Describes a call of one of the spec's `run_methods`. Raises UsageError to refuse it.

        `arguments` has those that were given, by name, with `self` if the method has one.
        """


def copy_containers(value: Any) -> Any:
    """Copies plain dicts and lists, and shares the rest: a connection or a lock can't be copied."""
    if type(value) is dict:
        return {key: copy_containers(item) for key, item in value.items()}
    return list(map(copy_containers, value)) if type(value) is list else value


def is_live(value: Any) -> bool:
    """Returns True if `value` holds an object that is not plain data."""
    if is_dataclass(value) and not isinstance(value, type):
        return any(is_live(getattr(value, each.name)) for each in fields(value))
    if hasattr(type(value), "__pydantic_fields__"):
        return is_live(vars(value))
    if type(value) in (dict, list, tuple):
        return any(map(is_live, value.values() if type(value) is dict else value))
    return not isinstance(value, str | int | float | None)
