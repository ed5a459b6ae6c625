"""Every name that tRPC-Agent does not promise to keep."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from trpc_agent_sdk.agents._callback import AgentCallbackFilter
from trpc_agent_sdk.dsl.graph._constants import STATE_KEY_CHECKPOINTS as CHECKPOINTS
from trpc_agent_sdk.dsl.graph._constants import STATE_KEY_LONG_RUNNING_PREFIX as CALL_PREFIX
from trpc_agent_sdk.dsl.graph._constants import STATE_KEY_PENDING_INTERRUPT as IS_WAITING
from trpc_agent_sdk.dsl.graph._constants import STREAM_KEY_EVENT as STREAMED_EVENT
from trpc_agent_sdk.dsl.graph._memory_saver import MemorySaver
from trpc_agent_sdk.tools import BaseTool

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line
from graphdebug.engines.langgraph.extensions import READABLE_FORMS, checked_msgpack

__all__ = ["CALL_PREFIX", "CHECKPOINTS", "IS_WAITING", "STREAMED_EVENT"]

COMPLETION_TEXT = "Graph execution "
"""How the text of a GraphAgent's own last event begins."""


def missing_attribute(agent: Any) -> str | None:
    """Returns which private attribute `agent` lacks, or None if it has them all."""
    if not hasattr(agent.graph, "_compiled_graph"):
        return "CompiledStateGraph._compiled_graph is gone"
    nodes = langgraph_of(agent).nodes.values()
    if not any(getattr(node.bound, "afunc", None) and action_of(node) for node in nodes):
        return "a node's wrapper no longer holds its function as `action`"
    return None


def langgraph_of(agent: Any) -> Any:
    return agent.graph._compiled_graph


def action_of(node: Any) -> Any:
    """Returns the function that was given to `add_node`, which tRPC-Agent has wrapped."""
    return _closure(node.bound.afunc).get("action")


def node_settings(action: Any) -> dict[str, Any]:
    """Returns the arguments of the `add_llm_node` or `add_agent_node` call that made `action`."""
    is_built_in = getattr(action, "__module__", "").startswith("trpc_agent_sdk.")
    return _closure(action) if is_built_in else {}


def has_hooks(agent: Any) -> bool:
    """Returns True if any of the user's code runs between the Runner and the agent's graph."""
    filters = [each for each in agent.filters if type(each) is not AgentCallbackFilter]
    return bool(filters or agent.before_agent_callback)


@functools.cache
def check_what_savers_load() -> None:
    """Makes a nested GraphAgent's saver revive only data. It reads from the stored session."""
    unwrap = MemorySaver._decode_typed

    def checked(value: Any) -> tuple[str, bytes]:
        form, data = unwrap(value)
        if form not in (*READABLE_FORMS, "empty"):
            raise UsageError(
                f"the stored session holds a value in the format {one_line(form, 20)!r},"
                " which graphdebug won't load. Start a new run"
            )
        return form, checked_msgpack(data) if form == "msgpack" else data

    MemorySaver._decode_typed = staticmethod(checked)  # type: ignore[method-assign, unused-ignore]


def hook_tools(hook: Callable[[Any, Any], Any]) -> None:
    """Has `hook` called with each tool and its handler, inside that tool's filters."""
    run_filters = inspect.unwrap(BaseTool._run_filters)

    @functools.wraps(run_filters)
    def hooked(tool: Any, context: Any, request: Any, handler: Any, *rest: Any, **more: Any) -> Any:
        async def handle() -> Any:
            result = hook(tool, handler)
            return await result if inspect.iscoroutine(result) else result

        return run_filters(tool, context, request, handle, *rest, **more)

    BaseTool._run_filters = hooked  # type: ignore[method-assign, assignment, unused-ignore]


def context_and_arguments(handler: Any) -> tuple[Any, Any]:
    return handler.keywords["tool_context"], handler.keywords["args"]


def mcp_tool_of(tool: Any) -> Any:
    """Returns the MCP server's description of a tool, or None for a tool in this process."""
    return getattr(tool, "_mcp_tool", None)


def _closure(function: Any) -> dict[str, Any]:
    return dict(inspect.getclosurevars(function).nonlocals) if inspect.isfunction(function) else {}
