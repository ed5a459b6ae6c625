"""Runs a GraphAgent."""

import dataclasses
from collections.abc import Callable
from typing import Any, NoReturn

from langgraph.channels import LastValue
from trpc_agent_sdk.dsl.graph import CompiledStateGraph, GraphAgent, State, StateGraph
from trpc_agent_sdk.tools import BaseTool

from graphdebug.core.checkpoints import Change, GraphWarning
from graphdebug.core.engine_specs import TRPC
from graphdebug.core.errors import UsageError
from graphdebug.core.graph import Graph
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.moves import Answer, Edit, Move
from graphdebug.core.text import brief, listing
from graphdebug.engines.base import Host, TaskLocation
from graphdebug.engines.langgraph.calls import users_tools
from graphdebug.engines.langgraph.codec import decode
from graphdebug.engines.langgraph.editing import apply_changes
from graphdebug.engines.langgraph.engine import compiled
from graphdebug.engines.langgraph.graph_call import GraphCall
from graphdebug.engines.trpc import FRAMEWORK, private
from graphdebug.engines.trpc.engine import AgentEngine
from graphdebug.engines.trpc.invocation import Invocation
from graphdebug.engines.trpc.messages import as_change_of_parts
from graphdebug.engines.trpc.nodes import AgentNodeCall, AgentToolCall, NodeReporter, unwrap_nodes
from graphdebug.engines.trpc.sessions import EncodedValues, encoded

_NOTHING_IS_SAVED = GraphWarning(
    "",
    "a before_agent_callback set ctx.state, and tRPC-Agent then saves none of this call's"
    " checkpoints. Outside graphdebug, the next answer or turn loses them. Set it in a node",
)


class _GuardedGraph:
    """Stands in for the agent's LangGraph, which may be read but only run through our hook."""

    def __init__(self, graph: Any, refuse: Callable[[str], NoReturn]) -> None:
        self._graph, self._refuse = graph, refuse

    def __getattr__(self, name: str) -> Any:
        if name.removeprefix("a").startswith(("stream", "invoke", "batch")):
            self._refuse("the hook on CompiledStateGraph.astream no longer fires")
        return getattr(self._graph, name)


class _ObservedGraph(CompiledStateGraph):  # type: ignore[misc, unused-ignore]
    def __init__(
        self, agent: Any, stream: Callable[..., Any], refuse: Callable[[str], NoReturn]
    ) -> None:
        super().__init__(_GuardedGraph(private.langgraph_of(agent), refuse), agent.graph.source)
        self._stream, self._refuse = stream, refuse

    def astream(self, graph_input: Any, config: dict[str, Any], *, stream_mode: Any) -> Any:
        if "invocation_context" not in config["configurable"]:
            self._refuse("its graph's config has no invocation_context")
        return self._stream(graph_input, config, stream_mode=stream_mode)


class _GraphInvocation(Invocation):
    _at_end: tuple[EncodedValues, int] | None = None
    """The graph's updates, and the number of the session's events, when the graph ended."""

    def rewritten(self) -> EncodedValues:
        updates, count = self._at_end or (encoded(self._updates), len(self._service.events))
        sent = {k: v for event in self._service.events[count:] for k, v in event["delta"].items()}
        if "last_response" in updates and "last_response" not in sent:
            # A filter held the last event back, so the caller never gets this reply.
            sent["last_response"] = self._service.state.get("last_response")
        return {
            key: value
            for key, value in sent.items()
            # For a key with a reducer the session holds an update, not the value.
            if updates.get(key, value) != value
            and isinstance(self._graph.channels.get(key), LastValue)
        }

    def _stand_in(self) -> Any:
        return _ObservedGraph(self._agent, self._run_graph, self._refuse)

    def _on_entering_graph(self) -> None:
        # By this key the agent knows that its graph has the earlier turns' messages already.
        self._context.state[private.CHECKPOINTS] = {}
        if private.CHECKPOINTS not in self._context.actions.state_delta:
            self.warnings.append(_NOTHING_IS_SAVED)

    def _on_chunk(self, mode: str, chunk: Any) -> None:
        if mode == "updates" and not chunk.get("__interrupt__"):
            self._steps += 1
            for update in chunk.values():
                if isinstance(update, dict):
                    self._updates.update(update)

    def _on_leaving_graph(self) -> None:
        self._at_end = encoded(self._updates), len(self._service.events)


class GraphAgentEngine(AgentEngine):
    _invocation_class = _GraphInvocation

    def __init__(self, graph: Any, launch: Launch, location: GraphLocation, host: Host) -> None:
        agent = _agent_for(graph)
        if problem := private.missing_attribute(agent):
            raise FRAMEWORK.unsupported(problem)
        inner = agent.graph.source.agent_nodes
        nested = [name for name in inner if isinstance(inner[name], GraphAgent)]
        super().__init__(agent, private.langgraph_of(agent), launch, location, host, nested)
        unwrap_nodes(self._structure)
        self._reporter: NodeReporter | None = None
        private.hook_tools(lambda *call: host.call(AgentToolCall(self._current_task(), *call)))

    def describe(self) -> Graph:
        graph = super().describe()
        fields = {
            key: schema
            for key, schema in graph.input_schema["properties"].items()
            if key == "messages" or key not in State.__annotations__
        }
        return dataclasses.replace(
            graph,
            engine=TRPC.name,
            name=self._agent.name,
            input_schema={**graph.input_schema, "properties": fields},
            limits=TRPC.listed_limits(),
            tools=(*graph.tools, *users_tools(BaseTool)),
        )

    def move(self, move: Move) -> None:
        match move:
            case Answer() if not isinstance(move.value, dict):
                raise UsageError(
                    f"tRPC-Agent takes only an object as an answer, not {brief(move.value, 40)}."
                    """ Give one with the keys that the node reads, as in '{"key": "value"}'"""
                )
            case Edit(update=None):
                self._edit(move.changes)
                super().move(Edit(()))
            case _:
                super().move(move)

    def locate(self) -> TaskLocation | None:
        return self._reporter.locate() if self._reporter else None

    def _begin_turn(self, keys: list[str]) -> None:
        if strays := [key for key in keys if key not in self._graph.channels]:
            self._notify(f"the graph has no field {listing(strays, 'or')}: see it in ctx.state")

    def _edit(self, changes: tuple[Change, ...]) -> None:
        graph_state = self._snapshot.graph_states[""]
        for change in changes:
            real = as_change_of_parts(change, decode(graph_state.values.get("messages", [])))
            apply_changes(self._snapshot, self._structure, [real])
        # For a key with a reducer the session holds an update, not the value.
        keys = {str(change.path[0]) for change in changes}
        values = {
            k: graph_state.values[k] for k in keys if isinstance(self._graph.channels[k], LastValue)
        }
        self._agent_host.session = self._agent_host.session.with_edits(values)

    def _run(self, given: Any, graph_call: GraphCall) -> None:
        host = self._agent_host
        self._reporter = reporter = NodeReporter(host, self._structure.nodes, graph_call.locate)
        graph_call.streamed = reporter.streamed  # type: ignore[method-assign]
        graph_call.node_call_class = AgentNodeCall
        host.agent_tasks = reporter.agent_tasks
        super()._run(given, graph_call)


def _agent_for(graph: Any) -> Any:
    if isinstance(graph, GraphAgent):
        return graph
    return GraphAgent(name="graph", graph=compiled(graph, StateGraph))
