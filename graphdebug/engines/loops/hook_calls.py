"""One call of a hook: a function of the user's that a framework calls, other than a tool."""

import dataclasses
import functools
import inspect
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from types import FunctionType, MethodType
from typing import Any

from graphdebug.engines.support.contents import is_users_class


@dataclass(frozen=True, slots=True)
class HookCall:
    name: str
    function: Callable[..., Any]
    arguments: dict[int | str, Any]
    """By position, and then by keyword."""
    is_method: bool

    @property
    def label(self) -> list[str]:
        """Tells this call from those for other tools, which may begin in any order."""
        label: list[Any] = [self.name]
        for each in self.arguments.values():
            fields = getattr(each, "__dict__", {})
            # A tool's guardrail gets one object, which holds the call's context.
            fields = {**getattr(fields.get("context"), "__dict__", {}), **fields}
            label += [each, fields.get("tool_call_id"), fields.get("name")]
        return [each for each in label if type(each) is str]

    @property
    def handler(self) -> Any:
        """The argument through which a hook that wraps a part of the run goes on, or None."""
        last = next(reversed(self.arguments.values()), None)
        return last if isinstance(last, FunctionType | MethodType | functools.partial) else None

    @property
    def reads_a_stream(self) -> bool:
        return any(isinstance(each, AsyncIterator) for each in self.arguments.values())

    @property
    def globals(self) -> dict[str, Any]:
        names: dict[str, Any] = inspect.unwrap(self.function).__globals__
        return names

    def reaches(self, inner: Any) -> tuple[dict[Any, Any], dict[str, Any]]:
        """Returns its arguments with `inner`, its handler's outcome; and what it holds itself."""
        source, names = inspect.unwrap(self.function), self.globals
        arguments = {**self.arguments, "<inner>": inner}
        own = dict(zip(source.__code__.co_freevars, source.__closure__ or (), strict=True))
        # The worker rewinds the user's own globals, but not an agent.
        own |= {
            name: names[name] for name in source.__code__.co_names if _is_agent(names.get(name))
        }
        if self.is_method:
            own["<self>"] = arguments.pop(0)
        return arguments, own

    def run(self, handler: Any = None) -> Any:
        """Calls the hook, with `handler` in place of its own."""
        arguments = dict(self.arguments)
        if handler and self.handler:
            arguments[next(reversed(arguments))] = handler
        named = {key: each for key, each in arguments.items() if isinstance(key, str)}
        return self.function(*(arguments[key] for key in arguments if key not in named), **named)


def _is_agent(value: Any) -> bool:
    """Returns True for a library's dataclass, as an agent and its tools are."""
    kind = type(value)
    return dataclasses.is_dataclass(kind) and not is_users_class(kind)
