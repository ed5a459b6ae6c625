"""Runs a turn of an agent or a prompt, and resumes it from each pause."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from genkit import ActionKind, ExecutablePrompt, Message, respond_to_interrupt, restart_tool
from genkit.plugin_api import to_json_schema
from pydantic import ValidationError

from graphdebug.core.checkpoints import Change
from graphdebug.core.engine_specs import GENKIT
from graphdebug.core.errors import UsageError
from graphdebug.core.events import NoticeEvent
from graphdebug.core.launch import Launch
from graphdebug.core.paths import format_path
from graphdebug.core.text import brief, listing
from graphdebug.core.values import Json
from graphdebug.engines.base import Host
from graphdebug.engines.first_call import copy_containers
from graphdebug.engines.genkit import hooks, messages, private
from graphdebug.engines.genkit.agents import inspect_agent
from graphdebug.engines.genkit.messages import wire_form
from graphdebug.engines.loops.adapter import Adapter, AgentInfo, TurnEnd
from graphdebug.engines.loops.context import Fields, SharedContext
from graphdebug.engines.loops.messages import Passage
from graphdebug.engines.loops.questions import (
    REJECT,
    RESPOND,
    ToolQuestion,
    edit_option,
    option,
)
from graphdebug.engines.loops.steps import codec
from graphdebug.engines.loops.turn import Turn
from graphdebug.engines.support.edits import describe_errors
from graphdebug.engines.support.event_loop import run_on_loop
from graphdebug.engines.support.plain import plain

_APPROVE = option(
    "approve", optional={"metadata": {"type": "object"}}, aliases=("yes", "y", "true")
)
_ASKED_BY_MIDDLEWARE = "Tool not in approved list"
_CUSTOM_PREFIX = "custom."


class GenerationFailed(Exception):
    """Genkit has ended a turn with an error of its own, such as too many tool calls."""


class _Reply(NamedTuple):
    messages: list[Any]
    output: Any
    error: Any


def adapter_for(target: Any, launch: Launch, host: Host) -> Adapter:
    """Returns the adapter for a target. Raises UsageError for a flow or a custom agent."""
    config = launch.given_config()
    if isinstance(target, private.Genkit):
        target = _prompt_on(target, config.pop("prompt", None), host)
    if config:
        host.emit(NoticeEvent("", f"Genkit is not given --config's {listing(config)}"))
    if isinstance(target, ExecutablePrompt):
        return _PromptAdapter(target, launch)
    is_agent = isinstance(target, private.Agent)
    if is_agent and run_on_loop(private.prompt_of(target)):
        return _AgentAdapter(target, launch)
    raise UsageError(
        f"{target.name} is a {'custom agent' if is_agent else 'flow'}, which can't be stepped: it"
        " has no checkpoints, so its own code would run again at each resume."
        " Name an agent, a prompt, or the Genkit object, as in app.py:ai"
    )


def _prompt_on(ai: Any, name: str | None, host: Host) -> Any:
    if name:
        return ai.prompt(name)
    tools = list(run_on_loop(ai.registry.resolve_actions_by_kind(ActionKind.TOOL)))
    if not ai.registry.lookup_value("defaultModel", "defaultModel"):
        raise UsageError(
            "the Genkit object has no default model. Name an agent or a prompt, or pick a prompt"
            """ file with --config '{"prompt": "NAME"}'"""
        )
    host.emit(
        NoticeEvent(
            "",
            f"this runs ai.generate with the default model and {listing(tools) or 'no tools'}."
            " The program's own calls may give it other tools, or a system prompt",
        )
    )
    return ai.define_prompt(tools=tools)


class _GenkitAdapter(Adapter):
    spec = GENKIT
    context_key = "session"
    shares_context = False
    allows_edits = True

    def __init__(self, root: Any, launch: Launch) -> None:
        self.root, self._launch = root, launch
        if not isinstance(launch.context, Mapping | None):
            kind = type(launch.context).__name__
            raise UsageError(f"Genkit's context is a dict, not a {kind}. Give a dict")
        self._action_context = dict(launch.context or {})
        self._first_state = self._action_context.pop("state", None)
        tools = inspect_agent(root).tools
        self._only_ask = {each.name for each in tools if private.only_asks(each.function)}

    def inspect(self, agent: Any) -> AgentInfo:
        return inspect_agent(agent)

    def new_context(self, given: Json) -> SharedContext:
        return _SessionStateContext(self.context_key, self.context_type, self._first_state)

    def passages(self, history: Sequence[Json]) -> Iterator[Passage]:
        return messages.passages(history)

    def items_for(self, message: Json) -> list[Json]:
        try:
            return [wire_form(Message.model_validate(x)) for x in messages.items_for(message)]
        except ValidationError as error:
            raise UsageError(
                f"Genkit takes no such message ({describe_errors(error)}). Give text as its content"
            ) from None

    async def run(self, turn: Turn) -> TurnEnd:
        assert isinstance(turn.shared, _SessionStateContext)
        run = hooks.HookedRun(turn, turn.shared.follow)
        hooks.current_run.set(run)
        try:
            history = turn.conversions.load(turn.history, _message_from)
            reply = await self._generate(turn, history, None)
            while not reply.error and (waiting := reply.messages[-1].interrupts):
                resume = await self._resume_for(turn, waiting)
                reply = await self._generate(turn, reply.messages, resume)
        finally:
            for task in run.tasks:
                task.cancel()
        if reply.error:
            raise run.error or GenerationFailed(reply.error.message)
        return TurnEnd(turn.conversions.dump(reply.messages, wire_form), reply.output, turn.agent)

    @abstractmethod
    async def _generate(self, turn: Turn, history: list[Any], resume: Any) -> _Reply:
        """Runs up to the next pause, or to the end."""

    async def _resume_for(self, turn: Turn, waiting: list[Any]) -> Any:
        questions = [self._question(wire_form(part)) for part in waiting]
        answers = await turn.ask(questions, needs_all=True)
        results, restarts = [], []
        for part, question in zip(waiting, questions, strict=True):
            answer = answers[question.call_id]
            if answer["type"] in ("approve", "edit"):
                metadata = _approval_for(question) | answer.get("metadata", {})
                restarts.append(
                    restart_tool(
                        interrupt=part,
                        replace_input=answer.get("args"),
                        resumed_metadata=metadata or None,
                    )
                )
            else:
                results.append(respond_to_interrupt(_result_for(answer), interrupt=part))
        return private.resume_options_to_resume(
            resume_respond=results or None, resume_restart=restarts or None
        )

    def _question(self, part: Json) -> ToolQuestion:
        call, metadata = messages.call_in(part), part["metadata"]["interrupt"]
        options = [REJECT, RESPOND]
        if call["name"] not in self._only_ask:
            options.insert(0, _APPROVE)
            if self.allows_edits:
                options.append(edit_option(call["args"]))
        said = None if metadata is True else metadata
        return ToolQuestion(call["id"], call["name"], call["args"], options, said)


class _AgentAdapter(_GenkitAdapter):
    allows_edits = False  # An agent refuses a restart with other arguments.

    def __init__(self, root: Any, launch: Launch) -> None:
        super().__init__(root, launch)
        self._agent = private.without_store(root)
        self.context_type = private.state_schema_of(root)

    async def _generate(self, turn: Turn, history: list[Any], resume: Any) -> _Reply:
        state = turn.context.model_copy(
            update={"session_id": self._launch.session, "messages": history}
        )
        ended = await self._agent.run(
            private.AgentInput(resume=resume),
            init=private.AgentInit(state=state),
            context=self._action_context or None,
        )
        output = ended.response
        if output.error:
            return _Reply([], None, output.error)
        # A transform may have changed what a client gets back, and sends with its next message.
        turn.shared.value = output.state
        return _Reply(output.state.messages, output.message.text, None)


class _PromptAdapter(_GenkitAdapter):
    def __init__(self, root: Any, launch: Launch) -> None:
        super().__init__(root, launch)
        declared = run_on_loop(private.prompt_settings(root)).input_schema
        schema = to_json_schema(declared) if declared else {}
        self._variables: dict[str, Json] = schema.get("properties") or {}
        self._required: list[str] = schema.get("required") or []
        if self._variables:
            self.input_schema = schema

    def with_input(self, history: list[Json], given: Json) -> list[Json]:
        """Takes the template's variables, messages, or both."""
        given = {} if given is None else given
        if not isinstance(given, dict):
            raise UsageError(
                f"a prompt takes an object, not {brief(given, 40)}. Give its variables"
            )
        is_follow_up = history and given.keys() == {"messages"}
        if not is_follow_up and (missing := [key for key in self._required if key not in given]):
            raise UsageError(f"the prompt needs {listing(missing)}. Give that in --input")
        if said := given.get("messages"):
            return super().with_input(history, {"messages": said})
        return history

    async def _generate(self, turn: Turn, history: list[Any], resume: Any) -> _Reply:
        variables = {key: value for key, value in (turn.input or {}).items() if key != "messages"}
        context = self._action_context or None
        said = [each for each in history if each.role != "system"]
        registry, options = await private.prepare_prompt(
            prompt=self.root, input=variables, opts={"messages": said, "context": context}
        )
        if resume:
            options.messages, options.resume = history, resume
        elif not variables and any(each.role == "model" for each in history):
            # A message that follows a reply continues the conversation, without the template.
            system = [each for each in options.messages if each.role == "system"]
            options.messages = history if len(said) < len(history) else system + history
        response = await private.generate_action(registry, options, context=context)
        if response.error or response.interrupts:
            return _Reply(response.messages, None, response.error)
        is_structured = options.output and options.output.format not in (None, "text")
        return _Reply(response.messages, response.output if is_structured else response.text, None)


