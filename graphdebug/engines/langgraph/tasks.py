"""The tasks of a running graph, with the paths, numbers and labels that the debugger shows."""

import itertools
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from langgraph.constants import END, START

from graphdebug.core.clock import clock
from graphdebug.core.events import Event, NodeEvent, Task, TaskEvent
from graphdebug.core.graph import path_of
from graphdebug.core.paths import MISSING, Path, value_at
from graphdebug.core.text import one_line
from graphdebug.core.values import Json, same
from graphdebug.engines.base import TaskLocation
from graphdebug.engines.langgraph import private
from graphdebug.engines.support.event_loop import running_task
from graphdebug.engines.support.plain import plain

_NAMING_KEYS = ("title", "name", "label", "topic", "subject")
_MAX_VALUES_TRIED = 100
_MAX_LABEL = 32
_GENERATED_ID_LENGTH = 16


@dataclass(slots=True)
class TrackedTask:
    source: private.LoopTask
    location: TaskLocation
    scope: tuple[str, ...]
    namespace: str
    """The checkpoint namespace of the graph that runs it."""
    caller: "TrackedTask | None" = None
    """For a `@task`, the task that called it."""
    started: float = 0.0
    depth: int = 0
    """How many tasks are around it."""
    writes: private.Writes = ()
    """What it has written in this run."""
    is_over: bool = False
    numbers: tuple[int, ...] = ()
    """The number of each parallel task around it, outermost first."""
    calls: dict[str, dict[str, int]] = field(default_factory=dict)
    """The number of each `@task` that it has called, by name and then by id."""
    has_inner_tasks: bool = False
    """True once it has called a graph or a `@task`."""
    lane: str = ""
    """Its place in the forks around it, as in `StepReport.lanes`."""
    fork: str = ""
    """Names its latest group of `@task` calls that overlap."""
    graph_callers: dict[object, int] = field(default_factory=dict)
    """A number for each thread or asyncio task on which its code has called a graph."""
    thread_reply: Json = None
    """The encoded message of an imported thread that its model call has been given."""

    @classmethod
    def of(
        cls,
        source: private.LoopTask,
        namespace: str,
        outer: "TrackedTask | None",
        caller: "TrackedTask | None",
    ) -> Self:
        """Wraps a loop's task. In a nested graph, `outer` is the task that called that graph."""
        scope = (*outer.scope, outer.source.name) if outer else ()
        above = caller or outer
        slot = path_of(above.location.slot if above else "", source.name)
        if private.is_sent(source):
            slot += f"[{source.path[2 if caller else 1]}]"
        location = TaskLocation(
            path_of("/".join(scope), source.name),
            slot,
            source.id,
            above.location.parallel if above else None,
        )
        is_over = any(channel not in private.CONTROL_WRITES for channel, _ in source.writes)
        task = cls(source, location, scope, namespace, caller, clock.now(), is_over=is_over)
        if above:
            task.depth, task.numbers, task.lane = above.depth + 1, above.numbers, above.lane
            above.has_inner_tasks = True
        return task

    def enter_fork(self, fork: str, number: int) -> None:
        self.lane = f"{self.lane} {fork[-6:]}.{number}".lstrip()

    def make_parallel(self, number: int, label: str, given: Json) -> TaskEvent:
        """Numbers and labels this task as a parallel one. Returns the event that says so."""
        outer = self.location.parallel
        path = f"{outer.path}/{self.source.name}" if outer else self.location.node
        if outer:
            label = f"{outer.label or outer.path}/{label or number}"
        task = Task(number, label, f"{path}#{number}")
        self.location = self.location._replace(parallel=task)
        self.numbers += (number,)
        return TaskEvent(self.location.node, given, task=task)

    @property
    def is_hidden(self) -> bool:
        return self.source.name == START

    @property
    def order(self) -> str:
        """A sort key for the order in which LangGraph applies a step's updates."""
        return private.order_of(self.source.path)

    def written(self, channel: str) -> Any:
        return next((value for name, value in self.writes if name == channel), None)

    def edges(self, ends: set[str]) -> list[tuple[str, str]]:
        """Returns the edges that this task took. `ends` has the nodes with a plain edge to END."""
        node, scope = self.location.node, "/".join(self.scope)
        if self.caller:
            return [(self.caller.location.node, node)]
        targets = private.nodes_after(self.writes)
        if not targets or node in ends:
            targets.append(END)
        return [(node, path_of(scope, target)) for target in dict.fromkeys(targets)]

    def finished_event(self, state_keys: dict[str, str]) -> Event:
        update = {
            "return" if channel in (private.RETURN, END) else channel: plain(value)
            for channel, value in self.writes
            if channel in state_keys or channel == private.RETURN
        }
        given = plain(self.source.input) if private.is_sent(self.source) else MISSING
        ms = round((clock.now() - self.started) * 1000, 1)
        return NodeEvent(self.location.node, ms, update, given, task=self.location.parallel)


