"""Watches the reducers while LangGraph applies a step's writes."""

import contextlib
import operator
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any

from langgraph.channels import BinaryOperatorAggregate

from graphdebug.engines.langgraph.private import Loop
from graphdebug.engines.support.mutations import fingerprint

OnDropped = Callable[[str, str, Any], None]
"""Takes a task's id, a key, and the value that the task wrote to it."""


@contextlib.contextmanager
def watching_reducers(loop: Loop, on_dropped: OnDropped) -> Iterator[None]:
    """Reports each write that a reducer ignores, for the keys that several tasks have written.

    A write of the value that the key has is not ignored. With one writer, the state itself shows
    what happened. No reducer is called more often than it would be.
    """
    writes: dict[str, deque[tuple[str, Any]]] = defaultdict(deque)
    if len(loop.tasks) > 1:
        for task in sorted(loop.tasks.values(), key=lambda task: order_of(task.path)):
            for key, value in task.writes:
                if isinstance(loop.channels.get(key), BinaryOperatorAggregate):
                    writes[key].append((task.id, value))
    reducers = {key: loop.channels[key].operator for key in writes if len(writes[key]) > 1}
    for key, reducer in reducers.items():
        loop.channels[key].operator = _watched(reducer, key, writes[key], on_dropped)
    try:
        yield
    finally:
        for key, reducer in reducers.items():
            loop.channels[key].operator = reducer


def order_of(path: tuple[Any, ...]) -> str:
    """Returns a sort key for the order in which LangGraph applies the writes of a step's tasks."""
    return " ".join(f"{part:010}" if type(part) is int else str(part) for part in path[:3])


def _watched(
    reducer: Callable[[Any, Any], Any],
    key: str,
    writes: deque[tuple[str, Any]],
    on_dropped: OnDropped,
) -> Callable[[Any, Any], Any]:
    def reduce(current: Any, update: Any) -> Any:
        if reducer is operator.add and type(current) is type(update) is list:
            result, is_dropped = current + update, not update
        else:
            before = fingerprint(current)
            result = reducer(current, update)
            is_dropped = fingerprint(result) == before != fingerprint(update)
        # A key's first value and an Overwrite do not come through the reducer.
        while writes and writes[0][1] is not update:
            writes.popleft()
        if writes:
            task_id, _ = writes.popleft()
            if is_dropped:
                on_dropped(task_id, key, update)
        return result

    return reduce
