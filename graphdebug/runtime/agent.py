"""A node that talks to a model. Each model call and each tool call is a step of its own."""

import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

from pydantic import BaseModel, TypeAdapter, ValidationError

from graphdebug.core.clock import clock
from graphdebug.core.text import listing
from graphdebug.runtime.context import Callback, Context
from graphdebug.runtime.copies import detached
from graphdebug.runtime.errors import GraphError, ModelError, complaints
from graphdebug.runtime.interrupts import interrupt
from graphdebug.runtime.messages import Message, ToolCall, calls_without_results
from graphdebug.runtime.models import Model, next_message
from graphdebug.runtime.nodes import NodeProgress, RuntimeNode, as_update
from graphdebug.runtime.state import Values
from graphdebug.runtime.tasks import Attempt, NodeTask
from graphdebug.runtime.tools import Tool, ToolResult

_MESSAGES = TypeAdapter(list[Message])
_APPROVAL_TITLE = "Confirmation required"


class Approval(BaseModel):
    """Whether the tool may run."""

    approved: bool
    note: str = ""


class AgentMemory(TypedDict):
    private: list[Message] | None
    """The agent's own conversation, or None where it uses the state's."""
    start: int
    """How many messages there were before this visit."""


class LineRange(NamedTuple):
    """A range of lines in a file."""

    file: str
    first: int
    last: int


@dataclass(kw_only=True)
class AgentNode(RuntimeNode):
    kind: str
    model: Model
    instructions: str
    input: Callback | None
    output: Callback | str | None
    tools: dict[str, Tool]
    needs_approval: frozenset[str]
    external: frozenset[str]
    declared_at: LineRange

    def step(self, state: Any, attempt: Attempt) -> NodeProgress | Awaitable[NodeProgress]:
        memory = attempt.task.memory or self._first_memory(state, attempt.context)
        conversation = _conversation(vars(state), memory)
        if call := self._next_call(conversation):
            return self._call_tool(call, state, memory, attempt)
        return self._after(self._ask_model(conversation, attempt), {}, state, memory)

    def conclusion(self, view: Callable[[], Any], memory: Any, context: Context) -> Values:
        if memory is None:
            return {}  # A stub has taken the node's place.
        state = view()
        added = _conversation(vars(state), memory)[memory["start"] :]
        if isinstance(self.output, Callback):
            return as_update(self.output(context, state, added), state)
        if self.output:
            replies = [message.content for message in added if message.type == "ai"]
            return {self.output: replies[-1] if replies else ""}
        return {"messages": added} if self.input else {}

    def next_tool(self, values: Values, memory: Any) -> str | None:
        if memory is None and self.input:
            return None
        call = self._next_call(_conversation(values, memory) if memory else values["messages"])
        return call.name if call else None

    def skips_approval(self, task: NodeTask, values: Values) -> bool:
        asked = task.question.payload if task.question else None
        is_approval = isinstance(asked, dict) and asked.get("title") == _APPROVAL_TITLE
        tool = self.next_tool(values, task.memory) if is_approval else None
        return tool is not None and tool not in self.needs_approval

    def _first_memory(self, state: Any, context: Context) -> AgentMemory:
        if not self.input:
            return {"private": None, "start": len(state.messages)}
        given = self.input(context, state)
        if isinstance(given, str):
            given = [Message(type="human", content=given)]
        try:
            messages = detached(_MESSAGES.validate_python(given), "the input")
        except ValidationError as error:
            raise GraphError(
                f"its input mapper gave no conversation ({complaints(error)})."
                " Return text or a list of messages"
            ) from None
        return {"private": messages, "start": len(messages)}

    def _next_call(self, conversation: list[Message]) -> ToolCall | None:
        own = (call for call in calls_without_results(conversation) if call.name in self.tools)
        return next((call for call in own if call.name not in self.external), None)

    def _ask_model(self, conversation: list[Message], attempt: Attempt) -> Message:
        if waiting := calls_without_results(conversation):
            raise GraphError(
                f"the call {waiting[0].id} to {waiting[0].name} has no result. Before this node"
                ' runs, add Message(type="tool", tool_call_id=..., content=...) to its messages'
            )
        if self.instructions:
            conversation = [Message(type="system", content=self.instructions), *conversation]
        reply = next_message(self.model, conversation, list(self.tools.values()), attempt)
        # Checked now, so that a retry asks the model again instead of failing the same way.
        for call in reply.tool_calls:
            if call.name not in self.tools:
                raise ModelError(
                    f"the model called {call.name!r}, which is not one of this node's tools"
                    f" ({listing(self.tools)}). Resume to ask the model again"
                )
            self.tools[call.name].checked(call.args)
        return reply

    def _call_tool(
        self, call: ToolCall, state: Any, memory: AgentMemory, attempt: Attempt
    ) -> NodeProgress | Awaitable[NodeProgress]:
        tool = self.tools[call.name]
        arguments = tool.checked(call.args)

        def answered(result: ToolResult) -> NodeProgress:
            message = Message(type="tool", tool_call_id=call.id, content=result.text)
            return self._after(message, dict(result.update), state, memory)

        if call.name in self.needs_approval:
            question = {"title": _APPROVAL_TITLE, "tool": call.name, "args": call.args}
            approval = interrupt(question, response_schema=Approval)
            if not approval.approved:
                note = f" Their note: {approval.note}" if approval.note else ""
                return answered(ToolResult(f"The user declined this call.{note}"))

        watch = _Stopwatch(call, attempt)
        with watch.reporting_errors():
            returned = attempt.observer.run_tool(
                attempt,
                call,
                state,
                lambda: tool.call(arguments, state, attempt.context),
                takes_state=tool.takes_state,
            )
        if not inspect.isawaitable(returned):
            return answered(watch.report(returned))

        async def awaited() -> NodeProgress:
            with watch.reporting_errors():
                result = await returned
            return answered(watch.report(result))

        return awaited()

    def _after(
        self, message: Message, update: Values, state: Any, memory: AgentMemory
    ) -> NodeProgress:
        conversation = [*_conversation(vars(state), memory), message]
        if memory["private"] is None:
            update = {**update, "messages": [message, *update.get("messages", ())]}
        else:
            memory = {"private": conversation, "start": memory["start"]}
        # External calls are left for another node to answer, which ends this visit.
        has_more = self._next_call(conversation) or (
            message.type == "tool" and not calls_without_results(conversation)
        )
        return NodeProgress(update, finished=not has_more, memory=memory)


class _Stopwatch:
    """Times a tool call, and tells the observer how it ended."""

    def __init__(self, call: ToolCall, attempt: Attempt) -> None:
        self._call, self._attempt, self._started = call, attempt, clock.now()

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._tell(error)
            raise

    def report(self, returned: Any) -> ToolResult:
        result = returned if isinstance(returned, ToolResult) else ToolResult(returned)
        self._tell(result.value)
        return result

    def _tell(self, outcome: Any) -> None:
        seconds = clock.now() - self._started
        self._attempt.observer.on_tool(self._attempt.task.node, self._call, outcome, seconds)


def _conversation(values: Values, memory: AgentMemory) -> list[Message]:
    return values["messages"] if memory["private"] is None else memory["private"]
