"""The engine for tRPC-Agent.

The real Runner runs the agent. The graph inside it is a LangGraph, which is watched and
restored by that engine's parts. The snapshot is that engine's, plus the agent's session.
"""

import sys
from typing import Any

from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.engines import langgraph
from graphdebug.engines.base import Engine, Host
from graphdebug.engines.first_call import FirstCall
from graphdebug.engines.support.frameworks import Framework, derives_from

FRAMEWORK = Framework("tRPC-Agent", "trpc-agent-py", "1.2", ("trpc_agent_sdk",))
ACTION_FLAGS = ("skip_summarization", "transfer_to_agent", "escalate")
"""The flags of `ctx.actions` that a tool, a node or a callback may set."""


def is_graph(value: object) -> bool:
    dsl = sys.modules.get("trpc_agent_sdk.dsl.graph")
    classes = (dsl.GraphAgent, dsl.CompiledStateGraph, dsl.StateGraph) if dsl else ()
    return isinstance(value, classes) or _is_langgraph_agent(value)


def parts_of(graph: Any) -> list[object]:
    if not is_graph(graph):
        return []
    if _is_langgraph_agent(graph):
        return [graph, graph.graph, *langgraph.parts_of(graph.graph)]
    if hasattr(graph, "agent_nodes"):
        return [graph, *(part for agent in graph.agent_nodes.values() for part in parts_of(agent))]
    return [graph, *parts_of(graph.source if hasattr(graph, "source") else graph.graph)]


def create(graph: Any, launch: Launch, location: GraphLocation, host: Host) -> Engine:
    langgraph.FRAMEWORK.check_major_version()
    with langgraph.FRAMEWORK.importing(), FRAMEWORK.importing():
        from graphdebug.engines.trpc.graph_agent import GraphAgentEngine
        from graphdebug.engines.trpc.langgraph_agent import LangGraphAgentEngine

    engine = LangGraphAgentEngine if _is_langgraph_agent(graph) else GraphAgentEngine
    return engine(graph, launch, location, host)


def first_call(method: str, arguments: dict[str, Any]) -> FirstCall:
    runner, user, session = arguments["self"], arguments["user_id"], arguments["session_id"]
    message, run_config = arguments["new_message"], arguments.get("run_config")
    parts = (message[-1] if isinstance(message, list) else message).parts or ()

    async def read_input() -> dict[str, Any]:
        service = runner.session_service
        saved = await service.get_session(
            app_name=runner.app_name, user_id=user, session_id=session
        )
        text = "".join(part.text or "" for part in parts)
        return {**(saved.state if saved else {}), "user_input": text}

    services = {
        "memory service": runner.memory_service,
        "artifact service": runner.artifact_service,
        "session service": type(runner.session_service).__name__ != "InMemorySessionService",
    }
    notices = [f"the script's {name} is not used" for name in services if services[name]]
    if any(part.text is None for part in parts):
        notices.append("only the text of the script's message is sent")
    metadata = getattr(arguments.get("agent_context"), "metadata", {})
    given_settings = getattr(run_config, "model_fields_set", ())
    return FirstCall(
        graph=runner.agent,
        input=read_input,
        config={key: getattr(run_config, key) for key in given_settings},
        context={"app": runner.app_name, "user": user, "metadata": metadata},
        session=session,
        mode="async",
        notices=tuple(notices),
        continues="a waiting call" if any(part.function_response for part in parts) else "",
    )


def _is_langgraph_agent(value: object) -> bool:
    return derives_from(value, "trpc_agent_sdk", "LangGraphAgent")
