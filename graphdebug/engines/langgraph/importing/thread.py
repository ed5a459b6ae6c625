"""Finds the checkpoints that lead to a thread's last one, in the root graph and in subgraphs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from graphdebug.engines.langgraph.importing.database import (
    CheckpointRow,
    ThreadSource,
    no_such_thread,
)
from graphdebug.engines.langgraph.importing.steps import SavedStep, SavedTask

CheckpointChain = list[CheckpointRow]
"""A chain of checkpoints, in which each is the parent of the next."""


class SavedThread:
    def __init__(self, database: ThreadSource, thread: str) -> None:
        self.id, self.database = thread, database
        self._entries: dict[str, dict[str, CheckpointRow]] = defaultdict(dict)
        self._resumes: Counter[str | None] = Counter()
        self._children: Counter[str | None] = Counter()
        for row in database.index(thread):
            self._entries[row.namespace][row.id] = row
            self._children[row.parent] += 1
            self._resumes[row.parent] += row.metadata.get("source") == "loop"
        if "" not in self._entries:
            raise no_such_thread(database.name, thread)
        self.root = self._line("")
        self.left_out = len(self._entries[""]) - len(self.root)
        """The number of root checkpoints that are on other forks."""
        # A run that saves only at its exit may begin with an empty checkpoint.
        self.root = [entry for entry in self.root if entry.metadata["step"] >= -1]

    def steps(self, graph: Any, line: CheckpointChain) -> Iterator[SavedStep]:
        """Yields the steps of `line` one at a time, as a long thread may not fit in memory."""
        for entry, following in zip(line, [*line[1:], None], strict=True):
            step = self.database.step(graph, self.id, entry.namespace, entry.id)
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
