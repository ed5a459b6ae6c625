"""Wraps the worker's Host, and adds the agent's session and warnings to each checkpoint."""

import dataclasses
from collections.abc import Collection, Iterable
from typing import Any

from graphdebug.core.chat import REPLY_KEY, output_of
from graphdebug.core.checkpoints import CheckpointValues, GraphWarning, Interrupt, StepReport
from graphdebug.core.events import Event, NodeEvent
from graphdebug.core.records import to_json
from graphdebug.core.values import Json
from graphdebug.engines.base import Host
from graphdebug.engines.calls import Call
from graphdebug.engines.support.plain import plain
from graphdebug.engines.trpc.invocation import Invocation
from graphdebug.engines.trpc.messages import with_shown_messages
from graphdebug.engines.trpc.sessions import SavedSession, decoded


class AgentHost:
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
                self.invocation.saved(), nested_graph=[self.session.nested_graph, *nested][-1]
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
