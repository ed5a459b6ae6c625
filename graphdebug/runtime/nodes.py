"""The interface of a node, and its simplest kind: a function."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

from graphdebug.runtime.context import Callback, Context
from graphdebug.runtime.errors import GraphError
from graphdebug.runtime.state import Values
from graphdebug.runtime.tasks import Attempt, NodeTask


class NodeProgress(NamedTuple):
    """The result of one step of a node."""

    update: Values
    finished: bool = True
    memory: Any = None


class RuntimeNode(ABC):
    kind: str
    blocks = True
    """True if `step` may block, and so needs a thread when it runs beside other nodes."""

    @abstractmethod
    def step(self, state: Any, attempt: Attempt) -> NodeProgress | Awaitable[NodeProgress]: ...

    def conclusion(self, view: Callable[[], Any], memory: Any, context: Context) -> Values:
        """Returns the node's final update. `view` gives the state after its last step."""
        return {}

    def next_tool(self, values: Values, memory: Any) -> str | None:
        """Returns the tool that the next step calls, or None."""
        return None

    def skips_approval(self, task: NodeTask, values: Values) -> bool:
        """Returns True if `task` waits for an approval that this code would not ask for."""
        return False


class FunctionNode(RuntimeNode):
    kind = "function"

    def __init__(self, callback: Callback) -> None:
        self.callback = callback
        self.blocks = not inspect.iscoroutinefunction(callback.function)

    def step(self, state: Any, attempt: Attempt) -> NodeProgress | Awaitable[NodeProgress]:
        returned = self.callback(attempt.context, state)
        if type(returned) is not dict and inspect.isawaitable(returned):
            return self._awaited(returned, state)
        return NodeProgress(as_update(returned, state))

    async def _awaited(self, pending: Awaitable[Any], state: Any) -> NodeProgress:
        return NodeProgress(as_update(await pending, state))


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
