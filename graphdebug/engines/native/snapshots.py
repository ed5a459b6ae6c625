"""Saves an execution as a snapshot, and restores it."""

from typing import Any

from pydantic import ValidationError

from graphdebug.core.checkpoints import CheckpointValues, Interrupt
from graphdebug.core.errors import UsageError
from graphdebug.core.graph import END
from graphdebug.core.records import from_json, to_json
from graphdebug.core.text import listing
from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.support.codec import Codec
from graphdebug.engines.support.conversion_cache import ConversionCache, Converted
from graphdebug.engines.support.edits import describe_errors
from graphdebug.engines.support.failures import message_of
from graphdebug.runtime import tasks
from graphdebug.runtime.execution import Execution
from graphdebug.runtime.state import Values

_FORMAT = 1


class Snapshots:
    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self.codec = Codec()
        self._cache = ConversionCache(self.codec.encode)
        keys = execution.graph.schema.keys
        self._types = {name: repr(key.field.annotation) for name, key in keys.items()}
        self.interrupts: dict[str, Interrupt] = {}
        """Each node's latest interrupt, as it is reported to the debugger."""

    def capture(self) -> CheckpointValues:
        """Returns the state and the snapshot. Raises Unstorable if a value can't be stored."""
        execution = self._execution
        values = execution.values or {}
        shown, stored = {}, {}
        for name, value in values.items():
            shown[name], stored[name] = self._convert(name, name, value)
        if len(execution.tasks) > 1:
            for name, value in execution.state().items():
                if value is not values[name]:
                    shown[name] = self._convert(("held", name), name, value).shown
        snapshot = {
            "format": _FORMAT,
            "types": self._types,
            "values": stored,
            "tasks": [self._write_task(task) for task in execution.tasks],
            "arrivals": dict(execution.arrivals),
            "answered": dict(execution.answered),
        }
        return CheckpointValues(shown, snapshot)

    def write_update(self, update: Values) -> Json:
        """Returns `update` encoded. Raises Unstorable, naming the key, if it can't be stored."""
        try:
            return {name: self.codec.encode(update[name]) for name in update}
        except Unstorable:
            return {name: self._convert(None, name, update[name]).stored for name in update}

    def restore(self, snapshot: Json) -> None:
        execution = self._execution
        if snapshot is None:
            execution.values, execution.tasks = None, []
            execution.arrivals, execution.answered = {}, {}
            return
        if snapshot.get("format") != _FORMAT:
            raise UsageError(
                "this run was stored by another engine or a newer graphdebug. Start a new run"
            )
        self._check_nodes(snapshot["tasks"])
        try:
            values = self._read_values(snapshot)
            due = [self._read_task(task) for task in snapshot["tasks"]]
        except (ValueError, TypeError, AttributeError) as error:
            raise _no_longer_fits(error) from None
        execution.values, execution.tasks = values, due
        execution.arrivals = dict(snapshot["arrivals"])
        execution.answered = dict(snapshot["answered"])

    def _convert(self, location: Any, name: str, value: Any) -> Converted:
        try:
            return self._cache.convert(location, value)
        except Unstorable as error:
            raise Unstorable(
                f"{name} holds a {error}, which can't be stored."
                " Keep it outside the state, or store plain data about it"
            ) from None

    def _write_task(self, task: tasks.NodeTask) -> Json:
        data: dict[str, Json] = {"node": task.node}
        if task.answers:
            data["answers"] = [self.codec.encode(answer) for answer in task.answers]
        if task.question:
            data["question"] = to_json(self.interrupts[task.node])
        if task.memory is not None:
            data["memory"] = self.codec.encode(task.memory)
        if task.updates:
            data["updates"] = [self.write_update(update) for update in task.updates]
        if task.targets is not None:
            data["targets"] = list(task.targets)
        return data

    def _read_task(self, data: Json) -> tasks.NodeTask:
        keys = self._execution.graph.schema.keys
        task = tasks.NodeTask(
            data["node"],
            answers=self.codec.decode(data.get("answers", [])),
            memory=self.codec.decode(data.get("memory")),
            updates=[
                {name: self.codec.decode(update[name]) for name in update if name in keys}
                for update in data.get("updates", ())
            ],
            targets=data.get("targets"),
        )
        if "question" in data:
            asked = self.interrupts[task.node] = from_json(Interrupt, data["question"])
            task.question = tasks.Interrupt(asked.id, asked.node, asked.payload, asked.schema)
        return task

    def _read_values(self, snapshot: Json) -> Values:
        """Decodes the state. Validation may alter a value, so only retyped keys get it again."""
        schema = self._execution.graph.schema
        stored = snapshot["values"]
        values = {name: self.codec.decode(stored[name]) for name in schema.keys if name in stored}
        changed = [name for name in schema.keys if snapshot["types"].get(name) != self._types[name]]
        if not changed:
            return values
        try:
            checked = schema.validated(values)
        except UsageError as error:
            raise _no_longer_fits(error.__context__ or error) from None
        return {name: (checked if name in changed else values)[name] for name in schema.keys}

    def _check_nodes(self, stored_tasks: list[Json]) -> None:
        due = {name for task in stored_tasks for name in task.get("targets", [task["node"]])}
        if gone := sorted(due - {END, *self._execution.graph.nodes}):
            raise UsageError(
                f"the graph no longer has {listing(gone)}, which is due to run here."
                " Bring it back, or replay from an earlier step"
            )


def _no_longer_fits(error: BaseException) -> UsageError:
    cause = describe_errors(error) if isinstance(error, ValidationError) else message_of(error)
    return UsageError(
        f"the stored state no longer fits the graph's code ({cause})."
        " Change the code back, or start a new run"
    )
