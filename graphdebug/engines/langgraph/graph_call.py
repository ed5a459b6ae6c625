"""Watches one call of the root graph, and reports a checkpoint at each step."""

import asyncio
import dataclasses
import threading
from collections.abc import Awaitable, Callable, Iterator
from types import FrameType
from typing import Any

from graphdebug.core.checkpoints import Failure, Interrupt, Kind, Status, StepReport
from graphdebug.core.clock import clock
from graphdebug.core.events import (
    CacheEvent,
    CustomEvent,
    DroppedEvent,
    ErrorEvent,
    RetryEvent,
    Task,
)
from graphdebug.core.graph import END, START, Edge, Source, path_of
from graphdebug.core.records import to_json
from graphdebug.engines.base import Abandoned, Host, TaskLocation, Unstorable
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.answer_types import expected_by
from graphdebug.engines.langgraph.calls import NodeCall
from graphdebug.engines.langgraph.codec import decode, encode
from graphdebug.engines.langgraph.graph_state import GraphState, types_of
from graphdebug.engines.langgraph.inputs import Inputs
from graphdebug.engines.langgraph.snapshot import Snapshot
from graphdebug.engines.langgraph.structure import Structure
from graphdebug.engines.langgraph.tasks import (
    TrackedTask,
    fork_call,
    fork_graph_call,
    fork_step,
    number_called_task,
    number_sent_tasks,
)
from graphdebug.engines.langgraph.thread_replies import doubt_about_reply
from graphdebug.engines.support.conversion_cache import ConversionCache
from graphdebug.engines.support.event_loop import run_on_loop, shared_loop
from graphdebug.engines.support.failures import failure_of, message_of
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.sources import is_users, source_of_frame

_NO_ANSWER = "a raised NodeInterrupt pauses again whatever it is told"


