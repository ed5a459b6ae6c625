"""A saved checkpoint, with the tasks of the step after it and what they wrote."""

import datetime
from collections import defaultdict
from typing import Any, NamedTuple

from langgraph.checkpoint.base import CheckpointTuple

from graphdebug.core.errors import UsageError
from graphdebug.core.text import listing, one_line
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.private.checkpoints import channels_and_tasks, sent_input

FORMAT = 4


class OtherGraph(UsageError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"the thread is from another graph: {one_line(cause)}."
            " Name the graph that made it, at the version that did"
        )


class SavedTask(NamedTuple):
    """Stands in for a running loop's task."""

    id: str
    name: str
    path: tuple[Any, ...]
    input: Any = None
    writes: private.Writes = ()


class SavedStep:
    def __init__(self, graph: Any, saver: Any, saved: CheckpointTuple) -> None:
        _check(graph, saved)
        self.graph, self.checkpoint, self.metadata = graph, saved.checkpoint, saved.metadata
        self.namespace: str = saved.config["configurable"]["checkpoint_ns"]
        self.time = datetime.datetime.fromisoformat(saved.checkpoint["ts"]).timestamp()
        self.channels, due = channels_and_tasks(graph, saver, saved)
        self.tasks = {task.id: self._stand_in(task) for task in due.values()}
        self.writes: dict[str, list[tuple[str, Any]]] = defaultdict(list)
        for task_id, channel, value in saved.pending_writes or ():
            self.writes[task_id].append((channel, value))
        self.following = ""
        """How the next checkpoint came about: loop, input, update or fork. The last has none."""
        self.gap = ""
        """Why no move may start from this step, if its source does not have all of it."""
        self.inner_answers: dict[str, Any] = {}
        """By interrupt id, the answers of subgraphs whose own checkpoints are missing."""

    @property
    def values(self) -> dict[str, Any]:
        """Returns what each channel holds before the step."""
        return {key: each.get() for key, each in self.channels.items() if each.is_available()}

    @property
    def calls(self) -> list[str]:
        """Returns the ids of the `@task` calls. Their names and their order are not saved."""
        marks = {private.RETURN, private.INTERRUPT, private.ERROR}
        return [
            task_id
            for task_id, writes in self.writes.items()
            if task_id not in self.tasks and any(channel in marks for channel, _ in writes)
        ]

    @property
    def sent_with_answer(self) -> private.Writes:
        """Returns the update or the goto of a Command that the caller gave with an answer."""
        writes = self.writes.get(private.NULL_TASK_ID, ())
        return [write for write in writes if write[0] != private.RESUME]

    def namespace_of(self, task: SavedTask) -> str:
        return "|".join(filter(None, [self.namespace, f"{task.name}:{task.id}"]))

    def written(self, task_id: str, channel: str, default: Any = None) -> Any:
        return dict(self.writes.get(task_id, ())).get(channel, default)

    def output(self, task_id: str) -> private.Writes:
        """Returns what a task wrote when it finished, or when its error was handled."""
        writes = self.writes.get(task_id, ())
        if self.written(task_id, private.HANDLED_ERROR):
            return [write for write in writes if write[0] in (private.ERROR, private.HANDLED_ERROR)]
        return [write for write in writes if write[0] not in private.CONTROL_WRITES]

    def interrupts(self, task_id: str) -> list[Any]:
        """Returns the interrupts that a task raised last. Each pause overwrites the one before."""
        raised = self.written(task_id, private.INTERRUPT, ())
        return list(raised) if isinstance(raised, list | tuple) else [raised]

    def _stand_in(self, task: Any) -> SavedTask:
        made = SavedTask(task.id, task.name, task.path)
        is_sent = private.is_sent(made)  # type: ignore[arg-type]
        return made._replace(input=sent_input(self.channels, task.path)) if is_sent else made


class SavedLoop:
    """Stands in for LangGraph's loop, so that a saved step can be watched like a live one."""

    checkpointer = True
    stop = 0

    def __init__(self, graph: Any, namespace: str, caller: SavedTask | None) -> None:
        self.specs, self.stream_keys = graph.channels, graph.stream_channels_asis
        self.is_nested = caller is not None
        where = {"checkpoint_ns": namespace, "__pregel_task_id": caller and caller.id}
        self.config = {"configurable": where}

    def advance_to(self, step: SavedStep) -> None:
        saved = step.checkpoint
        self.checkpoint = {
            **saved,
            "channel_versions": _numbered(saved["channel_versions"]),
            "versions_seen": {
                node: _numbered(seen) for node, seen in saved["versions_seen"].items()
            },
        }
        self.checkpoint_metadata = step.metadata
        self.channels, self.tasks = step.channels, step.tasks
        self.status = "pending" if step.tasks else "done"


def _numbered(versions: dict[str, Any]) -> dict[str, int]:
    """Converts channel versions to integers. The official savers use text with a random suffix."""
    return {key: int(str(version).partition(".")[0]) for key, version in versions.items()}


def _check(graph: Any, saved: CheckpointTuple) -> None:
    checkpoint = saved.checkpoint
    if checkpoint["v"] < FORMAT:
        raise UsageError(
            f"the thread has checkpoint format {checkpoint['v']}, of an old LangGraph, and"
            f" graphdebug reads format {FORMAT}. Pick a newer thread"
        )
    keys = list(checkpoint["channel_versions"])
    due = [key.removeprefix("branch:to:") for key in keys if key.startswith("branch:to:")]
    # A `@task` is listed too, having seen nothing, and so are LangGraph's own `__marks__`.
    seen = checkpoint["versions_seen"]
    ran = [name for name in seen if seen[name] and not name.startswith("__")]
    if strays := [name for name in dict.fromkeys([*ran, *due]) if name not in graph.nodes]:
        raise OtherGraph(f"this one has no node {listing(strays[:3], 'or')}")
    if strays := [key for key in keys if key not in graph.channels]:
        raise OtherGraph(f"this one's state has no key {listing(strays[:3], 'or')}")
