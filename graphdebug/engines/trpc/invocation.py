"""One call of the real Runner, which may continue a call that an earlier worker began.

A call can't be entered halfway. So it starts again with its own message and the session that it
began with, which lets the agent's callbacks and filters set things up as they did then. When the
agent reaches its graph, the session and the context become those of the checkpoint.
"""

import contextlib
import dataclasses
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from typing import Any, NoReturn

from trpc_agent_sdk.context import get_invocation_ctx, new_agent_context
from trpc_agent_sdk.dsl.graph import EventUtils
from trpc_agent_sdk.events import LongRunningEvent
from trpc_agent_sdk.runners import Runner
from trpc_agent_sdk.types import Content, FunctionResponse, Part

from graphdebug.core.checkpoints import GraphWarning
from graphdebug.core.errors import UsageError
from graphdebug.core.text import listing
from graphdebug.core.values import Json
from graphdebug.engines.base import CannotContinue
from graphdebug.engines.first_call import copy_containers
from graphdebug.engines.langgraph.codec import decode
from graphdebug.engines.support.failures import message_of, traceback_of
from graphdebug.engines.trpc import FRAMEWORK, private
from graphdebug.engines.trpc.sessions import (
    EncodedValues,
    RunnerCall,
    SavedSession,
    SessionService,
    decoded,
    encoded,
    function_ids,
)
from graphdebug.engines.trpc.settings import RunnerSettings

GraphStream = Callable[..., AsyncGenerator[Any, None]]
"""Runs the watched graph, given its input, its config and the options of `astream`."""
_CUT_SHORT = GraphWarning(
    "",
    "a filter ended this call before its graph had ended. Outside graphdebug, the next turn may"
    " lack what its nodes wrote",
)
_HOOKS_RAN_AGAIN = GraphWarning(
    "",
    "this call was continued from a checkpoint, so the agent's before_agent_callback and filters"
    " started again, and the filters missed the call's earlier events",
)


class LeaveRunner(BaseException):
    """Unwinds the Runner past the agent and its filters, which would turn an error into events."""