class GraphCall:
    """The LoopObserver of the root loop and of all that are nested in it."""

    def __init__(
        self, snapshot: Snapshot, structure: Structure, inputs: Inputs, host: Host, kind: Kind
    ) -> None:
        """`kind` is the kind of the first checkpoint."""
        self.kind = kind
        self.is_abandoned = False
        self.node_call_class = NodeCall
        self.has_running_nodes = False
        """True if the user's code may be running or blocked at the latest checkpoint."""
        self._task: asyncio.Future[None] | None = None
        self._snapshot, self._structure, self._host = snapshot, structure, host
        self._inputs = inputs
        self._cache = ConversionCache(encode)
        self._lock = threading.RLock()
        self._root: private.Loop | None = None
        self._types: dict[str, dict[str, str]] = {}
        self._tasks: dict[str, TrackedTask] = {}
        self._stacks: dict[str, tuple[Source, ...]] = {}
        self._finished: list[str] = []
        self._lanes: list[str] = []
        self._moved: dict[Task, None] = {}
        self._edges: list[tuple[str, str]] = []
        self._unrecorded: list[TrackedTask] = []
        self._has_entered_subgraph = False
        self._last_snapshot = snapshot.to_json()

    def run_async(self, call: Awaitable[None]) -> None:
        """Runs the graph's call, which is cancelled if the debugger abandons the move."""
        self._task = asyncio.ensure_future(call, loop=shared_loop())
        run_on_loop(self._task)

    def locate(self) -> TaskLocation | None:
        task = self.current_task()
        return task.location if task and not task.is_hidden else None

    def current_task(self) -> TrackedTask | None:
        return self._tasks.get(private.current_task_id() or "")

    def location_of(self, task_id: str) -> TaskLocation:
        return self._tasks[task_id].location

    def run_node(self, task_id: str, run: Callable[[], Any], is_async: bool) -> Any:
        task = self._tasks.get(task_id)
        if task is None or task.is_hidden:
            return run()
        return self._host.call(self.node_call_class(task, run, is_async=is_async))

    def entered(self, loop: private.Loop) -> bool:
        with self._lock:
            caller = private.caller_of(loop)
            if self._root is None:
                self._root = loop
            elif caller not in self._tasks:
                return False
            namespace = private.namespace_of_loop(loop)
            self._types[namespace] = types_of(loop.specs, loop.stream_keys)
            self._structure.specs[self._scope_of(loop)] = loop.specs
            if (cache := private.cache_of(loop)) is not None:
                self._snapshot.node_cache.take_over(cache)
            graph_state = self._snapshot.graph_states.get(namespace)
            if graph_state and graph_state.caller not in (None, caller):
                # It keeps its memory between calls, and this is a new call, not the old one.
                private.start_afresh(loop)
            elif graph_state and graph_state.midway:
                self._restore_midway(loop, graph_state.midway)
            return True

    def ticked(self, loop: private.Loop, *, pausing: bool) -> None:
        with self._lock:
            namespace, graph_states = private.namespace_of_loop(loop), self._snapshot.graph_states
            graph_state = graph_states.get(namespace)
            outer = self._outer_task(loop)
            is_new = False
            if graph_state is None or graph_state.checkpoint["id"] != loop.checkpoint["id"]:
                is_new = True
                scope, types, previous = self._scope_of(loop), self._types[namespace], graph_state
                graph_state = GraphState.of_loop(loop, scope, types, self._cache)
                if previous:
                    graph_state.follow(previous)
                self._end_step(namespace)
                graph_states[namespace] = graph_state
            if outer and outer.location.parallel:
                graph_state.task = to_json(outer.location.parallel)
            due = [TrackedTask.of(task, namespace, outer, None) for task in loop.tasks.values()]
            if outer and not self._structure.graph_of(graph_state):
                fork_graph_call(due, outer)
            fork_step(due)
            for event in number_sent_tasks(due):
                if is_new:
                    self._host.emit(event)
            self._tasks.update((task.source.id, task) for task in due)
            graph_state.due = {task.source.id: task.source.name for task in due}
            if END in graph_state.types and loop.checkpoint_metadata["source"] == "input":
                # An entrypoint is its graph's first task, with no hidden one to lead to it.
                self._edges += [
                    (path_of(graph_state.scope, START), task.location.node) for task in due
                ]
            is_last = loop is self._root and loop.status == "done"
            has_progressed = self._finished or self._has_entered_subgraph or self.kind == "input"
            if has_progressed and not (pausing or is_last or START in graph_state.due.values()):
                self.has_running_nodes = not self._runs_alone(loop)
                self._checkpoint(self._summary(self.kind))

    def called(self, loop: private.Loop, caller: private.LoopTask, task: private.LoopTask) -> None:
        with self._lock:
            ignored = self._callers_past_a_question(loop, caller, task)
            others_run = any(
                each.caller and not each.is_over and task_id not in ignored
                for task_id, each in self._tasks.items()
            )
            outer = self._outer_task(loop)
            made = TrackedTask.of(
                task, private.namespace_of_loop(loop), outer, self._tasks.get(caller.id)
            )
            if made.caller:
                fork_call(made, made.caller, reversed(self._tasks.values()))
            self._tasks[task.id] = made
            if made.caller:
                event = number_called_task(made, made.caller)
                if not made.is_over:
                    self._host.emit(event)
            announced = self._snapshot.announced
            if not made.is_over and (self._finished or not (others_run or task.id in announced)):
                self._snapshot.announced = [*announced, task.id]
                self.has_running_nodes = True
                self._checkpoint(self._summary("step"))

    def wrote(self, loop: private.Loop, task_id: str, writes: private.Writes) -> None:
        with self._lock:
            namespace = private.namespace_of_loop(loop)
            if task_id not in self._tasks and task_id in getattr(loop, "tasks", ()):
                # An error handler is added in the middle of a step.
                outer = self._outer_task(loop)
                self._tasks[task_id] = TrackedTask.of(loop.tasks[task_id], namespace, outer, None)
            task, graph_state = self._tasks.get(task_id), self._snapshot.graph_states.get(namespace)
            if task is None or graph_state is None:
                return
            task.writes = private.final_writes(writes)
            channels = {channel for channel, _ in writes}
            if private.ERROR in channels and private.HANDLED_ERROR not in channels:
                # Its earlier writes and its answer stand, so a retry asks nothing twice.
                return
            if self._snapshot.answers and (taken := graph_state.asked_by(task_id)):
                answers = self._snapshot.answers.items()
                self._snapshot.answers = {key: value for key, value in answers if key not in taken}
            self._unrecorded.append(task)
            if private.INTERRUPT not in channels:
                has_cache = private.ERROR not in channels and private.cache_of(loop) is not None
                if has_cache and self._snapshot.node_cache.has_served(task.source):
                    self._host.emit(CacheEvent(task.location.node, task=task.location.parallel))
                self._finish(task, graph_state)
                if has_cache:
                    self._snapshot.node_cache.add(task.source, writes)

    def handed_over(self, loop: private.Loop, senders: set[str]) -> None:
        with self._lock:
            graph_state = self._snapshot.graph_states[private.namespace_of_loop(loop)]
            for task in [self._tasks[task_id] for task_id in loop.tasks if task_id in senders]:
                if not task.is_over:
                    self._finish(task, graph_state)

    def attempt_failed(self, task_id: str, attempt: int, limit: int, error: Exception) -> None:
        if task := self._tasks.get(task_id):
            node, parallel = task.location.node, task.location.parallel
            self._host.emit(RetryEvent(node, attempt, limit, message_of(error), task=parallel))

    def dropped(self, task_id: str, key: str, value: Any) -> None:
        if task := self._tasks.get(task_id):
            node, parallel = task.location.node, task.location.parallel
            self._host.emit(DroppedEvent(node, key, plain(value), task=parallel))

    def raised_interrupt(self, interrupt: Any, frames: Iterator[FrameType]) -> None:
        if interrupt.id not in self._stacks:
            own = [frame for frame in frames if is_users(frame.f_code.co_filename)]
            self._stacks[interrupt.id] = tuple(map(source_of_frame, own))
            if not getattr(interrupt, "response_schema", None) and (found := expected_by(own)):
                with self._lock:
                    snapshot = self._snapshot
                    snapshot.answer_types = {**snapshot.answer_types, interrupt.id: found}

    def streamed(self, value: Any) -> None:
        location = self.locate()
        self._host.emit(CustomEvent(location.node if location else "", plain(value)))

    def end(self) -> None:
        """Reports the last checkpoint: the graph is done, interrupted or at a static pause."""
        self.has_running_nodes = False
        asking = [task for task in self._tasks.values() if task.written(private.INTERRUPT)]
        is_done = self._root is not None and self._root.status == "done"
        if self.kind == "input" and asking:
            self._checkpoint(self._summary("input"))
        self._record_writes()
        self._snapshot.end_run()
        self._snapshot.answers = {}
        status: Status = "done" if is_done else "stopped"
        report = dataclasses.replace(
            self._summary("interrupt" if asking else self.kind),
            status="paused" if asking else status,
            static_pause=not (asking or is_done),
            interrupts=self._interrupts(asking),
        )
        asked = {each.id for each in report.interrupts}
        self._snapshot.answer_types = {
            key: each for key, each in self._snapshot.answer_types.items() if key in asked
        }
        self._checkpoint(report, [task.source.id for task in asking])

    def blame(self, error: BaseException) -> Failure:
        tasks = sorted(self._tasks.values(), key=lambda task: -task.depth)
        raiser = next((task for task in tasks if task.written(private.ERROR) is error), None)
        running = [task for task in tasks if not task.is_over and not task.is_hidden]
        suspects = [raiser] if raiser else [t for t in running if t.depth == running[0].depth]
        nodes = [task.location.node for task in suspects] or self._finished
        failure = failure_of(error, ", ".join(dict.fromkeys(nodes)))
        return dataclasses.replace(failure, task=raiser.location.parallel) if raiser else failure

    def fail(self, error: BaseException, failure: Failure) -> None:
        """Reports a failure. Continuing runs the step again, except for tasks that finished."""
        has_raiser = any(task.written(private.ERROR) is error for task in self._tasks.values())
        # The async loop cancels the other tasks, but can't stop those that run on threads.
        self.has_running_nodes = self._task is not None and any(
            isinstance(task.written(private.ERROR), asyncio.CancelledError)
            or (has_raiser and not (task.is_over or task.writes))
            for task in self._tasks.values()
        )
        if isinstance(error, Unstorable) or not has_raiser:
            # What the step wrote is what was refused, so none of it is kept.
            self._snapshot.graph_states = Snapshot.from_json(self._last_snapshot).graph_states
            self._snapshot.answers = self._last_snapshot["answers"]
            self._unrecorded, self._tasks = [], {}
            self._forget_progress()
        if isinstance(error, Exception):  # The program knows nothing of a hold.
            self._snapshot.end_run(has_failed=True)
        self._checkpoint(
            dataclasses.replace(self._summary("failure"), status="failed", failure=failure)
        )

    def _outer_task(self, loop: private.Loop) -> TrackedTask | None:
        """Returns the task that called a nested graph, or None for the root."""
        return self._tasks.get(private.caller_of(loop) or "")

    def _forget_progress(self) -> None:
        """Empties what the next checkpoint's report would say has happened."""
        self._finished, self._lanes, self._edges, self._moved = [], [], [], {}

    def _scope_of(self, loop: private.Loop) -> str:
        outer = self._outer_task(loop)
        return outer.location.node if outer else ""

    def _callers_past_a_question(
        self, loop: private.Loop, caller: private.LoopTask, task: private.LoopTask
    ) -> set[str]:
        """Returns the ids of `task`'s callers, if `caller` has passed a question with no answer.

        That happens when changed code no longer asks. The debugger must then be able to stop before
        `task`.
        """
        graph_state = self._snapshot.graph_states.get(private.namespace_of_loop(loop))
        asked = graph_state.asked_by(caller.id) if graph_state else []
        if not (graph_state and asked) or graph_state.asked_by(task.id):
            return set()
        callers: set[str] = set()
        each = None if self._snapshot.answers.keys() & asked else self._tasks.get(caller.id)
        while each:
            callers.add(each.source.id)
            each = each.caller
        return callers

    def _runs_alone(self, loop: private.Loop) -> bool:
        """Returns True if only subgraph nodes lead to `loop`, and no task runs beside them."""
        if loop is self._root:
            return True
        namespace, around = private.namespace_of_loop(loop), set()
        inner: GraphState | None = self._snapshot.graph_states[namespace]
        while inner and (caller := self._tasks.get(inner.caller or "")):
            if not self._structure.graph_of(inner):
                return False
            around.add(caller.source.id)
            inner = self._snapshot.graph_states.get(caller.namespace)
        return all(
            task.is_over or task.namespace == namespace or task_id in around
            for task_id, task in self._tasks.items()
        )

    def _restore_midway(self, loop: private.Loop, midway: dict[str, Any]) -> None:
        loop.stop = midway["stop"]
        for key, stored in midway["untracked"].items():
            if key in loop.channels:
                loop.channels[key].update([decode(stored[0])])

    def _end_step(self, namespace: str) -> None:
        self._snapshot.drop_states_inside(namespace)
        if not namespace:
            self._snapshot.announced, self._snapshot.answers = [], {}
        ended = {key for key, task in self._tasks.items() if task.namespace == namespace}
        inner = {
            key
            for key, task in self._tasks.items()
            if task.namespace not in self._snapshot.graph_states
        }
        self._tasks = {key: task for key, task in self._tasks.items() if key not in ended | inner}
        self._unrecorded = [task for task in self._unrecorded if task.source.id in self._tasks]

    def _finish(self, task: TrackedTask, graph_state: GraphState) -> None:
        task.is_over = True
        if parallel := task.location.parallel:
            self._moved[parallel] = None
        self._edges += task.edges(self._structure.ends)
        if task.is_hidden:
            self._has_entered_subgraph = bool(task.namespace)
        elif error := task.written(private.ERROR):
            self._host.emit(ErrorEvent(task.location.node, f"handled: {error!r}", task=parallel))
        else:
            self._finished.append(task.location.node)
            self._lanes.append(task.lane)
            if task.thread_reply and (doubt := doubt_about_reply(task)):
                self._host.emit(doubt)
            self._host.emit(task.finished_event(graph_state.types))

    def _record_writes(self) -> None:
        # Only a checkpoint in the middle of a step needs these, so they are encoded late.
        while self._unrecorded:
            task = self._unrecorded.pop()
            graph_state = self._snapshot.graph_states.get(task.namespace)
            if graph_state and graph_state.is_saved:
                writes = private.tracked_only(task.writes, self._structure.specs[graph_state.scope])
                graph_state.record(task.source.id, task.order, writes)

    def _summary(self, kind: Kind) -> StepReport:
        due = [task for task in self._tasks.values() if not (task.is_over or task.is_hidden)]
        return StepReport(
            kind,
            finished=tuple(self._finished),
            next=tuple(task.location.node for task in due),
            next_tools=self._structure.tools_due((t.location.node, t.source.input) for t in due),
            edges=tuple([Edge(*pair) for pair in dict.fromkeys(self._edges)]),
            tasks=tuple(self._moved),
            lanes=tuple(self._lanes) if any(self._lanes) else (),
        )

    def _interrupts(self, asking: list[TrackedTask]) -> tuple[Interrupt, ...]:
        # A subgraph's interrupt is raised again by each task around it.
        owners: dict[str, tuple[TrackedTask, Any]] = {}
        for task in sorted(asking, key=lambda task: (task.depth, task.order)):
            owners.update((raised.id, (task, raised)) for raised in task.written(private.INTERRUPT))
        ordered = sorted(
            owners.values(), key=lambda owner: (owner[0].scope, owner[0].numbers, owner[0].order)
        )
        return tuple(self._interrupt(task, raised) for task, raised in ordered)

    def _interrupt(self, task: TrackedTask, raised: Any) -> Interrupt:
        graph_state = self._snapshot.graph_states[task.namespace]
        specs = self._structure.specs.get(graph_state.scope)
        return Interrupt(
            raised.id,
            task.source.name,
            plain(raised.value),
            task.scope,
            graph_state.state(specs) if task.scope else None,
            schema=plain(getattr(raised, "response_schema", None)),
            stack=self._stacks.get(raised.id, ()),
            unanswerable=_NO_ANSWER if raised.id == private.NO_ID else "",
            needs_edit=raised.id == private.NO_ID,
            task=task.location.parallel,
        )

    def _checkpoint(self, report: StepReport, restarting: list[str] | None = None) -> None:
        self._record_writes()
        values = self._snapshot.capture(self._structure.specs)
        if report.kind == "input":
            first = (t.location.node for t in self._tasks.values() if not private.is_sent(t.source))
            nodes = [self._structure.nodes[path] for path in first if path in self._structure.nodes]
            self._inputs.check_reads(nodes, values.state)
        if warnings := self._snapshot.take_warnings():
            report = dataclasses.replace(report, warnings=warnings)
        self._last_snapshot = values.snapshot
        self._forget_progress()
        self._has_entered_subgraph = False
        self.kind = "step"
        try:
            with clock.stopped():
                self._host.checkpoint(report, values, restarting or ())
        except Abandoned:
            self.is_abandoned = True
            if self._task:
                shared_loop().call_soon_threadsafe(self._task.cancel)
            raise
