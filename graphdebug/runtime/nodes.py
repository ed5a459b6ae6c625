"""What the runtime asks of a node, and the plainest kind: a function."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

from graphdebug.runtime.context import Callback, Context
from graphdebug.runtime.errors import GraphError
from graphdebug.runtime.state import Values
from graphdebug.runtime.tasks import Attempt, Task


class Progress(NamedTuple):
    """What one step of a node came to."""

    update: Values
    finished: bool = True
    memory: Any = None


class Node(ABC):
    kind: str
    blocks = True
    """Whether `step` may take time before it returns, and so needs a thread beside others."""

    @abstractmethod
    def step(self, state: Any, attempt: Attempt) -> Progress | Awaitable[Progress]: ...

    def conclusion(self, view: Callable[[], Any], memory: Any, context: Context) -> Values:
        """A last update. `view` gives the state after the node's last step."""
        return {}

    def next_tool(self, values: Values, memory: Any) -> str | None:
        """The tool that the next step calls, if it calls one."""
        return None

    def skips_approval(self, task: Task, values: Values) -> bool:
        """Returns True if `task` waits for an approval that this code would not ask for."""
        return False


class FunctionNode(Node):
    kind = "function"

    def __init__(self, callback: Callback) -> None:
        self.callback = callback
        self.blocks = not inspect.iscoroutinefunction(callback.function)

    def step(self, state: Any, attempt: Attempt) -> Progress | Awaitable[Progress]:
        returned = self.callback(attempt.context, state)
        if type(returned) is not dict and inspect.isawaitable(returned):
            return self._awaited(returned, state)
        return Progress(as_update(returned, state))

    async def _awaited(self, pending: Awaitable[Any], state: Any) -> Progress:
        return Progress(as_update(await pending, state))


def as_update(returned: Any, state: Any) -> Values:
    if type(returned) is dict:
        return returned
    if returned is None or returned is state:
        return {}
    if isinstance(returned, Mapping):
        return dict(returned)
    raise GraphError(
        f"it returned a {type(returned).__name__}. Return a dict of the keys that change, or None"
    )
