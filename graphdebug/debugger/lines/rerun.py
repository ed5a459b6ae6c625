"""Runs one stored step again, dry and offline, in a copy of its run, and records its lines."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Self

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.errors import UsageError
from graphdebug.core.events import ToolEvent
from graphdebug.core.graph import innermost
from graphdebug.core.launch import Launch
from graphdebug.core.lines import Lane, LinesRecorded
from graphdebug.core.values import same
from graphdebug.debugger.lines.model import Lines
from graphdebug.debugger.lines.step import STOPPED, LineCall, StepLines
from graphdebug.debugger.options import Options, Overrides
from graphdebug.debugger.queries.calls import ListedCall, as_call, request_and_reply
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.queries.volatile import Tolerance
from graphdebug.debugger.replay.divergence import (
    step_divergence,
    tool_divergence,
    write_divergences,
)
from graphdebug.debugger.replay.policy import Policy
from graphdebug.debugger.replay.trace import MOVES, Segment
from graphdebug.debugger.session.controller import Activity, Controller
from graphdebug.debugger.session.listener import Listener, require_trust
from graphdebug.debugger.session.what_if import stubs_as_in
from graphdebug.debugger.targets.providers import offline_variables
from graphdebug.store.model import Ref, StoredCall
from graphdebug.store.store import Store

_POLICY = Policy("rerun", dry_run=True, offline=True, records_lines=True)


class LineRerunner:
    """Keeps a worker of its own, so that only the first step waits for the graph to load."""

    def __init__(self, store: Store, listener: Listener, overrides: Overrides) -> None:
        """`listener` is asked about a run that someone else has made."""
        self._store, self._listener, self._overrides = store, listener, overrides
        self._controller: Controller | None = None
        self._launch: Launch | None = None
        self._model_calls: list[StoredCall] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends the worker. The next step is run on the code as it is then."""
        controller, self._controller = self._controller, None
        if controller:
            await controller.close()
            await controller.store.close()

    def stop(self) -> None:
        """Makes `run` return soon, with the lines that it has."""
        if self._controller:
            self._controller.stop()

    async def run(self, ref: Ref, step: int, tool: ToolEvent | None = None) -> StepLines:
        """Returns the lines of a step, or only those of one of its tool calls."""
        history = self._store.history(ref.run)
        stored = (await history.load(ref.branch, step)).checkpoint
        if stored.kind in MOVES or not step:
            raise UsageError(f"step {step} of {ref} runs no code, as it is its {stored.kind}")
        old = await Segment([stored], stored).with_details(history, ref.branch)
        start = step - 1
        # After a change to the code, a waiting node runs again to ask its question.
        while (await history.checkpoints(ref.branch, start, start))[0].status == "paused":
            start -= 1
        controller = await self._controller_at(ref, start)
        with offline_variables(controller.launch, self._model_calls):
            controller.session.follow(ref.branch, await stubs_as_in(history, ref.branch, stored))
            async with controller.operation(Activity.RUNNING):
                await controller.load()
                new, tolerance = await _step_again(controller, old)
        recorded = controller.session.take_lines()
        call = _same_call(tool, old, recorded) if tool else None
        lines = Lines(recorded, (lambda lane: lane.call == call) if tool else _lanes_of(old))
        calls = _calls_in(new)
        difference = STOPPED
        if tolerance:
            engine = (await controller.history.graph(new.end.code)).engine
            difference = step_divergence(old, new, tolerance, engine)
            # Another call of the step may differ, while this one does not.
            if tool and call in calls and isinstance(again := calls[call].call.event, ToolEvent):
                writes = write_divergences(old, new, tolerance)
                own = (str(each) for each in writes if each.name == tool.name)
                difference = tool_divergence(tool, again, tolerance) or next(own, "")
        return StepLines(
            ref=ref,
            step=step,
            nodes=_nodes_of(stored),
            tool=tool,
            lines=lines,
            calls=calls,
            end=new.end,
            has_new_code=bool(new.checkpoints) and new.end.code != stored.code,
            difference=difference,
        )

    async def _controller_at(self, ref: Ref, step: int) -> Controller:
        await require_trust(self._store, ref.run, self._listener)
        launch = (await self._store.run(ref.run)).launch
        if self._controller and (
            launch != self._launch or self._controller.session.changed_files()
        ):
            await self.close()
        copy = await self._store.copy_in_memory(ref.run)
        self._launch = launch
        if controller := self._controller:
            async with controller.store:
                await controller.session.change_store(copy, ref.branch, step)
        else:
            controller = await Controller.open(copy, ref, Options(_POLICY), None, self._overrides)
            self._controller = controller
            await controller.seek(ref.branch, step, fork=True)
        if not self._model_calls:
            self._model_calls = await controller.history.calls(ref.branch)
        return controller


