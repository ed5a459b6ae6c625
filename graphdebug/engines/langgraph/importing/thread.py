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
        self._rows: dict[str, dict[str, CheckpointRow]] = defaultdict(dict)
        self._resumes: Counter[str | None] = Counter()
        self._children: Counter[str | None] = Counter()
        for row in database.index(thread):
            self._rows[row.namespace][row.id] = row
            self._children[row.parent] += 1
            if row.metadata.get("source") == "loop":
                self._resumes[row.parent] += 1
        if "" not in self._rows:
            raise no_such_thread(database.name, thread)
        self.root = self._chain("")
        self.left_out = len(self._rows[""]) - len(self.root)
        """The number of root checkpoints that are on other forks."""
        # A run that saves only at its exit may begin with an empty checkpoint.
        self.root = [row for row in self.root if row.metadata["step"] >= -1]

    def steps(self, graph: Any, chain: CheckpointChain) -> Iterator[SavedStep]:
        """Yields the steps of `chain` one at a time, as a long thread may not fit in memory."""
        for row, following in zip(chain, [*chain[1:], None], strict=True):
            step = self.database.step(graph, self.id, row.namespace, row.id)
            step.following = following.metadata["source"] if following else ""
            is_forked = self._children[row.id] > 1 and step.following != "loop"
            if is_forked or step.following == "fork":
                # What was written here belongs to the fork that was left.
                step.writes.clear()
            yield step

    def was_resumed_twice(self, step: SavedStep) -> bool:
        return self._resumes[step.checkpoint["id"]] > 1

    def chains_under(self, step: SavedStep, task: SavedTask) -> list[CheckpointChain]:
        """Returns a chain of checkpoints for each subgraph call that the task made."""
        chains = []
        own = step.namespace_of(task)
        # A subgraph that keeps its memory between calls has no task ids in its namespace.
        for base in (own, re.sub(r":[^|]*", "", own)):
            namespace, count = base, 0
            while namespace in self._rows:
                chain = self._chain(namespace, None if base == own else step.checkpoint["id"])
                if chain:
                    chains.append(chain)
                count += 1
                namespace = f"{base}|{count}"
        return sorted(chains, key=lambda chain: chain[0].id)

    def has_subgraph_in(self, task_id: str) -> bool:
        return any(task_id in namespace for namespace in self._rows)

    def _chain(self, namespace: str, under: str | None = None) -> CheckpointChain:
        """Returns the newest checkpoint's ancestry, or the part that one outer step made."""
        rows = {
            key: row
            for key, row in self._rows[namespace].items()
            if under is None or under in row.metadata.get("parents", {}).values()
        }
        chain, key = [], max(rows, default=None)
        while key in rows:
            chain.append(rows.pop(key))
            key = chain[-1].parent
        return chain[::-1]
