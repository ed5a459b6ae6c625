"""Decides whether a graph is called as by `invoke` or as by `ainvoke`."""

import dis
import inspect
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from langgraph.pregel import Pregel
from langgraph.store.base.batch import AsyncBatchedBaseStore

from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.private import runnables
from graphdebug.engines.support.sources import named_by

RunMode = Literal["sync", "async"]

_GIVES_A_RESULT = {dis.opmap.get(name) for name in ("RETURN_VALUE", "RETURN_CONST", "YIELD_VALUE")}
_FAILS_IN = {
    "sync": re.compile(
        r"No synchronous function provided|Synchronous implementation of|support sync invocation"
        r"|coroutine function synchronously|async tasks cannot be called|no running event loop"
        r"|only supported for async nodes|NotImplementedError: .*\bsync"
    ),
    "async": re.compile(
        r"Asynchronous implementation of|can only be used in that same thread"
        r"|only works in main thread|no current event loop in thread"
        r"|cannot be called from a running event loop|NotImplementedError: .*\basync"
    ),
}


class OneWayPart(NamedTuple):
    """A node, router, tool, middleware or store that works in only one mode."""

    name: str
    mode: RunMode


def one_way_parts(graph: Any) -> list[OneWayPart]:
    found = list(_parts_of_graph(graph, set()))
    if isinstance(graph.store, AsyncBatchedBaseStore):
        found.append(OneWayPart("the store", "async"))
    return found


def mode_for(parts: list[OneWayPart], *, is_served: bool) -> RunMode:
    """Returns the mode of a run that names none. A server calls every graph by `astream`."""
    return "async" if is_served or any(part.mode == "async" for part in parts) else "sync"


def mode_warning(parts: list[OneWayPart], mode: RunMode) -> str:
    """Names a part that can't run in `mode`, or returns "". A retry may hide that part's error."""
    misfit = next((part for part in parts if part.mode != mode), None)
    if misfit is None:
        return ""
    cause = f"{misfit.name} has no {mode} form, and this run is {mode}"
    if other := next((part for part in parts if part.mode == mode), None):
        return f"{cause}, as {other.name} has no {misfit.mode} form. Give one of them both forms"
    return f"{cause}. {_way_out(mode)}"


def mode_hint(message: str, mode: RunMode) -> str:
    """Returns a sentence to add to a failure that the other mode may fix, or ""."""
    return f". This run is {mode}. {_way_out(mode)}" if _FAILS_IN[mode].search(message) else ""


def _way_out(mode: RunMode) -> str:
    call, flag = ("ainvoke", "--async") if mode == "sync" else ("invoke", "--sync")
    return f"If your program calls {call}, give {flag}"


def _parts_of_graph(graph: Any, seen: set[int]) -> Iterator[OneWayPart]:
    for name, node in graph.nodes.items():
        if getattr(node, "timeout", None):
            yield OneWayPart(f"the node {name}", "async")
        yield from _parts_of(node.bound, f"the node {name}", seen)
    builder = getattr(graph, "builder", None)
    for name, branches in builder.branches.items() if builder else ():
        for branch in branches.values():
            yield from _parts_of(branch.path, f"the router after {name}", seen)


def _parts_of(runnable: Any, name: str, seen: set[int]) -> Iterator[OneWayPart]:
    """Yields a runnable's one-way parts. A graph that a node's code calls picks its own mode."""
    if id(runnable) in seen:
        return
    seen.add(id(runnable))
    if isinstance(runnable, Pregel):
        yield from _parts_of_graph(runnable, seen)
        return
    sync_form, async_form = runnables.forms_of(runnable)
    yield from _if_one_way(name, sync_form, async_form)
    for tool_name, tool in getattr(runnable, "tools_by_name", {}).items():
        yield from _if_one_way(f"the tool {tool_name}", *runnables.forms_of(tool))
    for middleware in runnables.middleware_of(runnable):
        for hook in runnables.WRAPPING_HOOKS:
            pair = getattr(middleware, hook), getattr(middleware, f"a{hook}")
            yield from _if_one_way(f"the middleware {middleware.name}", *pair)
    for task in filter(private.is_task, named_by(sync_form)):
        if inspect.iscoroutinefunction(task.func):
            yield OneWayPart(f"the task {task.func.__name__}", "async")
    for step in runnables.steps_of(runnable):
        yield from _parts_of(step, name, seen)


def _if_one_way(name: str, sync_form: Any, async_form: Any) -> Iterator[OneWayPart]:
    """Yields the part if only one of its forms works. A lone sync form works in both modes."""
    if async_form is None:
        return
    if sync_form is None or (_only_raises(sync_form) and not _only_raises(async_form)):
        yield OneWayPart(name, "async")
    elif _only_raises(async_form) and not _only_raises(sync_form):
        yield OneWayPart(name, "sync")


def _only_raises(function: Any) -> bool:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code is not None and _GIVES_A_RESULT.isdisjoint(code.co_code[::2])
