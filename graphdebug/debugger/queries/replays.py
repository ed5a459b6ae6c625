"""Where a replay starts, and what it will do again."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from graphdebug.core.boundary import LIBRARY_FILE
from graphdebug.core.checkpoints import Decision
from graphdebug.core.errors import UsageError
from graphdebug.core.graph import END, START, Graph, path_of
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint, Ref


@dataclass(frozen=True, slots=True)
class Rerun:
    node: str
    effects: tuple[str, ...]
    """What it did outside the state on the old branch."""
    tools: tuple[str, ...]
    """The tools that it called after the replay's start, or is about to call there."""

    def __str__(self) -> str:
        tools = ", ".join(tool for tool in self.tools if tool != self.node)
        return one_line(f"{self.node} ({tools})" if tools else self.node)


async def find_decision(history: History, branch: int, number: int) -> tuple[int, Decision]:
    """Returns the step of the pause where a decision's replay starts, and the decision."""
    decisions = await history.decisions(branch)
    if 1 <= number <= len(decisions):
        step, decision = decisions[number - 1]
        return step - 1, decision
    has = {0: "none", 1: "only decision 1"}.get(len(decisions), f"1 to {len(decisions)}")
    raise UsageError(f"{Ref(history.run, branch)} has no decision {number}. It has {has}")


async def reruns(history: History, branch: int, origin: LoadedCheckpoint) -> list[Rerun]:
    """Returns the nodes that may run if `branch` is replayed from `origin`, in graph order."""
    graph = await history.graph(origin.checkpoint.code)
    then, now = totals_of(origin), totals_of(await history.load(branch))
    ran = [node for node, step in now.last.items() if step > origin.checkpoint.step]
    due = _reachable(graph, list(origin.checkpoint.next), now.edges_taken).union(ran)
    due.update(node for node, effects in now.effects.items() if effects != then.effects.get(node))
    known = dict.fromkeys([*(node.path for node in graph.nodes), *now.runs, *now.effects])
    tools = await _tools_due(history, branch, origin, graph)
    effects = {
        n: tuple(e for e in made if LIBRARY_FILE not in e) for n, made in now.effects.items()
    }
    return [
        Rerun(node, effects.get(node, ()), tuple(t for at, t in tools if at == node))
        for node in known
        if node in due
    ]


async def _tools_due(
    history: History, branch: int, origin: LoadedCheckpoint, graph: Graph
) -> dict[tuple[str, str], None]:
    """Returns each node and tool that the old branch called later, or that a question names."""
    start = origin.checkpoint
    called = await history.tools_called(branch, start.step + 1)
    named = {*start.next_tools, *(n for each in start.interrupts for n in names_in(each.payload))}
    called += [(node.path, tool) for node in graph.nodes for tool in node.tools if tool in named]
    # In an agent loop, a tool is a node of its own.
    own = {(each.path, each.name) for each in graph.nodes if each.kind == "tools"}
    return dict.fromkeys(each for each in called if each not in own)


def names_in(payload: Json) -> Iterator[str]:
    """Yields what may name a tool in a question: short texts, and words with an underscore."""
    if isinstance(payload, str):
        yield from re.findall(r"\b[^\W_]+_\w+|^[\w.-]{1,64}$", payload)
    elif isinstance(payload, dict | list):
        for item in payload.values() if isinstance(payload, dict) else payload:
            yield from names_in(item)


def _reachable(graph: Graph, waiting: list[str], seen: set[tuple[str, str]]) -> set[str]:
    targets: dict[str, list[str]] = defaultdict(list)
    for source, target in seen.union((edge.source, edge.target) for edge in graph.edges):
        targets[source].append(target)
    for node in graph.nodes:
        if node.open_ended:
            targets[node.path] += [other.path for other in graph.nodes if other.scope == node.scope]
    # A running subgraph continues from its own next nodes, and not from its start.
    running = {path for path in waiting if any(p.startswith(f"{path}/") for p in waiting)}
    found = set(running)
    todo = [path for path in waiting if path not in running]
    todo += [target for path in running for target in targets[path]]
    visited = set()
    while todo:
        path = todo.pop()
        if path not in visited and not path.endswith(END):
            visited.add(path)
            todo += [*targets[path], *targets[path_of(path, START)]]
    return found | visited
