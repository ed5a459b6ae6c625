"""One call of the real Runner, which may continue a call that an earlier worker began."""

import dataclasses
from collections.abc import AsyncIterator, Callable
from typing import Any, NamedTuple, NoReturn

from trpc_agent_sdk.dsl.graph import CompiledStateGraph
from trpc_agent_sdk.events import LongRunningEvent
from trpc_agent_sdk.runners import Runner
from trpc_agent_sdk.types import Content, FunctionResponse, Part

from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json
from graphdebug.engines.trpc import FRAMEWORK, private
from graphdebug.engines.trpc.sessions import (
    SavedCall,
    SavedSession,
    SessionService,
    decoded,
    function_ids,
)

Stream = Callable[[Any, dict[str, Any], Any], AsyncIterator[Any]]
"""Runs the watched graph, given its input, its config and the stream modes."""


class SessionAddress(NamedTuple):
    app: str
    user: str
    session: str


class _GraphRaised(BaseException):
    """Carries a node's exception past the GraphAgent, which would turn it into an event."""


class _GuardedGraph:
    """Stands in for the agent's LangGraph, which may be read but only run through our hook."""

    def __init__(self, graph: Any, refuse: Callable[[str], NoReturn]) -> None:
        self._graph, self._refuse = graph, refuse

    def __getattr__(self, name: str) -> Any:
        if name.removeprefix("a").startswith(("stream", "invoke", "batch")):
            self._refuse("the hook on CompiledStateGraph.astream no longer fires")
        return getattr(self._graph, name)


class _ObservedGraph(CompiledStateGraph):  # type: ignore[misc, unused-ignore]
    def __init__(self, agent: Any, stream: Stream, refuse: Callable[[str], NoReturn]) -> None:
        super().__init__(_GuardedGraph(private.langgraph_of(agent), refuse), agent.graph.source)
        self._stream = stream

    def astream(self, graph_input: Any, config: dict[str, Any], *, stream_mode: Any) -> Any:
        return self._stream(graph_input, config, stream_mode)


