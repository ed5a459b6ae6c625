"""Looks inside a runnable for its sync and async functions, its steps and its middleware."""

import contextlib
import inspect
from typing import Any

from langgraph._internal._runnable import RunnableSeq

WRAPPING_HOOKS = ("wrap_model_call", "wrap_tool_call")
"""A middleware's other hooks are nodes of their own."""

_METHODS = (("_run", "_arun"), ("_generate", "_agenerate"), ("invoke", "ainvoke"))


def forms_of(runnable: Any) -> tuple[Any, Any]:
    """Returns the sync and the async function of a runnable or a tool. Either may be None."""
    own = getattr(runnable, "__dict__", {})
    if own.keys() & {"func", "afunc", "coroutine"}:
        return own.get("func"), own.get("afunc") or own.get("coroutine")
    kind = type(runnable)
    names = next((pair for pair in _METHODS if hasattr(kind, pair[0])), _METHODS[-1])
    sync_form, async_form = (getattr(kind, name, None) for name in names)
    # The async method of LangChain's base classes only runs the sync one on a thread.
    is_inherited = getattr(async_form, "__module__", "").startswith("langchain_core.")
    return sync_form, None if is_inherited else async_form


def steps_of(runnable: Any) -> list[Any]:
    """Returns the runnables that a sequence, a map, a binding or a fallback chain calls."""
    if isinstance(runnable, RunnableSeq):
        return list(runnable.steps)
    own = getattr(runnable, "__dict__", {})
    single = [own[name] for name in ("first", "last", "bound", "runnable", "mapper") if name in own]
    several = [*own.get("middle", ()), *own.get("fallbacks", ()), *own.get("steps__", {}).values()]
    return single + several


def middleware_of(runnable: Any) -> list[Any]:
    """Returns the middleware around an agent's model or tools. Only closures refer to it."""
    own = getattr(runnable, "__dict__", {})
    waiting, seen = [own.get("func"), own.get("_wrap_tool_call")], set()
    found = {}
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if inspect.ismethod(value):
            if all(hasattr(value.__self__, hook) for hook in WRAPPING_HOOKS):
                found[id(value.__self__)] = value.__self__
        elif inspect.isfunction(value):
            if hasattr(value, "__wrapped__"):
                waiting.append(value.__wrapped__)
            elif value.__globals__.get("__name__", "").startswith("langchain.agents"):
                for cell in value.__closure__ or ():
                    with contextlib.suppress(ValueError):
                        waiting.append(cell.cell_contents)
    return list(found.values())
