"""Everything that is needed to continue from a checkpoint."""

from dataclasses import dataclass, field
from itertools import count
from typing import Self

from graphdebug.core.checkpoints import CheckpointValues, GraphWarning, Kind, StepReport
from graphdebug.core.graph import path_of
from graphdebug.core.values import Json
from graphdebug.engines.langgraph.graph_state import GraphState, Specs
from graphdebug.engines.langgraph.node_cache import NodeCache
from graphdebug.engines.langgraph.store_tracker import StoreTracker


@dataclass(slots=True)
class Snapshot:
    graph_states: dict[str, GraphState] = field(default_factory=dict)
    """By checkpoint namespace. The root's is ""."""
    answers: dict[str, Json] = field(default_factory=dict)
    """By interrupt id, until the task that asked has taken its answer and written."""
    announced: list[str] = field(default_factory=list)
    """The `@task` calls of this step that a checkpoint has stopped before."""
    store_tracker: StoreTracker | None = None
    """Tracks the graph's store, if that store would not outlive the worker."""
    answer_types: dict[str, Json] = field(default_factory=dict)
    """By interrupt id, for the answers that are objects. See `answer_types.py`."""
    node_cache: NodeCache = field(default_factory=NodeCache)
    server_runs: int = 0
    """The inputs and answers that a manifest's graph has had, each a run on a server."""
    warnings: list[GraphWarning] = field(default_factory=list)
    """For the next checkpoint's report. They are not stored here."""

    @classmethod
    def from_json(cls, data: Json) -> Self:
        if data is None:
            return cls()
        graph_states = {
            namespace: GraphState(**graph_state) for namespace, graph_state in data["heads"].items()
        }
        return cls(
            graph_states,
            data["answers"],
            data["announced"],
            answer_types=data.get("answer_types", {}),
            node_cache=NodeCache(data.get("node_cache")),
            server_runs=data.get("server_runs", 0),
        )

    def capture(self, specs: dict[str, Specs]) -> CheckpointValues:
        """Returns the states and the snapshot. `specs` has each known graph's channels by scope."""
        named = self.named()
        states = {name: each.state(specs.get(each.scope)) for name, each in named.items()}
        tasks = {name: each.task for name, each in named.items() if each.task}
        store = self.store_tracker.shown() if self.store_tracker else {}
        return CheckpointValues(states.pop("", {}), self.to_json(), states, tasks, store)

    def to_json(self) -> dict[str, Json]:
        graph_states = {
            name: graph_state.to_json()
            for name, graph_state in self.graph_states.items()
            if graph_state.is_saved
        }
        data = {"heads": graph_states, "answers": self.answers, "announced": self.announced}
        optional: dict[str, Json] = {
            "answer_types": self.answer_types,
            "node_cache": self.node_cache.entries,
            "server_runs": self.server_runs,
        }
        data |= {key: value for key, value in optional.items() if value}
        return data | {"store": self.store_tracker.changes()} if self.store_tracker else data

    def take_warnings(self) -> tuple[GraphWarning, ...]:
        warnings, self.warnings = self.warnings, []
        return tuple(dict.fromkeys(warnings))

    def warn_of_type_changes(self) -> None:
        for graph_state in self.graph_states.values():
            if not graph_state.midway:
                continue
            for key, change in graph_state.type_changes.items():
                text = f"{key} was stored without its exact type: {change}. Replay from step 0"
                self.warnings.append(GraphWarning(graph_state.scope, text))

    def running_states(self) -> list[GraphState]:
        """Returns the states of the root graph and of the subgraphs that have not ended."""
        return list(self.named().values())

    def named(self) -> dict[str, GraphState]:
        """Returns the running graphs' states by name. Parallel calls are doc, doc#2, doc#3."""
        named: dict[str, GraphState] = {}
        callers: dict[str, dict[str | None, int]] = {}
        for namespace, graph_state in self.graph_states.items():
            # Those that have ended are counted too, so that the others keep their names.
            numbers = callers.setdefault(graph_state.scope, {})
            first = numbers.setdefault(graph_state.caller, len(numbers) + 1)
            if graph_state.task:
                first = graph_state.task["number"]
            if graph_state.due or not namespace:
                names = (
                    f"{graph_state.scope}#{n}" if n > 1 else graph_state.scope for n in count(first)
                )
                named[next(name for name in names if name not in named)] = graph_state
        return named

    def report_as(self, kind: Kind) -> StepReport:
        """Returns the report of a checkpoint at which no node finished, such as an edit."""
        graph_states = self.running_states()
        due = tuple(
            path_of(graph_state.scope, node)
            for graph_state in graph_states
            for node in graph_state.unfinished()
        )
        return StepReport(
            kind, "stopped" if due else "done", next=due, warnings=self.take_warnings()
        )

    def drop_states_inside(self, namespace: str) -> None:
        """Drops the states of the subgraphs that were called by a step that has now ended."""
        prefix = f"{namespace}|" if namespace else ""
        for inner in list(self.graph_states):
            # A subgraph that keeps its memory between calls has no task id in its namespace.
            if inner.startswith(prefix) and ":" in inner[len(prefix) :]:
                del self.graph_states[inner]

    def end_run(self, *, has_failed: bool = False) -> None:
        """Drops the step budget and the untracked values, as LangGraph does when it returns.

        The others become as its saver keeps them, but a retry gets them as the failed step did.
        """
        for graph_state in self.graph_states.values():
            graph_state.midway = None
        if not has_failed:
            self.graph_states = {name: each.as_saved() for name, each in self.graph_states.items()}
