"""Makes moves on an agent, through its Runner. There is a subclass for each kind of agent."""

import dataclasses
from collections.abc import Collection
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.moves import Answer, Edit, Move, Start
from graphdebug.core.records import from_json
from graphdebug.core.values import Json
from graphdebug.engines.base import Host
from graphdebug.engines.langgraph.callbacks import Callbacks
from graphdebug.engines.langgraph.codec import encode
from graphdebug.engines.langgraph.engine import LangGraphEngine
from graphdebug.engines.langgraph.graph_call import GraphCall
from graphdebug.engines.langgraph.private.observing import observed_by
from graphdebug.engines.langgraph.saver import SnapshotSaver
from graphdebug.engines.trpc import private
from graphdebug.engines.trpc.host import AgentHost
from graphdebug.engines.trpc.invocation import Invocation
from graphdebug.engines.trpc.messages import split_input
from graphdebug.engines.trpc.sessions import SavedSession
from graphdebug.engines.trpc.settings import settings_for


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
        self._agent, self._settings = agent, settings_for(agent, launch)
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
        text, state = split_input(given)
        values = {key: encode(value) for key, value in state.items()}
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
