"""Facts about a run that a node can read, apart from the state."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    """The run's user, session and settings.

    A node, router, mapper or tool gets it by having a parameter named `context`.
    """

    user: str = "local"
    session: str = ""
    data: Any = None
    """Anything else that the caller passes. Under the debugger, the value of `--context`."""
    config: Mapping[str, Any] = field(default_factory=dict)


class Callback:
    """Wraps one of the user's functions, and passes the context only if it takes one."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        try:
            self._signature: inspect.Signature | None = inspect.signature(function)
        except ValueError:
            self._signature = None
        self._takes_context = (
            self._signature is not None and "context" in self._signature.parameters
        )

    def __call__(self, context: Context, *arguments: Any) -> Any:
        if self._takes_context:
            return self.function(*arguments, context=context)
        return self.function(*arguments)

    def accepts(self, count: int) -> bool:
        """Returns True if the function can be called with `count` arguments."""
        keywords = {"context": None} if self._takes_context else {}
        try:
            if self._signature:
                self._signature.bind(*[None] * count, **keywords)
        except TypeError:
            return False
        return True
