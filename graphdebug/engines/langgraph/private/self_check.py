"""Runs a tiny graph of our own, to check that every hook fires on the installed LangGraph."""

import contextlib
import contextvars
import functools
import random
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, TypedDict

from langchain_core.callbacks import AsyncCallbackManager, CallbackManager
from langgraph.config import get_stream_writer
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.private.observing import observed_by
from graphdebug.engines.support.event_loop import run_on_loop
from graphdebug.engines.support.failures import message_of

_NODE = "probe"
_is_probing = contextvars.ContextVar("is_probing", default=False)
# In the order in which they fire, so that the first one missing is the cause of the others.
_HOOKS = {
    "entered": "PregelLoop._first",
    "ticked": "PregelLoop.tick",
    "run_node": "a task's RunnableSeq",
    "wrote": "PregelLoop.put_writes",
    "located": "the task id in a node's config",
    "streamed": "Runtime.stream_writer",
    "raised_interrupt": "GraphInterrupt.__init__",
    "called": "PregelLoop.accept_push",
    "handed_over": "PregelLoop._suppress_interrupt",
    "paused": "PregelLoop.after_tick",
}


@functools.cache
def find_problem(*, is_sync: bool) -> str | None:
    """Returns what does not work in LangGraph's sync or async loop, or None if all does."""
    probe, random_state = _Probe(), random.getstate()
    try:
        with _hidden_from(CallbackManager), _hidden_from(AsyncCallbackManager):
            contextvars.Context().run(probe.run, is_sync)
    except Exception as error:
        return f"a check of its private names failed with {message_of(error)}"
    finally:
        # Checkpoint ids are random, and the user's program may have seeded the generator.
        random.setstate(random_state)
    silent = (hook for name, hook in _HOOKS.items() if name not in probe.fired)
    return next((f"the hook on {hook} no longer fires" for hook in silent), None)


@contextlib.contextmanager
def _hidden_from(manager: Any) -> Iterator[None]:
    """Gives the probe no callback handlers. `configure` is what adds LangSmith's and the user's."""
    configure = vars(manager)["configure"]

    def configure_unless_probing(kind: Any, *arguments: Any, **options: Any) -> Any:
        if not _is_probing.get():
            return configure.__get__(None, kind)(*arguments, **options)
        empty = kind([])
        empty.set_handlers([])  # Some tracing libraries add theirs in `__init__`.
        return empty

    manager.configure = classmethod(configure_unless_probing)
    try:
        yield
    finally:
        manager.configure = configure


class _ProbeState(TypedDict):
    is_nested: bool


class _Probe:
    """A graph whose one node sets off every hook, and the observer that notes each of them."""

    def __init__(self) -> None:
        self.fired: set[str] = set()
        self._due: set[str] = set()

    def run(self, is_sync: bool) -> None:
        _is_probing.set(True)
        node: Any = self._sync_node if is_sync else self._async_node
        self._task: Any = task(_sync_task if is_sync else _async_task)
        # LangGraph would parse a plain function's source to look for subgraphs, which is slow.
        builder = StateGraph(_ProbeState).add_node(_NODE, functools.partial(node))
        self._graph: Any = builder.add_edge(START, _NODE).compile(interrupt_after=[_NODE])
        if not private.is_task(self._task):
            raise LookupError("@task no longer gives a _TaskFunction")
        if not private.functions_of(self._graph.nodes[_NODE].bound):
            raise LookupError("a node is no longer a RunnableCallable")
        private.store_contents(InMemoryStore())
        config: Any = {"configurable": observed_by(self)}
        if is_sync:
            self._graph.invoke({"is_nested": False}, config)
        else:
            run_on_loop(self._graph.ainvoke({"is_nested": False}, config))

    def _sync_node(self, state: _ProbeState) -> Any:
        if state["is_nested"]:
            return Command(graph=Command.PARENT)
        self._act_as_a_node()
        self._task().result()
        with contextlib.suppress(ParentCommand):
            self._graph.invoke({"is_nested": True})
        return {}

    async def _async_node(self, state: _ProbeState) -> Any:
        if state["is_nested"]:
            return Command(graph=Command.PARENT)
        self._act_as_a_node()
        await self._task()
        with contextlib.suppress(ParentCommand):
            await self._graph.ainvoke({"is_nested": True})
        return {}

    def _act_as_a_node(self) -> None:
        if private.current_task_id() in self._due:
            self.fired.add("located")
        get_stream_writer()(None)
        with contextlib.suppress(GraphInterrupt):
            interrupt(None)

    def entered(self, loop: private.Loop) -> bool:
        self.fired.add("entered")
        return True

    def ticked(self, loop: private.Loop, *, pausing: bool) -> None:
        self.fired.add("paused" if pausing else "ticked")
        _read_attributes(loop, private.Loop)
        for each in loop.tasks.values():
            _read_attributes(each, private.LoopTask)
        self._due.update(loop.tasks)

    def called(self, loop: private.Loop, caller: private.LoopTask, task: private.LoopTask) -> None:
        self.fired.add("called")

    def run_node(self, task_id: str, run: Callable[[], Any], is_async: bool) -> Any:
        self.fired.add("run_node")
        return run()

    def wrote(self, loop: private.Loop, task_id: str, writes: private.Writes) -> None:
        self.fired.add("wrote")

    def handed_over(self, loop: private.Loop, senders: set[str]) -> None:
        if senders & loop.tasks.keys():
            self.fired.add("handed_over")

    def raised_interrupt(self, interrupt: Any, frames: Iterator[FrameType]) -> None:
        self.fired.add("raised_interrupt")

    def streamed(self, value: Any) -> None:
        self.fired.add("streamed")

    def attempt_failed(self, task_id: str, attempt: int, limit: int, error: Exception) -> None:
        pass

    def dropped(self, task_id: str, key: str, value: Any) -> None:
        pass


def _read_attributes(value: object, protocol: type) -> None:
    """Raises AttributeError if `value` lacks an attribute that `protocol` declares."""
    for name in protocol.__annotations__:
        getattr(value, name)


def _sync_task() -> None:
    pass


async def _async_task() -> None:
    pass