class Invocation:
    """A subclass puts a stand-in for the graph into the agent, which calls `_run_graph`."""

    def __init__(
        self,
        agent: Any,
        graph: Any,
        settings: RunnerSettings,
        saved: SavedSession,
        stream: GraphStream,
        notify: Callable[[str], None],
    ) -> None:
        """`graph` is the agent's LangGraph, with the snapshot as its saver."""
        self.warnings: list[GraphWarning] = []
        """The warnings for the next checkpoint."""
        self.reply = ""
        """The last text that a callback or filter sent, outside the graph's own events."""
        self.is_cut_short = False
        """True if a callback or filter ended the call before its graph had ended."""
        self._agent, self._graph, self._settings, self._saved = agent, graph, settings, saved
        self._stream, self._notify = stream, notify
        self._first = saved
        """The session as this call found it."""
        self._context: Any = None
        self._has_entered_graph = self._has_left_graph = self._is_over = False
        self._graph_stream: AsyncGenerator[Any, None] | None = None
        self._continued: RunnerCall | None = None
        self._given: Any = None
        self._updates: dict[str, Any] = {}
        self._steps = 0
        self._waiting: list[str] = []
        self._error: Exception | None = None
        self._at_error: SavedSession | None = None

    async def start(self, text: str) -> None:
        await self._run(Content(role="user", parts=[Part.from_text(text=text)]))

    async def answer(self, interrupt_id: str, value: Json) -> None:
        call_id = private.CALL_PREFIX + interrupt_id
        name = _name_of_call(self._saved, call_id)
        response = FunctionResponse(id=call_id, name=name, response=value)
        await self._run(Content(role="user", parts=[Part(function_response=response)]))

    async def continue_saved(self, given: Any) -> None:
        """Continues the saved call. If that ended at a pause, its questions are asked again."""
        saved = self._saved
        # An imported thread has no call.
        call = self._continued = saved.call or RunnerCall(
            id="", message=None, state={}, delta={}, updates={}, steps=0, waiting=[]
        )
        asked = {private.CALL_PREFIX + interrupt_id for interrupt_id in call.waiting}
        own = [n for n, e in enumerate(saved.events) if e["fields"].get("invocation_id") == call.id]
        dropped = {n for n in own if function_ids(saved.events[n]) & asked}
        events = [event for n, event in enumerate(saved.events) if n not in dropped]
        # The agent would otherwise want an answer before it lets its graph run.
        state = saved.state | ({private.IS_WAITING: False} if call.waiting else {})
        self._saved = dataclasses.replace(saved, events=events, state=state, calls=saved.calls - 1)
        first_state = call.first_state
        if first_state is None:
            first_state = saved.state | {private.IS_WAITING: False}
        earlier = saved.events[: min(own, default=0)]
        self._first = SavedSession(earlier, first_state, self._saved.calls)
        self._given = given
        await self._run(call.message and Content.model_validate(call.message))

    def saved(self) -> SavedSession:
        if self._at_error:
            return self._at_error
        service, context, call = self._service, self._context, None
        if self._has_entered_graph and (self._waiting or not self._is_over):
            metadata, message = context.agent_context.metadata, context.user_content
            stored = encoded(metadata)
            call = RunnerCall(
                id=context.invocation_id,
                message=message and message.model_dump(mode="json", exclude_none=True),
                state=service.encoded(context.session.state),
                delta=service.encoded(context.actions.state_delta),
                updates=service.encoded(self._updates),
                steps=self._steps,
                waiting=list(self._waiting),
                first_state=self._first.state,
                metadata=stored,
                unstored=[str(key) for key in metadata if key not in stored],
                timeout=context.agent_context.timeout,
            )
        return SavedSession(list(service.events), dict(service.state), self._saved.calls + 1, call)

    def rewritten(self) -> EncodedValues:
        """Returns the graph's final values that a callback or filter changed in the session."""
        return {}

    def _stand_in(self) -> Any:
        """Returns the value of the agent's `graph` for this call."""
        raise NotImplementedError

    async def _run(self, message: Any) -> None:
        app, user, session, run_config, metadata = self._settings
        self._service = SessionService(self._notify)
        await self._service.restore(app, user, session, self._first)
        changes = {"graph": self._stand_in(), "filters": [self, *self._agent.filters]}
        agent = self._agent.model_copy(update=changes)
        events = Runner(app_name=app, agent=agent, session_service=self._service).run_async(
            user_id=user,
            session_id=session,
            new_message=message,
            run_config=run_config.model_copy(deep=True),
            agent_context=new_agent_context(metadata=copy_containers(metadata)),
        )
        try:
            async for event in events:
                self._receive(event)
        except LeaveRunner:
            pass
        except Exception as error:
            self._error = self._error or error
        else:
            self._is_over = not self._error
            self.is_cut_short = self._is_over and not self._has_left_graph
        finally:
            if self._graph_stream:
                # A filter that ends the call leaves the graph's nodes running.
                await self._graph_stream.aclose()
        if self.is_cut_short and self._has_entered_graph:
            self.warnings.append(_CUT_SHORT)
        if self._error:
            raise self._error if self._has_entered_graph else self._refusal(self._error)

    async def run_stream(
        self, _: Any, __: Any, handle: Callable[[], AsyncIterator[Any]]
    ) -> AsyncIterator[Any]:
        """Acts as the agent's outermost filter, and changes none of its results."""
        self._context = get_invocation_ctx()
        if self._continued and self._continued.id:
            self._context.invocation_id = self._continued.id
        async for result in handle():
            if result.error and result.rsp is None:
                # The Runner is about to fail on the missing event, and would not say why.
                self._error = self._error or result.error
            yield result

    def _receive(self, event: Any) -> None:
        name, text = self._agent.name, event.get_text()
        if isinstance(event, LongRunningEvent) and event.author == name:
            self._waiting.append(event.function_call.id.removeprefix(private.CALL_PREFIX))
        elif not self._has_entered_graph and event.is_error():
            self._error = self._error or UsageError(f"{name} refused to run: {event.error_message}")
        elif self._error or not text or event.partial:
            return
        elif not self._has_entered_graph:
            self.reply = text
            self._notify(f"before its graph ran, {name} said: {text}")
        elif self._has_left_graph and not (
            EventUtils.is_graph_event(event) and text.startswith(private.COMPLETION_TEXT)
        ):
            self.reply = text
            self._notify(f"after its graph ran, {name} said: {text}")

    def _refusal(self, error: Exception) -> UsageError:
        if isinstance(error, UsageError):
            return error
        return UsageError(
            f"{self._agent.name} failed before its graph ran: {message_of(error)}",
            traceback_of(error),
        )

    async def _run_graph(
        self, given: Any, config: dict[str, Any], **options: Any
    ) -> AsyncIterator[Any]:
        self.reply = ""
        with self._leaving_on_error():
            if call := self._continued:
                given = self._given
                self._updates, self._steps = decoded(call.updates), call.steps
                # The agent counts its steps, and gathers the updates, from what its graph streams.
                for step in range(call.steps, 0, -1):
                    yield "updates", {"": dict(self._updates)} if step == 1 else {}
                await self._restore_context(call)
            self._has_entered_graph = True
            self._on_entering_graph()
            self._graph_stream = self._stream(given, config, **options)
            async for item in self._graph_stream:
                self._on_chunk(*item[-2:])
                yield item
            self._has_left_graph = True
            self._on_leaving_graph()

    def _on_entering_graph(self) -> None:
        pass

    def _on_chunk(self, mode: str, chunk: Any) -> None:
        pass

    def _on_leaving_graph(self) -> None:
        pass

    @contextlib.contextmanager
    def _leaving_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._at_error, self._error = self.saved(), error
            raise LeaveRunner from None

    def _refuse(self, cause: str) -> NoReturn:
        """Ends the call before any node runs, because this version can't be followed."""
        self._error = FRAMEWORK.unsupported(cause)
        raise LeaveRunner

    async def _restore_context(self, call: RunnerCall) -> None:
        context = self._context
        restored = await self._service.restore(*self._settings[:3], self._saved)
        context.session.events = list(restored.events)
        _restore_values(context.session.state, call.state)
        for key, value in context.state.to_dict().items():
            # `ctx.state` still shows what a callback has just set, if a node changed that later.
            if context.session.state.get(key, value) is not value:
                context.state[key] = context.session.state[key]
        _restore_values(context.actions.state_delta, call.delta)
        if call.timeout is not None:
            context.agent_context.set_timeout(call.timeout)
            _restore_values(context.agent_context.metadata, call.metadata)
        if lost := [key for key in call.unstored if key not in context.agent_context.metadata]:
            self._error = CannotContinue(
                f"agent_context had {listing(lost)}, which could not be stored."
                " Replay from the input or decision that began this call"
            )
            raise LeaveRunner
        if private.has_hooks(self._agent):
            self.warnings.append(_HOOKS_RAN_AGAIN)


def _restore_values(live: dict[str, Any], stored: EncodedValues) -> None:
    """Makes `live` match `stored`. An object that is equal, or can't be stored, stays in place."""
    current = encoded(live)
    for key in current.keys() - stored.keys():
        del live[key]
    for key, value in stored.items():
        if key not in current or current[key] != value:
            live[key] = decode(value)


def _name_of_call(saved: SavedSession, call_id: str) -> str:
    event = next(event for event in reversed(saved.events) if call_id in function_ids(event))
    return str(event["fields"]["content"]["parts"][0]["function_response"]["name"])