class Invocation:
    def __init__(
        self, agent: Any, saved: SavedSession, stream: Stream, notify: Callable[[str], None]
    ) -> None:
        self._agent, self._saved, self._stream, self._notify = agent, saved, stream, notify
        self._context: Any = None
        self._continued: SavedCall | None = None
        self._given: Any = None
        self._updates: dict[str, Any] = {}
        self._steps = 0
        self._waiting: list[str] = []
        self.loses_checkpoints = False
        """True if the session drops what this graph sets, and the user has not been warned yet."""
        self._is_over = False
        self._error: Exception | None = None
        self._at_error: SavedSession | None = None

    @property
    def has_run_graph(self) -> bool:
        """False if one of the agent's callbacks ended the call before its graph started."""
        return self._context is not None

    async def start(self, address: SessionAddress, text: str) -> None:
        await self._run(address, Content(role="user", parts=[Part.from_text(text=text)]))

    async def answer(self, address: SessionAddress, interrupt_id: str, value: Json) -> None:
        call_id = private.CALL_PREFIX + interrupt_id
        name = _name_of_call(self._saved, call_id)
        response = FunctionResponse(id=call_id, name=name, response=value)
        await self._run(address, Content(role="user", parts=[Part(function_response=response)]))

    async def continue_saved(self, address: SessionAddress, given: Any) -> None:
        """Continues the saved call. If that ended at a pause, its questions are asked again."""
        call = self._continued = self._saved.call
        assert call, "a turn that has ended has nothing to continue"
        asked = {private.CALL_PREFIX + interrupt_id for interrupt_id in call.waiting}
        events = [
            event
            for event in self._saved.events
            if not (event["fields"].get("invocation_id") == call.id and function_ids(event) & asked)
        ]
        # The agent would otherwise want an answer before it lets its graph run.
        state = {**self._saved.state, private.IS_WAITING: False}
        self._saved = dataclasses.replace(
            self._saved, events=events, state=state, calls=self._saved.calls - 1
        )
        self._given = given
        await self._run(address, None)

    def saved(self) -> SavedSession:
        if self._at_error:
            return self._at_error
        service, context, call = self._service, self._context, None
        if context and (self._waiting or not self._is_over):
            call = SavedCall(
                context.invocation_id,
                context.user_content.model_dump(mode="json", exclude_none=True),
                service.encoded(context.session.state),
                service.encoded(context.actions.state_delta),
                service.encoded(self._updates),
                self._steps,
                list(self._waiting),
            )
        return SavedSession(list(service.events), dict(service.state), self._saved.calls + 1, call)

    async def _run(self, address: SessionAddress, message: Any) -> None:
        self._service = SessionService(self._saved, self._notify)
        await self._service.restore(*address)
        changes: dict[str, Any] = {
            "graph": _ObservedGraph(self._agent, self._run_graph, self._refuse)
        }
        if self._continued:
            changes["filters"] = private.filters_once_begun(self._agent)
        agent = self._agent.model_copy(update=changes)
        runner = Runner(app_name=address.app, agent=agent, session_service=self._service)
        refusal = ""
        try:
            async for event in runner.run_async(
                user_id=address.user, session_id=address.session, new_message=message
            ):
                if isinstance(event, LongRunningEvent) and event.author == agent.name:
                    self._waiting.append(event.function_call.id.removeprefix(private.CALL_PREFIX))
                elif not self.has_run_graph and event.is_error():
                    refusal = event.error_message
                elif not (self.has_run_graph or self._error) and event.get_text():
                    self._notify(f"before its graph ran, {agent.name} said: {event.get_text()}")
        except _GraphRaised:
            pass
        if self._error:
            raise self._error
        if refusal:
            raise UsageError(f"{agent.name} refused to run: {refusal}")
        self._is_over = True

    async def _run_graph(
        self, given: Any, config: dict[str, Any], modes: Any
    ) -> AsyncIterator[Any]:
        if "invocation_context" not in config["configurable"]:
            self._refuse("its graph's config has no invocation_context")
        context = self._context = config["configurable"]["invocation_context"]
        if call := self._continued:
            given = self._given
            self._restore_context(call)
            # The agent counts its steps, and gathers the updates, from what its graph streams.
            for step in range(call.steps, 0, -1):
                yield "updates", {"": dict(self._updates)} if step == 1 else {}
        # By this key the agent knows that its graph has the earlier turns' messages already.
        context.state[private.CHECKPOINTS] = {}
        self.loses_checkpoints = private.CHECKPOINTS not in context.actions.state_delta
        try:
            async for mode, chunk in self._stream(given, config, modes):
                if mode == "updates" and not chunk.get("__interrupt__"):
                    self._count(chunk)
                yield mode, chunk
        except Exception as error:
            self._at_error, self._error = self.saved(), error
            raise _GraphRaised from None

    def _refuse(self, cause: str) -> NoReturn:
        """Ends the call before any node runs, because this version can't be followed."""
        self._error = FRAMEWORK.unsupported(cause)
        raise _GraphRaised

    def _restore_context(self, call: SavedCall) -> None:
        context = self._context
        context.invocation_id = call.id
        context.user_content = Content.model_validate(call.message)
        context.session.state.clear()
        context.session.state.update(decoded(call.state))
        context.actions.state_delta.update(decoded(call.delta))
        self._updates, self._steps = decoded(call.updates), call.steps

    def _count(self, chunk: dict[str, Any]) -> None:
        self._steps += 1
        for update in chunk.values():
            if isinstance(update, dict):
                self._updates.update(update)


def _name_of_call(saved: SavedSession, call_id: str) -> str:
    event = next(event for event in reversed(saved.events) if call_id in function_ids(event))
    return str(event["fields"]["content"]["parts"][0]["function_response"]["name"])
