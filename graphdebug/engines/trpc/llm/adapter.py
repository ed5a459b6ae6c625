"""Runs a turn with the real Runner, and calls it again with each answer."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from trpc_agent_sdk.context import new_agent_context
from trpc_agent_sdk.events import Event, LongRunningEvent
from trpc_agent_sdk.runners import Runner
from trpc_agent_sdk.sessions import InMemorySessionService
from trpc_agent_sdk.types import Content, FunctionResponse, Part

from graphdebug.core.engine_specs import TRPC_LLM
from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.values import Json
from graphdebug.engines.base import Host
from graphdebug.engines.first_call import copy_containers
from graphdebug.engines.loops.adapter import Adapter, AgentInfo, TurnEnd
from graphdebug.engines.loops.engine import LoopEngine
from graphdebug.engines.loops.messages import Passage, message
from graphdebug.engines.loops.questions import ToolQuestion
from graphdebug.engines.loops.turn import Turn
from graphdebug.engines.support.plain import plain
from graphdebug.engines.trpc.llm import hooks, messages
from graphdebug.engines.trpc.llm.agents import check_team, inspect_agent
from graphdebug.engines.trpc.llm.session import SessionContext
from graphdebug.engines.trpc.messages import split_input
from graphdebug.engines.trpc.settings import RunnerSettings, settings_for

_STATUS = {"anyOf": [{"enum": ["approved", "rejected"]}, {}]}
_RESPONSE = {"type": "object", "properties": {"status": _STATUS}, "additionalProperties": True}
"""Only a model reads the response, so any object will do. The framework's examples use a status."""


class AgentError(Exception):
    """An error that ended the agent's call. The Runner gives it as an event."""


def llm_engine(agent: Any, launch: Launch, host: Host) -> LoopEngine:
    check_team(agent)
    hooks.install()
    adapter = LlmAdapter(agent, settings_for(agent, launch))
    # `--context` has only settings here, so another value of it must not empty the session.
    return LoopEngine(adapter, dataclasses.replace(launch, context=None), host)


class LlmAdapter(Adapter):
    spec = TRPC_LLM
    context_key = "session"

    def __init__(self, root: Any, settings: RunnerSettings) -> None:
        self.root, self._settings = root, settings

    def inspect(self, agent: Any) -> AgentInfo:
        return inspect_agent(agent)

    def new_context(self, given: Json) -> SessionContext:
        return SessionContext(self.context_key, self._settings.metadata)

    def with_input(self, history: list[Json], given: Json) -> list[Json]:
        return [*history, *self.items_for(message("human", split_input(given)[0]))]

    def passages(self, history: Sequence[Json]) -> Iterator[Passage]:
        return messages.passages(history, self.root.name)

    def items_for(self, message: Json) -> list[Json]:
        return [messages.event_for(message, self.root.name)]

    def lets_tool_run(self, answer: Json) -> bool:
        return False  # It has run before it asks.

    async def run(self, turn: Turn) -> TurnEnd:
        if not turn.history or turn.history[-1]["author"] != "user":
            raise UsageError("a turn starts with a user's message. Put one at the end of messages")
        *history, last = turn.conversions.load(
            turn.history, lambda each: messages.load(Event, each)
        )
        sent = await self._call_runner(turn, history, last.content)
        while waiting := [each for each in sent if isinstance(each, LongRunningEvent)]:
            answers = await turn.ask(list(map(_question_in, waiting)), needs_all=True)
            parts = [_response_to(each.function_call, answers) for each in waiting]
            sent = await self._call_runner(turn, history, Content(role="user", parts=parts))
        said = [text for each in sent if (text := _text_in(each))]
        stays = self._settings.run_config.start_from_last_agent
        agent = turn.progress.agent if stays else self.root.name
        return TurnEnd(
            turn.conversions.dump(history, messages.dump), said[-1] if said else "", agent
        )

    async def _call_runner(self, turn: Turn, history: list[Any], content: Any) -> list[Any]:
        """Returns the events that a program would get, and updates `history` and the state."""
        settings, shared, service = self._settings, turn.shared, InMemorySessionService()
        assert isinstance(shared, SessionContext)
        ids = {"user_id": settings.user, "session_id": settings.session}
        session = await service.create_session(app_name=settings.app, state=shared.value, **ids)
        session.events = list(history)
        session.conversation_count = sum(each.author == "user" for each in history)
        await service.update_session(session)
        hooks.own_service.set(service)
        runner = Runner(app_name=settings.app, agent=self.root, session_service=service)
        stream = runner.run_async(
            new_message=content,
            run_config=settings.run_config,
            agent_context=new_agent_context(metadata=shared.metadata),
            **ids,
        )
        sent = [each async for each in stream]
        for each in sent:
            # A tool's error goes to the model, and the call goes on.
            if each.is_error() and not each.get_function_responses():
                raise AgentError(f"{each.error_code}: {each.error_message}")
        session = await service.get_session(app_name=settings.app, **ids)
        history[:] = session.events
        shared.end_call(session.state)
        return sent


def _question_in(event: Any) -> ToolQuestion:
    call, pending = event.function_call, plain(event.function_response.response)
    return ToolQuestion(call.id, call.name, plain(call.args or {}), [_RESPONSE], pending)


def _response_to(call: Any, answers: dict[str, Json]) -> Any:
    answer = copy_containers(answers[call.id])
    return Part(function_response=FunctionResponse(id=call.id, name=call.name, response=answer))


def _text_in(event: Any) -> str:
    parts = event.content.parts if event.content and not event.partial else None
    return "".join(part.text or "" for part in parts or () if not part.thought)
