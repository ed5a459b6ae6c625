"""Follows a turn's calls, to say what each conversation holds and what each step has done."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from graphdebug.core.chat import calls_in
from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.events import Event, NodeEvent, ToolEvent
from graphdebug.core.graph import END, START, Edge, path_of
from graphdebug.core.values import Json
from graphdebug.engines.loops.conversions import Conversions
from graphdebug.engines.loops.messages import tool_message
from graphdebug.engines.loops.questions import ToolQuestion
from graphdebug.engines.loops.steps import ModelStep, ToolStep
from graphdebug.engines.loops.visits import Visit
from graphdebug.engines.support.failures import message_of

_AHEAD = 1_000_000
"""Puts the tools of a hook's agent before every call outside that hook."""


@dataclass(slots=True)
class _Conversation:
    agent: str
    request: Callable[[Conversions], list[Json]]
    """Returns the messages of the latest model call."""
    conversions: Conversions
    later: list[Json] = field(default_factory=list)


class _Request(NamedTuple):
    """A tool call that a model has asked for."""

    number: int
    """Its place in its scope. Catching up skips other scopes, so their calls must not count."""
    scope: str
    agent: str


@dataclass(slots=True)
class StepNews:
    """What has happened since the last checkpoint."""

    finished: list[str] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    restarting: list[str] = field(default_factory=list)


class Progress:
    def __init__(self, agent: str, messages: list[Json], conversions: Conversions) -> None:
        self.news = StepNews()
        self._conversations = {"": _Conversation(agent, lambda _: messages, conversions)}
        self._requests: dict[str, _Request] = {}
        self._request_counts = Counter[str]()
        self._answers: dict[str, list[Json]] = {}
        self._askers: set[str] = set()

    @property
    def agent(self) -> str:
        return self._conversations[""].agent

    def messages(self) -> dict[str, list[Json]]:
        """Returns each running conversation, by its scope."""
        return {
            scope: each.request(each.conversions) + each.later
            for scope, each in self._conversations.items()
        }

    def rank(self, visit: Visit) -> int:
        """Orders calls that wait side by side: guardrails, then tools as the model listed them."""
        if isinstance(visit.step, ToolStep) and visit.step.call_id in self._requests:
            number = self._requests[visit.step.call_id].number
            return number - _AHEAD if visit.hooks else number
        is_aside = isinstance(visit.step, ModelStep) and visit.step.is_aside
        return 0 if is_aside else self._request_counts[visit.scope] + 1

    def requester_of(self, call_id: str) -> str:
        """Returns the agent whose model has asked for a tool call."""
        return request.agent if (request := self._requests.get(call_id)) else self.agent

    def answers_to(self, call_id: str) -> tuple[list[Json], bool]:
        """Returns a tool call's answers, and True if the tool itself has asked."""
        return self._answers.get(call_id, []), call_id in self._askers

    def interrupt_for(self, question: ToolQuestion) -> Interrupt:
        number, scope, _ = self._requests.get(question.call_id) or _Request(0, "", "")
        return Interrupt(
            f"{path_of(scope, question.tool)}-{number or question.call_id}",
            question.tool,
            question.payload,
            tuple(scope.split("/")) if scope else (),
            schema=question.schema,
        )

    def note_question(self, question: ToolQuestion) -> None:
        if request := self._requests.get(question.call_id):
            self._add_edge(request.scope, request.agent, question.tool)

    def note_answers(self, answers: dict[str, Json]) -> None:
        for call_id, answer in answers.items():
            self._answers[call_id] = [*self._answers.get(call_id, ()), answer]

    def note_arrival(self, visit: Visit) -> None:
        step, scope = visit.step, visit.scope
        if isinstance(step, ToolStep):
            self._add_edge(scope, step.agent, step.name)
        elif isinstance(step, ModelStep) and not step.is_aside:
            before = self._conversations.get(scope)
            if not before or before.agent != step.agent:
                self._add_edge(scope, before.agent if before else START, step.agent)
            conversions = before.conversions if before else Conversions()
            self._conversations[scope] = _Conversation(step.agent, step.messages, conversions)

    def note_end(self, visit: Visit, ms: float) -> list[Event]:
        """Returns the events for a call that has ended."""
        step, path, outcome = visit.step, visit.path, visit.outcome
        has_raised = isinstance(outcome, BaseException)
        events: list[Event] = []
        if isinstance(step, ToolStep):
            if step.asks(outcome):
                self._askers.add(step.call_id)
                if not step.inner_agent:  # An agent goes on from its question.
                    self.news.restarting.append(visit.location.task)
                return []
            error = outcome if has_raised else step.handled_error
            content = message_of(outcome) if has_raised else step.shown(outcome)
            event = ToolEvent(path, step.name, step.args, ms)
            if error:
                event.error = message_of(error)
            else:
                event.result = content
            events.append(event)
            said = tool_message(step.call_id, step.name, content)
            if inner := self._conversations.pop(path, None):
                self._add_edge(path, inner.agent, END)
            self._add_edge(visit.scope, step.name, step.agent)
        elif isinstance(step, ModelStep) and not has_raised:
            said = step.shown(outcome)
            self._note_requests(visit, step.agent, said)
        else:
            return []
        if not (isinstance(step, ModelStep) and step.is_aside):
            conversation = self._conversations.get(visit.scope)
            if conversation and step.agent == conversation.agent:
                conversation.later.append(said)
        if not has_raised:
            self.news.finished.append(path)
            events.append(NodeEvent(path, ms, {"messages": [said]}))
        return events

    def _note_requests(self, visit: Visit, agent: str, reply: Json) -> None:
        scope = visit.scope
        for number, call in enumerate(calls_in(reply), self._request_counts[scope] + 1):
            self._requests[call["id"]] = _Request(number, scope, agent)
            if not visit.hooks:  # Catching up skips a hook's calls too.
                self._request_counts[scope] = number
            # Some servers use an id again in a later reply.
            self._answers.pop(call["id"], None)
            self._askers.discard(call["id"])

    def _add_edge(self, scope: str, source: str, target: str) -> None:
        self.news.edges.append(Edge(path_of(scope, source), path_of(scope, target)))
