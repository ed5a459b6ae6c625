"""Makes moves on an agent, through its Runner. There is a subclass for each kind of agent."""

import dataclasses
from collections.abc import Collection, Iterable
from typing import Any

from graphdebug.core.chat import REPLY_KEY, output_of
from graphdebug.core.checkpoints import CheckpointValues, GraphWarning, Interrupt, StepReport
from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event, NodeEvent
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.moves import Answer, Edit, Move, Start
from graphdebug.core.records import from_json, to_json
from graphdebug.core.values import Json
from graphdebug.engines.base import Host
from graphdebug.engines.calls import Call
from graphdebug.engines.langgraph.callbacks import Callbacks
from graphdebug.engines.langgraph.codec import encode
from graphdebug.engines.langgraph.engine import LangGraphEngine
from graphdebug.engines.langgraph.graph_call import GraphCall
from graphdebug.engines.langgraph.private.observing import observed_by
from graphdebug.engines.langgraph.saver import SnapshotSaver
from graphdebug.engines.support.plain import plain
from graphdebug.engines.trpc import private
from graphdebug.engines.trpc.invocation import Invocation
from graphdebug.engines.trpc.messages import split_input, with_shown_messages
from graphdebug.engines.trpc.sessions import SavedSession, decoded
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
        self._agent_host = _AgentHost(host, nested_graphs)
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
    """Returns the part of a move that a Runner can't do, such as "go to a node", or ""."""
    if isinstance(move, Start) and move.skips_question:
        return "skip a question"
    if isinstance(move, Answer) and move.goto:
        return "go to a node"
    return "update the state" if isinstance(move, Answer | Edit) and move.update else ""


class _AgentHost:
    """Wraps the worker's Host, and adds the agent's session and warnings to each checkpoint."""

    def __init__(self, host: Host, nested_graphs: Collection[str]) -> None:
        """`nested_graphs` names the nodes that run a GraphAgent."""
        self.session = SavedSession()
        """The session as it was at the last checkpoint."""
        self.invocation: Invocation | None = None
        self.agent_tasks: Collection[str] = ()
        self._host, self._nested_graphs = host, nested_graphs

    def emit(self, event: Event) -> None:
        if isinstance(event, NodeEvent):
            event = dataclasses.replace(event, update=with_shown_messages(event.update))
        self._host.emit(event)

    def call(self, call: Call) -> Any:
        return self._host.call(call)

    def set_catching_up(self, is_catching_up: bool) -> None:
        self._host.set_catching_up(is_catching_up)

    def should_stream(self, node: str) -> bool:
        return self._host.should_stream(node)

    def past_snapshots(self) -> Iterable[tuple[float, Json]]:
        return self._host.past_snapshots()

    def checkpoint(
        self, report: StepReport, values: CheckpointValues, restarting: Collection[str] = ()
    ) -> None:
        warnings, state = report.warnings, values.state
        # A failed step leaves nothing in the session, unless a sibling's part of it is kept.
        if self.invocation and (report.finished or not report.failure):
            nested = [node for node in report.finished if node in self._nested_graphs]
            self.session = dataclasses.replace(
                self.invocation.saved(),
                nested_graph=nested[-1] if nested else self.session.nested_graph,
            )
            if report.kind == "step":
                # A front end shows a checkpoint's warnings only at a pause, but an event at once.
                for warning in self.invocation.warnings:
                    self._host.emit(warning.as_event())
            else:
                warnings += tuple(self.invocation.warnings)
            self.invocation.warnings.clear()
            if self.invocation.is_cut_short and not self.session.call:
                report = dataclasses.replace(
                    report, status="done", static_pause=False, next=(), next_tools=(), interrupts=()
                )
            if report.status == "done":
                state = _as_the_caller_gets_it(state, self.invocation)
        if report.interrupts and self.session.call and self.session.call.waiting:
            interrupts = _answerable_first(report.interrupts, self.session.call.waiting[-1])
            report = dataclasses.replace(report, interrupts=interrupts)
            if self.session.nested_graph:
                warnings += (_state_is_lost(self.session.nested_graph),)
        snapshot = {**values.snapshot, "session": to_json(self.session)}
        # An agent continues from its tool call when it is answered, and repeats nothing.
        restarting = [task for task in restarting if task not in self.agent_tasks]
        self._host.checkpoint(
            dataclasses.replace(report, warnings=warnings),
            dataclasses.replace(values, state=with_shown_messages(state), snapshot=snapshot),
            restarting,
        )


def _as_the_caller_gets_it(state: dict[str, Json], invocation: Invocation) -> dict[str, Json]:
    state = {**state, **plain(decoded(invocation.rewritten()))}
    is_other_reply = invocation.reply and invocation.reply != output_of(state)
    return state | {REPLY_KEY: invocation.reply} if is_other_reply else state


def _answerable_first(interrupts: tuple[Interrupt, ...], last_id: str) -> tuple[Interrupt, ...]:
    last = next(each for each in interrupts if each.id == last_id)
    reason = f"tRPC-Agent takes only the last question's answer. Answer {last.node} first"
    others = (each for each in interrupts if each is not last)
    return (last, *(dataclasses.replace(each, unanswerable=reason) for each in others))


def _state_is_lost(node: str) -> GraphWarning:
    return GraphWarning(
        node,
        f"{node} ran a GraphAgent, whose checkpoints overwrite this graph's in the session."
        " Outside graphdebug, this pause loses state that is kept here. Ask before that node",
    )
