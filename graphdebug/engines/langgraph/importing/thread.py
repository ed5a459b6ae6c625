"""Finds the checkpoints that lead to a thread's last one, in the root graph and in subgraphs."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line
from graphdebug.engines.langgraph.importing.database import SaverDatabase
from graphdebug.engines.langgraph.importing.steps import SavedStep, SavedTask

_INDEX = """
    SELECT checkpoint_ns, checkpoint_id, parent_checkpoint_id, metadata FROM checkpoints
    WHERE thread_id = ?"""


class CheckpointRow(NamedTuple):
    namespace: str
    id: str
    parent: str | None
    metadata: dict[str, Any]


CheckpointChain = list[CheckpointRow]
"""A chain of checkpoints, in which each is the parent of the next."""


class SavedThread:
    def __init__(self, database: SaverDatabase, thread: str) -> None:
        self.id, self.database = thread, database
        self._entries: dict[str, dict[str, CheckpointRow]] = defaultdict(dict)
        self._resumes: Counter[str | None] = Counter()
        self._children: Counter[str | None] = Counter()
        for namespace, key, parent, metadata in database.rows(_INDEX, thread):
            metadata = metadata if isinstance(metadata, dict) else json.loads(metadata or "{}")
            self._entries[namespace][key] = CheckpointRow(namespace, key, parent, metadata)
            self._children[parent] += 1
            self._resumes[parent] += metadata.get("source") == "loop"
        if "" not in self._entries:
            raise UsageError(
                f"{database.name} has no thread {one_line(thread, 80)!r}."
                " Leave --thread out to list its threads"
            )
        self.root = self._line("")
        self.left_out = len(self._entries[""]) - len(self.root)
        """The number of root checkpoints that are on other forks."""
        # A run that saves only at its exit may begin with an empty checkpoint.
        self.root = [entry for entry in self.root if entry.metadata["step"] >= -1]

    def steps(self, graph: Any, line: CheckpointChain) -> Iterator[SavedStep]:
        """Yields the steps of `line` one at a time, as a long thread may not fit in memory."""
        for entry, following in zip(line, [*line[1:], None], strict=True):
            saved = self.database.checkpoint(self.id, entry.namespace, entry.id)
            step = SavedStep(graph, self.database.saver, saved)
            step.following = following.metadata["source"] if following else ""
            is_forked = self._children[entry.id] > 1 and step.following != "loop"
            if is_forked or step.following == "fork":
                # What was written here belongs to the fork that was left.
                step.writes.clear()
            yield step

    def was_resumed_twice(self, step: SavedStep) -> bool:
        return self._resumes[step.checkpoint["id"]] > 1

    def lines_under(self, step: SavedStep, task: SavedTask) -> list[CheckpointChain]:
        """Returns a chain of checkpoints for each subgraph call that the task made."""
        lines = []
        own = step.namespace_of(task)
        # A subgraph that keeps its memory between calls has no task ids in its namespace.
        for base in (own, re.sub(r":[^|]*", "", own)):
            namespace, count = base, 0
            while namespace in self._entries:
                line = self._line(namespace, None if base == own else step.checkpoint["id"])
                lines += [line] if line else []
                count += 1
                namespace = f"{base}|{count}"
        return sorted(lines, key=lambda line: line[0].id)

    def has_subgraph_in(self, task_id: str) -> bool:
        return any(task_id in namespace for namespace in self._entries)

    def _line(self, namespace: str, under: str | None = None) -> CheckpointChain:
        """Returns the newest checkpoint's ancestry, or the part that one outer step made."""
        entries = {
            key: entry
            for key, entry in self._entries[namespace].items()
            if under is None or under in entry.metadata.get("parents", {}).values()
        }
        line, key = [], max(entries, default=None)
        while key in entries:
            line.append(entries.pop(key))
            key = line[-1].parent
        return line[::-1]
