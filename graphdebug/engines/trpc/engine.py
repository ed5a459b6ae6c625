"""Makes moves on an agent, through its Runner. There is a subclass for each kind of agent."""

import dataclasses
from collections.abc import Collection
from typing import Any

from pydantic import ValidationError
from trpc_agent_sdk.configs import RunConfig

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.moves import Answer, Edit, Move, Start
from graphdebug.core.records import from_json
from graphdebug.core.text import brief, listing
from graphdebug.core.values import Json
from graphdebug.engines.base import Host
from graphdebug.engines.langgraph.callbacks import Callbacks
from graphdebug.engines.langgraph.codec import encode
from graphdebug.engines.langgraph.engine import LangGraphEngine
from graphdebug.engines.langgraph.graph_call import GraphCall
from graphdebug.engines.langgraph.private.observing import observed_by
from graphdebug.engines.langgraph.saver import SnapshotSaver
from graphdebug.engines.support.edits import describe_errors
from graphdebug.engines.trpc import private
from graphdebug.engines.trpc.host import AgentHost
from graphdebug.engines.trpc.invocation import Invocation, RunnerSettings
from graphdebug.engines.trpc.messages import text_of_input
from graphdebug.engines.trpc.sessions import SavedSession


class AgentEngine(LangGraphEngine):
    _invocation_class: type[Invocation]

    def __init__(
        self,
        agent: Any,
        graph: Any,
        launch: Launch,
        location: GraphLocation,
        host: Host,
        nested_graphs: Collection[str] = (),
    ) -> None:
        """`graph` is the agent's LangGraph. `nested_graphs` are nodes that run a GraphAgent."""
        self._agent, self._settings = agent, _settings_for(agent, launch)
        self._agent_host = AgentHost(host, nested_graphs)
        self._noticed: set[str] = set()
        private.check_what_savers_load()
        super().__init__(graph, launch, location, self._agent_host)

    def restore(self, snapshot: Json) -> None:
        super().restore(snapshot)
        self._agent_host.session = from_json(SavedSession, (snapshot or {}).get("session", {}))
        self._agent_host.invocation = None

    def move(self, move: Move) -> None:
        if lacking := _steering_in(move):
            raise UsageError(
                f"graphdebug can't {lacking} in tRPC-Agent. Answer the question, or set a value"
            )
        if isinstance(move, Start):
            self._start(move.input)
        else:
            super().move(move)

    def _start(self, given: Json) -> None:
        """Starts a turn. The text is its message, and other keys go into the session's state."""
        given = {"user_input": given} if isinstance(given, str) else given
        if not isinstance(given, dict):
            raise UsageError(f"the input must be text or an object, not {brief(given, 40)}")
        text = text_of_input(given)
        values = {key: encode(given[key]) for key in given if key not in ("messages", "user_input")}
        self._begin_turn(list(values))
        session = self._agent_host.session
        self._agent_host.session = dataclasses.replace(session, state=session.state | values)
        self._execute(text, "input")

    def _begin_turn(self, keys: list[str]) -> None:
        """Prepares for a turn whose input sets these keys of the session's state."""

    def _starts_sync(self, *_: Any, **__: Any) -> bool:
        return False  # An agent always runs its graph on the async loop.

    def _run(self, given: Any, graph_call: GraphCall) -> None:
        host = self._agent_host
        graph = self._graph.copy({"checkpointer": SnapshotSaver(self._snapshot)})

        def stream(graph_input: Any, config: dict[str, Any], **options: Any) -> Any:
            host.set_catching_up(False)
            watched = {
                **config,
                "configurable": {
                    "thread_id": self._launch.session,
                    **config.get("configurable", {}),
                    **observed_by(graph_call),
                },
                "callbacks": [Callbacks(host, self.locate)],
            }
            return graph.astream(graph_input, watched, **options, durability="exit")

        call, answers = host.session.call, self._snapshot.answers
        host.invocation = invocation = self._invocation_class(
            self._agent, graph, self._settings, host.session, stream, self._notify_once
        )

        async def run() -> None:
            if isinstance(given, str):
                await invocation.start(given)
            elif call and call.waiting and call.waiting[-1] in answers:
                asked = call.waiting[-1]
                await invocation.answer(asked, given.resume[asked])
            else:
                host.set_catching_up(True)
                await invocation.continue_saved(given)

        graph_call.run_async(run())
        if invocation.is_cut_short:
            for graph_state in self._snapshot.graph_states.values():
                graph_state.due = {}

    def _notify_once(self, text: str) -> None:
        if text not in self._noticed:
            self._noticed.add(text)
            self._notify(text)


def _steering_in(move: Move) -> str:
    """Names what a move asks for that an agent's Runner has no call for, or returns ""."""
    if isinstance(move, Start) and move.skips_question:
        return "skip a question"
    if isinstance(move, Answer) and move.goto:
        return "go to a node"
    return "update the state" if isinstance(move, Answer | Edit) and move.update else ""


def _settings_for(agent: Any, launch: Launch) -> RunnerSettings:
    if launch.context_from and not isinstance(launch.context, dict):
        raise UsageError(
            "tRPC-Agent's context is a dict of app, user and metadata."
            " Have --context-from give one, with the live objects in its metadata"
        )
    context = launch.context if isinstance(launch.context, dict) else {}
    app, user = str(context.get("app", agent.name)), str(context.get("user", "local"))
    metadata = context.get("metadata", {})
    if not isinstance(metadata, dict):
        raise UsageError(f"--context takes an object as its metadata, not {brief(metadata, 40)}")
    return RunnerSettings(app, user, launch.session, _run_config(launch.config), metadata)


def _run_config(config: dict[str, Json]) -> Any:
    # The debugger files a key that it does not know under `configurable`.
    fields = {key: config[key] for key in config if key != "configurable"}
    fields |= config.get("configurable", {})
    if strays := [key for key in fields if key not in RunConfig.model_fields]:
        raise UsageError(
            f"--config is tRPC-Agent's RunConfig, which has no {listing(strays, 'or')}."
            """ Put your own keys under custom_data, as in '{"custom_data": {"key": "value"}}'"""
        )
    try:
        return RunConfig(**fields)
    except ValidationError as error:
        raise UsageError(f"--config does not fit RunConfig: {describe_errors(error)}") from None
