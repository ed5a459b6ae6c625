"""A graph's progress, and how each input, answer and step advances it.

Nodes run in rounds. All the nodes of a round see the state as it was when the round began, and
their updates are applied in the order in which the nodes were added. So the result does not depend
on which of them finishes, or is answered, first.
"""

import itertools
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphdebug.core.graph import START
from graphdebug.core.text import listing
from graphdebug.runtime.context import Context
from graphdebug.runtime.copies import detached
from graphdebug.runtime.errors import GraphError
from graphdebug.runtime.graph import StateGraph
from graphdebug.runtime.jobs import Job
from graphdebug.runtime.routes import Exits
from graphdebug.runtime.state import Values
from graphdebug.runtime.tasks import Attempt, Interrupt, NodeTask, StepObserver

_NO_EXITS = Exits()
_NO_OBSERVER = StepObserver()
_attempt_numbers = itertools.count(1)


class FinishedNode(NamedTuple):
    node: str
    update: Values
    seconds: float


@dataclass(slots=True)
class StepOutcome:
    """What one step did."""

    finished: list[FinishedNode] = field(default_factory=list)
    edges: list[tuple[str, str]] = field(default_factory=list)
    asked: list[Attempt] = field(default_factory=list)
    errors: list[tuple[str, BaseException]] = field(default_factory=list)


