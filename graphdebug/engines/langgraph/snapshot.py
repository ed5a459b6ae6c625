"""All that is needed to go on from a moment."""

from dataclasses import dataclass, field
from itertools import count
from typing import Self

from graphdebug.core.checkpoints import Kind, Rest
from graphdebug.core.graph import path_of
from graphdebug.core.values import Json
from graphdebug.engines.base import Capture
from graphdebug.engines.langgraph.graph_state import Head, Specs
from graphdebug.engines.langgraph.store_tracker import Memory


@dataclass(slots=True)
class Snapshot:
    heads: dict[str, Head] = field(default_factory=dict)
    """By checkpoint namespace. The root's is ""."""
    answers: dict[str, Json] = field(default_factory=dict)
    """By interrupt id, until the task that asked has taken its answer and written."""
    announced: list[str] = field(default_factory=list)
    """The `@task` calls of this step that a checkpoint has stopped before."""
    memory: Memory | None = None
    """The graph's store, where that is one which would not outlive the worker."""

    @classmethod
    def from_json(cls, data: Json) -> Self:
        if data is None:
            return cls()
        heads = {namespace: Head(**head) for namespace, head in data["heads"].items()}
        return cls(heads, data["answers"], data["announced"])

    def capture(self, specs: dict[str, Specs]) -> Capture:
        """`specs` has the channels of each graph that is known, by its scope."""
        states = {name: head.state(specs.get(head.scope)) for name, head in self.named().items()}
        return Capture(states.pop("", {}), self.to_json(), states)

    def to_json(self) -> dict[str, Json]:
        heads = {name: head.to_json() for name, head in self.heads.items() if head.is_saved}
        data = {"heads": heads, "answers": self.answers, "announced": self.announced}
        return data | {"store": self.memory.changes()} if self.memory else data

    def under_way(self) -> list[Head]:
        """The root's head, and those of the subgraphs that have not ended."""
        return list(self.named().values())

    def named(self) -> dict[str, Head]:
        """The heads under way. Where `Send` runs one subgraph several times: doc, doc#2, doc#3."""
        named: dict[str, Head] = {}
        callers: dict[str, dict[str | None, int]] = {}
        for namespace, head in self.heads.items():
            # Those that have ended are counted too, so that the others keep their names.
            numbers = callers.setdefault(head.scope, {})
            first = numbers.setdefault(head.caller, len(numbers) + 1)
            if head.due or not namespace:
                names = (f"{head.scope}#{n}" if n > 1 else head.scope for n in count(first))
                named[next(name for name in names if name not in named)] = head
        return named

    def rest_as(self, kind: Kind) -> Rest:
        """A checkpoint that no node's end brought about."""
        heads = self.under_way()
        due = tuple(path_of(head.scope, node) for head in heads for node in head.unfinished())
        return Rest(kind, "stopped" if due else "done", next=due)

    def drop_heads_inside(self, namespace: str) -> None:
        """A step has ended, and with it the subgraph calls of its tasks."""
        prefix = f"{namespace}|" if namespace else ""
        for inner in list(self.heads):
            # A subgraph that keeps its memory between calls has no task id in its namespace.
            if inner.startswith(prefix) and ":" in inner[len(prefix) :]:
                del self.heads[inner]

    def end_run(self) -> None:
        """As when LangGraph returns: the next call counts steps anew, with no untracked value."""
        for head in self.heads.values():
            head.midway = None
