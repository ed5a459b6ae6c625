"""Runs a turn with the SDK's Runner, and resumes it from each pause."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from agents import ComputerTool, RunConfig, Runner, ToolApprovalItem
from pydantic_core import to_json

from graphdebug.core.engine_specs import OPENAI_AGENTS
from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.values import Json
from graphdebug.engines.base import CannotContinue
from graphdebug.engines.first_call import copy_containers
from graphdebug.engines.loops.adapter import Adapter, AgentInfo, TurnEnd
from graphdebug.engines.loops.messages import Passage
from graphdebug.engines.loops.questions import APPROVE, REJECT, ToolQuestion
from graphdebug.engines.loops.structure import reachable
from graphdebug.engines.loops.turn import Turn
from graphdebug.engines.openai_agents import RUN_OPTIONS, hooks, messages
from graphdebug.engines.openai_agents.agents import context_type, inspect_agent
from graphdebug.engines.openai_agents.messages import as_item
from graphdebug.engines.support.failures import message_of


class AgentsAdapter(Adapter):
    spec = OPENAI_AGENTS

    def __init__(self, root: Any, launch: Launch) -> None:
        agents = reachable(root, inspect_agent)
        self.root, self.context_type = root, context_type(agents)
        self._agents = {agent.name: agent for agent in reversed(agents)}
        for agent in agents:
            if any(isinstance(tool, ComputerTool) for tool in agent.tools):
                raise UsageError(
                    f"{agent.name} has a ComputerTool, whose actions catching up would repeat."
                    " Name an agent without one"
                )
        config = launch.given_config()
        self._limits = {name: config.pop(name) for name in RUN_OPTIONS if name in config}
        try:
            # Without a group, each run sends a new prompt cache key, which no recording has.
            self._config = RunConfig(**{"group_id": launch.session, **config})
        except (TypeError, ValueError) as error:
            raise UsageError(
                f"--config does not fit ({message_of(error)})."
                " Give max_turns, or the fields of a RunConfig"
            ) from None

    def inspect(self, agent: Any) -> AgentInfo:
        return inspect_agent(agent)

    async def run(self, turn: Turn) -> TurnEnd:
        if not (agent := self._agents.get(turn.agent)):
            raise CannotContinue(
                f"the code no longer has the agent {turn.agent}, with which this turn starts."
                " Bring it back, or start a new run"
            )
        hooks.own_config.set(self._config)
        options: dict[str, Any] = {"run_config": self._config, **self._limits}
        history = turn.conversions.load(turn.history, copy_containers)
        result = await Runner.run(agent, history, context=turn.context, **options)
        while result.interruptions:
            waiting = [(item, _question(item)) for item in result.interruptions]
            answers = await turn.ask([question for _, question in waiting], needs_all=False)
            state = result.to_state()
            for item, question in waiting:
                if (answer := answers.get(question.call_id)) and answer["type"] == "approve":
                    state.approve(item)
                elif answer:
                    state.reject(item, rejection_message=answer.get("message") or None)
            result = await Runner.run(agent, state, **options)
        last = self._agents.setdefault(result.last_agent.name, result.last_agent)
        history = turn.conversions.dump(result.to_input_list(), lambda x: json.loads(to_json(x)))
        return TurnEnd(history, result.final_output, last.name)

    def passages(self, history: Sequence[Json]) -> Iterator[Passage]:
        return messages.passages(history)

    def items_for(self, message: Json) -> list[Json]:
        return messages.items_for(message)


def _question(waiting: ToolApprovalItem) -> ToolQuestion:
    item = as_item(waiting.raw_item)
    name = waiting.tool_name or messages.tool_name_of(item)
    return ToolQuestion(
        messages.call_id_of(item), name, messages.arguments_of(item), (APPROVE, REJECT)
    )