def number_sent_tasks(due: list[TrackedTask]) -> list[TaskEvent]:
    """Numbers and labels the tasks of each node that a step was sent to more than once."""
    by_node: dict[str, list[TrackedTask]] = {}
    for task in sorted((t for t in due if private.is_sent(t.source)), key=lambda t: t.order):
        by_node.setdefault(task.source.name, []).append(task)
    events: list[TaskEvent] = []
    for tasks in by_node.values():
        if len(tasks) > 1:
            inputs = own_inputs([task.source.input for task in tasks])
            labels = labels_for(inputs)
            for index, task in enumerate(tasks):
                events.append(task.make_parallel(index + 1, labels[index], inputs[index]))
    return events


def fork_step(due: list[TrackedTask]) -> None:
    """Gives each of a step's tasks a lane of its own, if there are several."""
    if len(due) < 2:
        return
    ordered = sorted(due, key=lambda task: task.order)
    for number, task in enumerate(ordered):
        task.enter_fork(ordered[0].source.id, number)


def fork_graph_call(due: list[TrackedTask], outer: TrackedTask) -> None:
    """Gives a graph that a node's code has called the lane of the thread or task that runs it."""
    runner = running_task() or threading.get_ident()
    number = outer.graph_callers.setdefault(runner, len(outer.graph_callers))
    for task in due:
        task.enter_fork(outer.source.id, number)


def fork_call(task: TrackedTask, caller: TrackedTask, others: Iterable[TrackedTask]) -> None:
    """Gives a `@task` call a lane, in the same fork as its caller's calls that still run."""
    if not any(each.caller is caller and not each.is_over for each in others):
        caller.fork = task.source.id
    task.enter_fork(caller.fork, sum(map(len, caller.calls.values())))


def number_called_task(task: TrackedTask, caller: TrackedTask) -> TaskEvent:
    """Numbers and labels a `@task` call. The calls that will run beside it are not known yet."""
    numbers = caller.calls.setdefault(task.source.name, {})
    arguments, keywords = task.source.input
    given = plain([*arguments, keywords] if arguments and keywords else arguments or keywords)
    number = numbers.setdefault(task.source.id, len(numbers) + 1)
    return task.make_parallel(number, labels_for([given])[0], given)


def own_inputs(inputs: Sequence[Any]) -> list[Json]:
    """Returns each input as JSON, without the keys that have the same value in all."""
    if len(inputs) > 1 and all(type(each) is dict for each in inputs):
        # A shared value may be the whole state, so it is dropped before it is converted.
        first = inputs[0]
        shared = {k for k in first if all(k in each and each[k] is first[k] for each in inputs)}
        inputs = [{k: v for k, v in each.items() if k not in shared} for each in inputs]
    shown = [plain(each) for each in inputs]
    if len(shown) > 1 and all(type(each) is dict for each in shown):
        first = shown[0]
        shared = {k for k in first if all(k in each and same(each[k], first[k]) for each in shown)}
        shown = [{k: v for k, v in each.items() if k not in shared} for each in shown]
    return shown


def labels_for(inputs: Sequence[Json]) -> list[str]:
    """Returns a label for each input. It is "" where no value in the inputs can serve."""
    paths = itertools.islice(_scalar_paths(inputs[0]), _MAX_VALUES_TRIED)
    columns = {path: [value_at(each, path) for each in inputs] for path in paths}
    usable = [path for path, values in columns.items() if _can_label(path, values)]
    if not usable:
        return [""] * len(inputs)
    best = max(usable, key=lambda path: _merit(path, columns[path]))
    return [_label(best, value) for value in columns[best]]


def _scalar_paths(value: Json) -> Iterator[Path]:
    """Yields the paths of the texts and numbers in a value, outermost first."""
    todo: deque[tuple[Path, Json]] = deque([((), value)])
    while todo:
        path, value = todo.popleft()
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            todo += (((*path, k), v) for k, v in itertools.islice(items, _MAX_VALUES_TRIED))
        else:
            yield path


def _can_label(path: Path, values: list[Json]) -> bool:
    if not all(type(value) in (str, int, float) for value in values):
        return False
    # A generated id would give the task another label in each run.
    is_id = str(path[-1] if path else "").lower().endswith("id")
    return not (is_id and len(str(values[0])) >= _GENERATED_ID_LENGTH)


def _merit(path: Path, values: list[Json]) -> tuple[int, bool, bool]:
    is_short_text = all(isinstance(each, str) and len(each) <= _MAX_LABEL for each in values)
    distinct = len({_label(path, value) for value in values})
    return distinct, bool(path) and path[-1] in _NAMING_KEYS, is_short_text


def _label(path: Path, value: Json) -> str:
    key = path[-1] if path else None
    is_bare = isinstance(value, str) or not isinstance(key, str)
    return one_line(str(value) if is_bare else f"{key}={value}", _MAX_LABEL)
