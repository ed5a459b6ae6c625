"""Finds a node's input and update from the last time that it ran."""

from dataclasses import dataclass

from graphdebug.core.events import ModelEvent, NodeEvent, Task
from graphdebug.core.graph import Node, node_at
from graphdebug.core.paths import MISSING
from graphdebug.core.values import Json
from graphdebug.debugger.queries.tasks import tasks_of
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint

_STEPS_LOOKED_BACK = 500
_PAGE = 20


@dataclass(frozen=True, slots=True)
class NodeVisit:
    step: int
    """The checkpoint that it finished at."""
    input: Json
    update: Json
    ms: float | None
    task: Task | None = None


async def last_visits(
    history: History, branch: int, loaded: LoadedCheckpoint, node: str
) -> list[NodeVisit]:
    """Returns the node's last visit: one in each task of a fan-out, and none if it never ran."""
    step = totals_of(loaded).last.get(node)
    if step is None:
        return []
    events = (event for _, event in await history.events(branch, step, step))
    ends = [event for event in events if isinstance(event, NodeEvent) and event.node == node]
    if ends and (task := ends[-1].task):
        runs = (await tasks_of(history, branch, loaded.checkpoint.step)).fan_out_of(task)
        return [
            NodeVisit(
                at, run.input if end.input is MISSING else end.input, end.update, end.ms, run.task
            )
            for run in runs
            for at, end in run.events
            if isinstance(end, NodeEvent) and (end.node, end.task) == (node, run.task)
        ]
    graph = await history.graph(loaded.checkpoint.code)
    before = await history.load(branch, await _start(history, branch, step, node))
    known = [*(each.path for each in graph.nodes), *before.scopes]
    state = state_for(before, graph.node(node) or node_at(node, known))
    return [
        NodeVisit(step, state if end.input is MISSING else end.input, end.update, end.ms)
        for end in ends
    ] or [NodeVisit(step, state, MISSING, None)]


def state_for(loaded: LoadedCheckpoint, node: Node) -> Json:
    """Returns the state of the graph or subgraph that holds `node`."""
    return loaded.scopes.get(node.scope, MISSING) if node.scope else loaded.state


async def _start(history: History, branch: int, end: int, node: str) -> int:
    """Returns the step before the node began. An agent or a subgraph takes many steps."""
    start = max(end - 1, 0)
    for each in reversed(await history.checkpoints(branch, end - _STEPS_LOOKED_BACK, end - 1)):
        if node not in each.next:
            break
        start = each.step
        if node in each.finished or each.kind in ("input", "edit"):
            break
    return start


async def previous_call(
    history: History, branch: int, step: int, call: ModelEvent
) -> ModelEvent | None:
    """Returns the last model call up to `step` that the same node and task made."""
    for last in range(step, max(step - _STEPS_LOOKED_BACK, -1), -_PAGE):
        for _, event in reversed(await history.events(branch, last - _PAGE + 1, last)):
            if isinstance(event, ModelEvent) and (event.node, event.task) == (call.node, call.task):
                return event
    return None
