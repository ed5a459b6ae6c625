"""Runs a turn with `Agent.run`, and resumes it from each pause."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_ai import (
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    ToolApproved,
    ToolDenied,
    UsageLimits,
)

from graphdebug.core.engine_specs import PYDANTIC_AI
from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.text import listing
from graphdebug.core.values import Json
from graphdebug.engines.loops.adapter import Adapter, AgentInfo, TurnEnd
from graphdebug.engines.loops.messages import Passage, parsed_arguments
from graphdebug.engines.loops.questions import (
    APPROVE,
    REJECT,
    RESPOND,
    ToolQuestion,
    edit_option,
    option,
)
from graphdebug.engines.loops.turn import Turn
from graphdebug.engines.pydantic_ai import RUN_OPTIONS, SCRIPT_OPTIONS, messages
from graphdebug.engines.pydantic_ai.agents import inspect_agent
from graphdebug.engines.pydantic_ai.hooks import Stepping
from graphdebug.engines.support.edits import describe_errors
from graphdebug.engines.support.plain import plain

_RETRY = option("retry", {"message": {"type": "string"}})


class PydanticAdapter(Adapter):
    spec = PYDANTIC_AI
    context_key = "deps"

    def __init__(self, root: Any, launch: Launch) -> None:
        self.root, self._info = root, inspect_agent(root)
        if root.deps_type not in (type(None), object, Any):
            self.context_type = root.deps_type
        self._options = _run_options(launch.given_config(), SCRIPT_OPTIONS if launch.script else ())
        outputs = list(_flattened(self._options.get("output_type", root.output_type)))
        if DeferredToolRequests not in outputs and any(t.approval for t in self._info.tools):
            # The program gives this to `run`, or its agent could never pause.
            self._options["output_type"] = [*outputs, DeferredToolRequests]

    def inspect(self, agent: Any) -> AgentInfo:
        return inspect_agent(agent)

    async def run(self, turn: Turn) -> TurnEnd:
        name = self._info.name
        stepping = Stepping(turn, name, is_own_run=True)
        options = {"deps": turn.context, **self._options}
        options["capabilities"] = [*options.get("capabilities", ()), stepping]
        earlier, last = messages.split_prompt(turn.history)
        prompt = last and messages.load(last).parts[0].content  # type: ignore[union-attr]
        history = turn.conversions.load(earlier, messages.load)
        result = await self.root.run(prompt, message_history=history, infer_name=False, **options)
        while isinstance(waiting := result.output, DeferredToolRequests):
            answers = await turn.ask(list(_questions(waiting, stepping)), needs_all=True)
            result = await self.root.run(
                message_history=result.all_messages(),
                deferred_tool_results=_results_for(answers),
                infer_name=False,
                **options,
            )
        return TurnEnd(
            turn.conversions.dump(result.all_messages(), messages.dump), result.output, name
        )

    def passages(self, history: Sequence[Json]) -> Iterator[Passage]:
        return messages.passages(history)

    def items_for(self, message: Json) -> list[Json]:
        items = messages.items_for(message)
        try:
            for item in items:
                messages.load(item)
        except ValidationError as error:
            raise UsageError(
                f"Pydantic AI does not take that message ({describe_errors(error)})."
                " Give its content as text"
            ) from None
        return items


def _run_options(config: dict[str, Any], more: tuple[str, ...]) -> dict[str, Any]:
    if unknown := [key for key in config if key not in (*RUN_OPTIONS, *more)]:
        raise UsageError(f"--config has {unknown[0]!r}. An agent takes {listing(RUN_OPTIONS)}")
    if "usage_limits" not in config:
        return dict(config)
    try:
        limits = TypeAdapter(UsageLimits).validate_python(config["usage_limits"])
    except ValidationError as error:
        raise UsageError(
            f"--config's usage_limits do not fit ({describe_errors(error)})."
            " Give the fields of UsageLimits"
        ) from None
    return {**config, "usage_limits": limits}


def _flattened(output_type: Any) -> Iterator[Any]:
    if isinstance(output_type, list | tuple):
        yield from (each for part in output_type for each in _flattened(part))
    elif DeferredToolRequests in getattr(output_type, "__args__", ()):
        yield from output_type.__args__
    else:
        yield output_type


def _questions(waiting: DeferredToolRequests, stepping: Stepping) -> Iterator[ToolQuestion]:
    for call in (*waiting.approvals, *waiting.calls):
        args, options = parsed_arguments(call.args), [RESPOND, _RETRY]
        if call in waiting.approvals:
            edit = edit_option(args, stepping.parameters.get(call.tool_name))
            options = [APPROVE, REJECT, edit, RESPOND]
        metadata = plain(waiting.metadata.get(call.tool_call_id))
        yield ToolQuestion(call.tool_call_id, call.tool_name, args, options, metadata)


def _results_for(answers: dict[str, Json]) -> DeferredToolResults:
    results = DeferredToolResults()
    for call_id, answer in answers.items():
        match answer:
            case {"type": "reject", "message": message} if message:
                results.approvals[call_id] = ToolDenied(message)
            case {"type": "edit", "args": args}:
                results.approvals[call_id] = ToolApproved(override_args=args)
            case {"type": "respond", "result": result}:
                results.calls[call_id] = result
            case {"type": "retry", "message": message}:
                results.calls[call_id] = ModelRetry(message)
            case _:
                results.approvals[call_id] = answer["type"] == "approve"
    return results