async def _step_again(controller: Controller, old: Segment) -> tuple[Segment, Tolerance | None]:
    """Runs the step again. Returns it with the tolerance to compare it by, or None if stopped.

    Beside parallel work, the stored step's nodes may take several steps to get as far.
    """
    stored, start = old.end, controller.head.checkpoint
    started = time.time()
    taken: list[Checkpoint] = []
    due = Counter(stored.finished)

    async def has_got_as_far(checkpoint: Checkpoint) -> bool:
        if checkpoint is start:
            return False
        taken.append(checkpoint)
        due.subtract(checkpoint.finished)
        waiting = _nodes_of(stored) if stored.ends_move and stored.status != "done" else +due
        return checkpoint.ends_move or not set(waiting) & set(checkpoint.next)

    stop = await controller.run(watch=has_got_as_far)
    new = Segment(taken, controller.head.checkpoint)
    if stop.reason != "stepped":
        return new, None
    new = await new.with_details(controller.history, controller.branch)
    [first] = await controller.history.checkpoints(controller.branch, 0, 0)
    then, now = Period(first.time, stored.time), Period(started, time.time())
    return new, await controller.session.tolerance(then, now)


def _nodes_of(step: Checkpoint) -> list[str]:
    """Returns the nodes that a step has finished, or else those that it has ended in."""
    if step.is_unfinished:
        named = [each.node for each in (step.failure, step.held) if each and each.node]
        return named or innermost(step.next)
    asking = [each.path for each in step.interrupts]
    return list(dict.fromkeys([*step.finished, *asking])) or innermost(step.next)


def _lanes_of(step: Segment) -> Callable[[Lane], bool]:
    """Returns a test for the step's own lanes, without parallel tasks that only ran beside it."""
    tasks = {event.task for _, event in step.events if event.task and event.kind != "task"}
    return lambda lane: (
        not (tasks and lane.task)
        or any(task.holds(lane.task) or lane.task.holds(task) for task in tasks)
    )


def _same_call(tool: ToolEvent, step: Segment, recorded: LinesRecorded) -> str | None:
    """Returns a tool call's new id. It is found by its arguments, or else by its place."""
    place = (tool.node, tool.task, tool.name)
    stored = [
        e for _, e in step.events if isinstance(e, ToolEvent) and place == (e.node, e.task, e.name)
    ]
    made = {
        each.call: each for each in recorded.lanes if place == (each.node, each.task, each.tool)
    }
    if equal := [call for call, lane in made.items() if same(lane.arguments, tool.args)]:
        stored = [each for each in stored if same(each.args, tool.args)]
    calls = equal or list(made)
    position = stored.index(tool) if tool in stored else 0
    return calls[min(position, len(calls) - 1)] if calls else None


def _calls_in(segment: Segment) -> dict[str, LineCall]:
    stored = {call.id: call for call in segment.calls}
    found = {}
    for step, event in segment.events:
        if (named := as_call(event)) and (key := getattr(event, "call", "")):
            call = ListedCall(0, step, *named, event)
            found[key] = LineCall(call, request_and_reply(call, stored.get(key)))
    return found
