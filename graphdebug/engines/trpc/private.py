"""Every name that tRPC-Agent does not promise to keep."""

import inspect
from typing import Any

from trpc_agent_sdk.agents._callback import AgentCallbackFilter
from trpc_agent_sdk.dsl.graph._constants import STATE_KEY_CHECKPOINTS as CHECKPOINTS
from trpc_agent_sdk.dsl.graph._constants import STATE_KEY_LONG_RUNNING_PREFIX as CALL_PREFIX
from trpc_agent_sdk.dsl.graph._constants import STATE_KEY_PENDING_INTERRUPT as IS_WAITING
from trpc_agent_sdk.dsl.graph._constants import STREAM_KEY_EVENT as STREAMED_EVENT

__all__ = ["CALL_PREFIX", "CHECKPOINTS", "IS_WAITING", "STREAMED_EVENT"]


def find_problem(agent: Any) -> str | None:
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


def settings_of(action: Any) -> dict[str, Any]:
    """Returns the arguments of the `add_llm_node` or `add_agent_node` call that made `action`."""
    is_built_in = getattr(action, "__module__", "").startswith("trpc_agent_sdk.")
    return _closure(action) if is_built_in else {}


def filters_once_begun(agent: Any) -> list[Any]:
    """Returns the agent's filters without its `before_agent_callback`."""
    after_only = AgentCallbackFilter([], agent.after_agent_callback)
    return [after_only if type(each) is AgentCallbackFilter else each for each in agent.filters]


def _closure(function: Any) -> dict[str, Any]:
    return dict(inspect.getclosurevars(function).nonlocals) if inspect.isfunction(function) else {}