class Execution:
    """A running graph. `values`, `tasks`, `arrivals` and `answered` are enough to continue it."""

    def __init__(self, graph: StateGraph[Any], context: Context, observer: StepObserver) -> None:
        self.graph, self.context, self.observer = graph, context, observer
        self.values: Values | None = None
        """The state when this round began, or None before the first input."""
        self.tasks: list[NodeTask] = []
        self.arrivals: dict[str, list[str]] = {}
        """For each join that is waiting, the sources that have finished."""
        self.answered: dict[str, int] = {}
        """How many answers each node has had."""
        self._order = {name: number for number, name in enumerate(graph.nodes)}

    @property
    def questions(self) -> list[Interrupt]:
        return [task.question for task in self.tasks if task.question]

    @property
    def is_paused(self) -> bool:
        return bool(self.questions) and not any(task.can_run for task in self.tasks)

    def state(self) -> Values:
        """Returns the state with the held-back updates, or without them if they conflict."""
        try:
            return self._with_updates_of(self.tasks)
        except Exception:
            # The end of the round reports this. Until then there must be something to show.
            return self.values or {}

    def view_of(self, task: NodeTask) -> Values:
        return self._with_updates_of([task]) if task.updates else self.values or {}

    def begin(self, input: Any) -> StepOutcome:
        """Starts a turn."""
        if self.tasks:
            nodes = listing(task.node for task in self.tasks if task.targets is None)
            raise GraphError(f"this turn has not ended: it is at {nodes}. Answer or resume first")
        schema = self.graph.schema
        if not isinstance(input, Mapping | None):
            raise GraphError(f"the input must be an object. Its keys are {listing(schema.keys)}")
        given = input or {}
        values = (
            schema.initial(given) if self.values is None else schema.updated(self.values, given)
        )
        exits = self.graph.exits[START]
        entry = NodeTask(START)
        entry.targets = exits.follow(lambda: schema.view(values), self.context, self.graph.nodes)
        self.values, self.tasks, self.arrivals = values, [entry], {}
        self._end_round()
        return StepOutcome(edges=self._edges_of(entry))

    def answer(self, interrupt_id: str, value: Any) -> None:
        task = next((t for t in self.tasks if t.question and t.question.id == interrupt_id), None)
        if task is None:
            waiting = listing(question.id for question in self.questions)
            raise GraphError(f"no interrupt {interrupt_id!r} is waiting. Waiting now: {waiting}")
        task.answers.append(detached(value, "the answer"))
        task.question = None
        self.answered[task.node] = self.answered.get(task.node, 0) + 1

    def ask_again(self) -> None:
        for task in self.tasks:
            task.question = None

    def overwrite(self, changes: Values) -> None:
        """Sets these values, bypassing their reducers and discarding held updates to them."""
        values = self.graph.schema.revalidated((self.values or {}) | changes, changes)
        self.values = values
        for task in self.tasks:
            task.updates = [{k: u[k] for k in u if k not in changes} for u in task.updates]

    def update(self, update: Values, as_node: str = "") -> StepOutcome:
        """Applies an update through the reducers. With `as_node`, only its edges lead on."""
        schema = self.graph.schema
        if not as_node:
            self.values = schema.updated(self.values or {}, update)
            return StepOutcome()
        values, visit = schema.updated(self.state(), update), NodeTask(as_node)
        exits = self.graph.exits.get(as_node, _NO_EXITS)
        visit.targets = exits.follow(lambda: schema.view(values), self.context, self.graph.nodes)
        self.values, self.tasks = values, [visit]
        self._end_round()
        return StepOutcome(edges=self._edges_of(visit))

    def add_task(self, node: str) -> None:
        """Makes `node` run in this round too."""
        if all(task.node != node for task in self.tasks):
            self.tasks = sorted([*self.tasks, NodeTask(node)], key=lambda t: self._order[t.node])

    def abandon_turn(self) -> None:
        self.values, self.tasks = self.state(), []

    def jobs(self) -> list[Job]:
        """Returns the jobs of the next step. Run them, then pass them to `accept`."""
        return [self._job_for(task) for task in self.tasks if task.can_run]

    def accept(self, jobs: Iterable[Job]) -> StepOutcome:
        step = StepOutcome()
        for job in jobs:
            task = job.attempt.task
            task.seconds += job.seconds
            # A node that has asked waits, even if it caught the exception that was to stop it.
            if job.attempt.question:
                task.question = job.attempt.question
                step.asked.append(job.attempt)
            elif error := job.error or self._keep(job, step):
                step.errors.append((task.node, error))
        if all(task.targets is not None for task in self.tasks):
            try:
                self._end_round()
            except Exception as error:
                step.errors.append((self.tasks[-1].node, error))
        return step

    def _job_for(self, task: NodeTask) -> Job:
        question_id = f"{task.node}:{self.answered.get(task.node, 0) + 1}"
        attempt = Attempt(task, self.context, self.observer, next(_attempt_numbers), question_id)
        exits = self.graph.exits.get(task.node, _NO_EXITS)
        return Job(self.graph, exits, attempt, self.view_of(task))

    def _keep(self, job: Job, step: StepOutcome) -> Exception | None:
        task = job.attempt.task
        if len(self.tasks) == 1:
            self.values = job.values
        else:
            try:
                task.updates += [self._held(task, update) for update in job.updates]
            except Exception as error:
                return error
        task.answers, task.memory, task.targets = [], job.memory, job.targets
        if task.targets is not None:
            update = {key: value for update in job.updates for key, value in update.items()}
            step.finished.append(FinishedNode(task.node, update, task.seconds))
            step.edges += self._edges_of(task)
        return None

    def _held(self, task: NodeTask, update: Values) -> Values:
        for name in update:
            rivals = (t for t in self.tasks if t is not task and any(name in u for u in t.updates))
            if not self.graph.schema.keys[name].reducer and (rival := next(rivals, None)):
                raise GraphError(
                    f"{rival.node} and {task.node} run side by side and both set {name}. Give that"
                    " key a reducer, as in Annotated[list[str], operator.add], or use two keys"
                )
        held = {name: detached(value, name) for name, value in update.items()}
        self.observer.on_held_update(held)
        return held

    def _with_updates_of(
        self, tasks: list[NodeTask], observer: StepObserver = _NO_OBSERVER
    ) -> Values:
        schema, values = self.graph.schema, self.values or {}
        updates = [update for task in tasks for update in task.updates]
        for name in {name for update in updates for name in update}:
            # A reducer may change its first argument in place, and this runs more than once.
            if schema.keys[name].reducer not in (None, operator.add):
                values = {**values, name: detached(values[name], name)}
        for task in tasks:
            for update in task.updates:
                values = observer.apply_held_update(task.node, values, update, schema.updated)
        return values

    def _edges_of(self, task: NodeTask) -> list[tuple[str, str]]:
        joined = (join.target for join in self.graph.exits.get(task.node, _NO_EXITS).joins)
        return [(task.node, target) for target in dict.fromkeys([*(task.targets or ()), *joined])]

    def _end_round(self) -> None:
        if len(self.tasks) > 1:
            self.values = self._with_updates_of(self.tasks, self.observer)
        due: set[str] = set()
        for task in self.tasks:
            due.update(task.targets or ())
            for join in self.graph.exits.get(task.node, _NO_EXITS).joins:
                arrived = {*self.arrivals.pop(join.name, ()), task.node}
                if len(arrived) == len(join.sources):
                    due.add(join.target)
                else:
                    self.arrivals[join.name] = sorted(arrived)
        order = self._order
        self.tasks = [NodeTask(name) for name in sorted(due & order.keys(), key=order.__getitem__)]
