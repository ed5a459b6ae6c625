"""Makes the debugger's moves on an execution of our own runtime."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from graphdebug.core.checkpoints import Change, CheckpointValues, Kind, Status, StepReport
from graphdebug.core.errors import UsageError
from graphdebug.core.graph import Edge, Graph
from graphdebug.core.launch import Launch, Mode
from graphdebug.core.moves import Answer, Continue, Edit, Move, Start
from graphdebug.core.values import Json
from graphdebug.engines.base import Host, TaskLocation, Unstorable
from graphdebug.engines.first_call import copy_containers
from graphdebug.engines.native.reporter import NativeReporter
from graphdebug.engines.native.snapshots import Snapshots
from graphdebug.engines.native.structure import describe_graph
from graphdebug.engines.support.edits import edited, unknown_key
from graphdebug.engines.support.event_loop import shared_loop
from graphdebug.engines.support.failures import failure_of, message_of, traceback_of
from graphdebug.runtime import Context, StateGraph
from graphdebug.runtime.execution import Execution, StepOutcome
from graphdebug.runtime.jobs import JobRunner
from graphdebug.runtime.state import Values
from graphdebug.runtime.tasks import Attempt, StepObserver, current_attempt


class NativeEngine:
    def __init__(self, graph: StateGraph[Any], name: str, launch: Launch, host: Host) -> None:
        self._graph, self._name, self._host = graph, name, host
        self._execution = Execution(graph, _context_of(launch), StepObserver())
        self._snapshots = Snapshots(self._execution)
        self._execution.observer = self._reporter = NativeReporter(
            host, self._snapshots, self._execution
        )
        # A script's clients, and a live context's, work only on the loop that made them.
        self._runner = JobRunner(shared_loop if launch.has_live_context else None)
        self._forced_model = launch.forced_model
        # `Run.start` takes async nodes too, so no graph needs the other mode.
        self._mode: Mode = "async" if launch.mode == "async" else "sync"
        self._last_snapshot: Json = None

    def describe(self) -> Graph:
        graph = describe_graph(self._graph, self._name)
        model = graph.model and (self._forced_model or graph.model)
        return dataclasses.replace(graph, mode=self._mode, model=model)

    def restore(self, snapshot: Json) -> None:
        self._snapshots.restore(snapshot)
        self._last_snapshot = snapshot

    def move(self, move: Move) -> None:
        if isinstance(move, Continue):
            self._check_started()
            continues = self._ask_again() if self._execution.is_paused else True
        else:
            continues = self._checkpoint(*self._apply(move))
        while continues:
            continues = self._step()

    def has_running_nodes(self) -> bool:
        return False

    def locate(self) -> TaskLocation | None:
        attempt = current_attempt.get()
        if attempt is None:
            return None
        return TaskLocation(attempt.task.node, attempt.task.node, _task_name(attempt))

    def _ask_again(self) -> bool:
        """Drops the waiting questions, so that their nodes run again. Returns True to continue.

        If the code no longer asks for a tool's approval, it first reports a checkpoint before that
        tool. The debugger may be holding a rejection, and must get the chance to stop.
        """
        execution, nodes = self._execution, self._graph.nodes
        skips_approval = any(
            nodes[task.node].skips_approval(task, execution.view_of(task))
            for task in execution.tasks
            if task.question
        )
        execution.ask_again()
        if not skips_approval:
            return True
        return self._checkpoint("step", StepOutcome(), self._snapshots.capture())

    def _apply(self, move: Start | Answer | Edit) -> tuple[Kind, StepOutcome, CheckpointValues]:
        """Applies the move's input, answer or edit. If that is refused, nothing changes."""
        try:
            if isinstance(move, Start):
                if move.skips_question:
                    self._execution.abandon_turn()
                return "input", self._execution.begin(move.input), self._snapshots.capture()
            self._check_started()
            if isinstance(move, Answer):
                for key, value in move.by_interrupt.items():
                    self._execution.answer(key, value)
                if move.update:
                    self._execution.update(move.update)
                if move.goto:
                    self._execution.add_task(move.goto)
                return "decision", StepOutcome(), self._snapshots.capture()
            step = StepOutcome()
            if move.update:
                step = self._execution.update(move.update.values, move.update.as_node)
            else:
                self._execution.overwrite(self._edited(move.changes))
            self._execution.ask_again()
            return "edit", step, self._snapshots.capture()
        except Exception as error:
            self._snapshots.restore(self._last_snapshot)
            raise UsageError(message_of(error), traceback_of(error)) from None

    def _edited(self, changes: Iterable[Change]) -> Values:
        keys, state = self._graph.schema.keys, self._execution.state()
        values: Values = {}
        for change in changes:
            name = str(change.path[0])
            if change.scope:
                raise UsageError(f"this graph has no subgraph {change.scope}. Name the key alone")
            if name not in keys:
                raise unknown_key(change, keys)
            values[name] = edited(values.get(name, state[name]), change, keys[name].type)
        return values

    def _step(self) -> bool:
        jobs = self._execution.jobs()
        self._runner.run(jobs, on_loop=self._mode == "async")
        step = self._execution.accept(jobs)
        try:
            values = self._snapshots.capture()
        except Unstorable as error:
            self._snapshots.restore(self._last_snapshot)
            values = self._snapshots.capture()
            step = StepOutcome(
                errors=step.errors or [(jobs[0].attempt.task.node if jobs else "", error)]
            )
        for finished in step.finished:
            self._reporter.on_finished(finished)
        kind: Kind = "interrupt" if self._execution.is_paused else "step"
        return self._checkpoint("failure" if step.errors else kind, step, values)

    def _checkpoint(self, kind: Kind, step: StepOutcome, values: CheckpointValues) -> bool:
        """Reports a checkpoint. Returns True if the move continues."""
        execution = self._execution
        tasks = [task for task in execution.tasks if task.targets is None]
        tools = [
            self._graph.nodes[task.node].next_tool(execution.view_of(task), task.memory)
            for task in tasks
            if task.can_run
        ]
        status: Status = "stopped" if execution.tasks else "done"
        failure, questions = None, []
        if step.errors:
            node_name, error = step.errors[0]
            status, failure = "failed", failure_of(error, node_name)
        elif kind == "interrupt":
            status, questions = "paused", execution.questions
        report = StepReport(
            kind,
            status,
            finished=tuple([finished.node for finished in step.finished]),
            next=tuple([task.node for task in tasks]),
            next_tools=tuple([tool for tool in tools if tool]),
            edges=tuple([Edge(*pair) for pair in step.edges]),
            interrupts=tuple([self._snapshots.interrupts[each.node] for each in questions]),
            failure=failure,
        )
        self._last_snapshot = values.snapshot
        self._host.checkpoint(report, values, [_task_name(attempt) for attempt in step.asked])
        return report.status == "stopped"

    def _check_started(self) -> None:
        if self._execution.values is None:
            raise UsageError("the graph has had no input yet. Start a run first")


def _task_name(attempt: Attempt) -> str:
    return f"{attempt.task.node}#{attempt.number}"


def _context_of(launch: Launch) -> Context:
    if isinstance(launch.context, Context):
        return dataclasses.replace(launch.context, session=launch.session, config=launch.config)
    data, config = copy_containers([launch.context, launch.config])
    user = data.get("user") if isinstance(data, dict) else None
    return Context(
        user=Context().user if user is None else str(user),
        session=launch.session,
        data=data,
        config=config,
    )
