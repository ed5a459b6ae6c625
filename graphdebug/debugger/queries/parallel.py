"""A path with its parallel work marked, so that the order in which that finishes does not count."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias

from graphdebug.core.checkpoints import StepReport

_MAX_TRIES = 20_000

Stage: TypeAlias = "tuple[str, tuple[Route, ...]]"
"""A node with no routes, or "" with the routes of tasks that ran side by side."""
Route: TypeAlias = tuple[Stage, ...]
"""Stages that ran one after another."""


class _Finish(NamedTuple):
    node: str
    lane: tuple[tuple[str, int], ...]
    """For each fork around the node, outermost first: the fork, and the task that holds it."""


def route_of(steps: Iterable[StepReport]) -> Route:
    finishes = []
    for number, step in enumerate(steps):
        scopes = Counter(node.rpartition("/")[0] for node in step.finished)
        for index, node in enumerate(step.finished):
            lane = []
            if step.lanes:
                places = (each.partition(".") for each in step.lanes[index].split())
                lane = [(fork, int(task)) for fork, _, task in places]
            elif scopes[node.rpartition("/")[0]] > 1:
                # Nodes of one graph that finish in one step ran side by side.
                lane = [(f"step {number}", index)]
            finishes.append(_Finish(node, tuple(lane)))
    return _route(finishes)


def nodes_of(route: Route) -> list[str]:
    """Returns a route's nodes in an order that is the same in every run: task by task."""
    return [
        each
        for node, routes in route
        for each in ([inner for task in routes for inner in nodes_of(task)] if routes else [node])
    ]


def same_route(one: Sequence[StepReport], other: Sequence[StepReport]) -> bool:
    """Returns True if the same nodes ran, and only parallel work finished in another order."""
    ones, others = ([node for step in steps for node in step.finished] for steps in (one, other))
    if ones == others:
        return True
    routes = route_of(one), route_of(other)
    return routes[0] == routes[1] or allows(routes[0], others) or allows(routes[1], ones)


def allows(route: Route, path: Sequence[str]) -> bool:
    """Returns True if the nodes of `route` could have finished in the order of `path`."""
    nodes = nodes_of(route)
    return nodes == list(path) or (
        len(nodes) == len(path) and longest_start(route, path) == len(path)
    )


def longest_start(route: Route, path: Sequence[str]) -> int:
    """Returns how many of the first nodes of `path` could have finished first in `route`."""
    longest = 0
    seen: set[object] = set()
    todo = [(0, route)]
    while todo and longest < len(path) and len(seen) < len(path) + _MAX_TRIES:
        done, rest = todo.pop()
        longest = max(longest, done)
        for after in _without(rest, path[done]) if done < len(path) else ():
            if (key := (done, len(after), after[:1])) not in seen:
                seen.add(key)
                todo.append((done + 1, after))
    return longest


def _without(route: Route, node: str) -> Iterator[Route]:
    """Yields what is left of `route`, for each way in which `node` can finish first."""
    if not route:
        return
    name, tasks = route[0]
    if not tasks and name == node:
        yield route[1:]
    for index, task in enumerate(tasks):
        for rest in _without(task, node) if not index or task != tasks[index - 1] else ():
            yield _side_by_side(sorted([*tasks[:index], rest, *tasks[index + 1 :]])) + route[1:]


def _route(finishes: list[_Finish]) -> Route:
    stages: list[Stage] = []
    for fork, group in groupby(finishes, lambda each: each.lane[0][0] if each.lane else None):
        if fork is None:
            stages += [(each.node, ()) for each in group]
            continue
        tasks: dict[int, list[_Finish]] = {}
        for node, lane in group:
            tasks.setdefault(lane[0][1], []).append(_Finish(node, lane[1:]))
        stages += _side_by_side(_route(tasks[number]) for number in sorted(tasks))
    return tuple(stages)


def _side_by_side(routes: Iterable[Route]) -> Route:
    tasks = list(filter(None, routes))
    if len(tasks) > 1:
        return (("", tuple(tasks)),)
    return tasks[0] if tasks else ()
