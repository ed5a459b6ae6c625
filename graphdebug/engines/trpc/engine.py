"""Makes moves on a GraphAgent, through its Runner."""

import dataclasses
from typing import Any

from langgraph.channels import LastValue
from trpc_agent_sdk.dsl.graph import GraphAgent, State, StateGraph

from graphdebug.core.checkpoints import Change
from graphdebug.core.engine_specs import TRPC, Capability
from graphdebug.core.errors import UsageError
from graphdebug.core.graph import Graph
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.moves import Answer, Edit, Move, Start
from graphdebug.core.records import from_json
from graphdebug.core.text import brief, listing
from graphdebug.core.values import Json
from graphdebug.engines.base import Host, TaskLocation
from graphdebug.engines.langgraph.callbacks import Callbacks
from graphdebug.engines.langgraph.codec import decode, encode
from graphdebug.engines.langgraph.editing import apply_changes
from graphdebug.engines.langgraph.engine import LangGraphEngine, compiled
from graphdebug.engines.langgraph.graph_call import GraphCall
from graphdebug.engines.langgraph.private.observing import observed_by
from graphdebug.engines.langgraph.saver import SnapshotSaver
from graphdebug.engines.trpc import FRAMEWORK, private
from graphdebug.engines.trpc.host import AgentHost
from graphdebug.engines.trpc.invocation import Invocation, SessionAddress
from graphdebug.engines.trpc.messages import as_change_of_parts, text_of_input
from graphdebug.engines.trpc.reporter import TrpcReporter
from graphdebug.engines.trpc.sessions import SavedSession
from graphdebug.engines.trpc.structure import unwrap_nodes


class TrpcEngine(LangGraphEngine):
    def __init__(self, graph: Any, launch: Launch, location: GraphLocation, host: Host) -> None:
        self._agent = agent = _agent_for(graph)
        if problem := private.find_problem(agent):
            raise FRAMEWORK.unsupported(problem)
        self._address = _address_for(agent, launch)
        inner = agent.graph.source.agent_nodes
        self._agent_host = AgentHost(host, [n for n in inner if isinstance(inner[n], GraphAgent)])
        super().__init__(private.langgraph_of(agent), launch, location, self._agent_host)
        unwrap_nodes(self._structure)
        self._reporter: TrpcReporter | None = None
        self._noticed: set[str] = set()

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
        )

    def restore(self, snapshot: Json) -> None:
        super().restore(snapshot)
        self._agent_host.session = from_json(SavedSession, snapshot["session"] if snapshot else {})
        self._agent_host.invocation = None

    def move(self, move: Move) -> None:
        match move:
            case Start():
                self._start(move.input)
            case Answer() if not isinstance(move.value, dict):
                raise UsageError(
                    f"tRPC-Agent takes only an object as an answer, not {brief(move.value, 40)}."
                    """ Give one with the keys that the node reads, as in '{"key": "value"}'"""
                )
            case Edit():
                self._edit(move.changes)
                super().move(Edit(()))
            case _:
                super().move(move)

    def locate(self) -> TaskLocation | None:
        return self._reporter.locate() if self._reporter else None

    def _start(self, given: Json) -> None:
        """Starts a turn. The text is its message, and other keys go into the session's state."""
        given = {"user_input": given} if isinstance(given, str) else given
        if not isinstance(given, dict):
            raise UsageError(f"the input must be text or an object, not {brief(given, 40)}")
        text = text_of_input(given)
        values = {key: encode(given[key]) for key in given if key not in ("messages", "user_input")}
        if strays := [key for key in values if key not in self._graph.channels]:
            self._notify(f"the graph has no field {listing(strays, 'or')}: see it in ctx.state")
        if self._launch.config:
            self._notify_once(TRPC.listed_limits()[Capability.CONFIG])
        session = self._agent_host.session
        self._agent_host.session = dataclasses.replace(session, state=session.state | values)
        self._execute(text, "input")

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

    def _check_hooks(self) -> None:
        self._is_sync = False  # A GraphAgent always runs its graph on the async loop.
        super()._check_hooks()

    def _run(self, given: Any, graph_call: GraphCall) -> None:
        host, graph = self._agent_host, self._graph
        graph = graph.copy({"checkpointer": SnapshotSaver(self._snapshot)})
        self._reporter = reporter = TrpcReporter(host, self._structure.nodes, graph_call.locate)
        graph_call.streamed = reporter.streamed  # type: ignore[method-assign]

        def stream(graph_input: Any, config: dict[str, Any], modes: Any) -> Any:
            watched = {
                **config,
                "configurable": config["configurable"] | observed_by(graph_call),
                "callbacks": [Callbacks(host, reporter.locate)],
            }
            return graph.astream(graph_input, watched, stream_mode=modes, durability="exit")

        call, answers = host.session.call, self._snapshot.answers
        invocation = Invocation(self._agent, host.session, stream, self._notify_once)
        host.invocation, host.agent_tasks = invocation, reporter.agent_tasks

        async def run() -> None:
            if isinstance(given, str):
                await invocation.start(self._address, given)
            elif call and call.waiting and call.waiting[-1] in answers:
                asked = call.waiting[-1]
                await invocation.answer(self._address, asked, given.resume[asked])
            else:
                await invocation.continue_saved(self._address, given)

        graph_call.run_async(run())

    def _notify_once(self, text: str) -> None:
        if text not in self._noticed:
            self._noticed.add(text)
            self._notify(text)


def _agent_for(graph: Any) -> Any:
    if isinstance(graph, GraphAgent):
        return graph
    return GraphAgent(name="graph", graph=compiled(graph, StateGraph))


def _address_for(agent: Any, launch: Launch) -> SessionAddress:
    context = launch.context if isinstance(launch.context, dict) else {}
    return SessionAddress(
        str(context.get("app", agent.name)), str(context.get("user", "local")), launch.session
    )