def _message_from(item: Json) -> Message:
    # Validation keeps a tool's input and output as they are, and a hook may change them in place.
    return Message.model_validate(copy_containers(item))


def _approval_for(question: ToolQuestion) -> dict[str, Json]:
    """Returns the metadata without which the ToolApproval middleware would ask again."""
    said = question.metadata.get("message") if isinstance(question.metadata, dict) else ""
    return {"tool_approved": True} if str(said).startswith(_ASKED_BY_MIDDLEWARE) else {}


def _result_for(answer: Json) -> Json:
    """Returns the tool result for an answer. Genkit has no rejection, so that is a result too."""
    if answer["type"] == "respond":
        return answer["result"]
    if answer.get("message"):
        return {"status": "declined", "message": answer["message"]}
    return {"status": "declined"}


class _SessionStateContext(SharedContext):
    """A context whose value is a SessionState. During a run, that is Genkit's own object."""

    def __init__(self, key: str, schema: Any, custom: Json) -> None:
        """Raises UsageError if `custom` does not fit the agent's `state_schema`."""
        super().__init__(key, None, custom)
        self.value = private.SessionState(custom=self.value, artifacts=[])
        self._schema = schema
        self._check("the state in --context does not fit")

    def follow(self, session: Any) -> None:
        if (state := session.session_state) is not self.value:
            state.custom, state.artifacts = self.value.custom, self.value.artifacts
            self.value = state

    def shown(self) -> Json:
        custom, artifacts = self.value.custom, self.value.artifacts or ()
        if custom is None and not artifacts:
            return None
        return {"custom": plain(custom), "artifacts": [wire_form(each) for each in artifacts]}

    def restore(self, stored: Fields) -> None:
        now, live = self.encode(), self._fields()
        if now == stored:
            return
        new = {k: live[k] if now.get(k, ()) == v else codec.decode(v) for k, v in stored.items()}
        items = {
            key.removeprefix(_CUSTOM_PREFIX): new[key]
            for key in new
            if key.startswith(_CUSTOM_PREFIX)
        }
        self.value.custom, self.value.artifacts = items or new["custom"], new["artifacts"]

    def edit(self, change: Change) -> None:
        if change.path[1:2] != ("custom",):
            raise UsageError(f"{format_path(change.path)} is only shown. Edit {self._key}.custom")
        super().edit(change)
        self._check(f"{format_path(change.path)} can't be {brief(change.value, 60)}")

    def _check(self, problem: str) -> None:
        try:
            if self._schema and self.value.custom is not None:
                self._schema.model_validate(self.value.custom)
        except ValidationError as error:
            raise UsageError(
                f"{problem} ({describe_errors(error)}). Give what {self._schema.__name__} takes"
            ) from None

    def _fields(self) -> dict[str, Any]:
        """Splits a dict by its keys, so that tools which change different keys don't conflict."""
        custom, fields = self.value.custom, {"artifacts": self.value.artifacts or []}
        if type(custom) is dict and all(type(key) is str for key in custom):
            return (
                fields
                | {"custom": {}}
                | {f"{_CUSTOM_PREFIX}{key}": item for key, item in custom.items()}
            )
        return fields | {"custom": custom}
