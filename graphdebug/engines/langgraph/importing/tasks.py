"""Plays what the tasks of one saved step did, with the subgraphs that they called."""

import functools
import gc
import itertools
from collections.abc import Iterator
from typing import Any

from langgraph.pregel import Pregel

from graphdebug.core.graph import path_of
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.graph_call import GraphCall
from graphdebug.engines.langgraph.importing.calls import CallFinder
from graphdebug.engines.langgraph.importing.host import ImportHost
from graphdebug.engines.langgraph.importing.loop import SavedLoop
from graphdebug.engines.langgraph.importing.questions import (
    UNANSWERED,
    SavedQuestion,
    own_questions,
    passed_on,
)
from graphdebug.engines.langgraph.importing.steps import OtherGraph, SavedStep, SavedTask
from graphdebug.engines.langgraph.importing.thread import CheckpointChain, SavedThread
from graphdebug.engines.langgraph.snapshot import Snapshot
from graphdebug.engines.langgraph.structure import Structure, parts_of

Pauses = Iterator[list[SavedQuestion]]
"""The questions that wait at each pause. One of them is settled before the next is asked for."""

_CALLS = "the database does not say which @task calls had finished by then"
_UPDATE = "a Command changed the state together with an answer"
_TWICE = "the thread was resumed from there more than once, and only one answer was saved"
_MIXED = "its node asks both itself and through a subgraph, in an order that is not saved"
_UNSEEN = "it was asked inside a subgraph that graphdebug can't find in the code"


class TaskPlayer:
    def __init__(
        self,
        thread: SavedThread,
        structure: Structure,
        snapshot: Snapshot,
        watcher: GraphCall,
        host: ImportHost,
    ) -> None:
        self.error: tuple[str, Any] | None = None
        """The node that failed in the thread's last step, and what it raised."""
        self._thread, self._structure, self._snapshot = thread, structure, snapshot
        self._watcher, self._host, self._finder = watcher, host, CallFinder()
        self._graphs = [each for each in parts_of(structure.graphs[""]) if isinstance(each, Pregel)]

    def play(self, loop: Any, step: SavedStep, scope: str = "") -> Pauses:
        if not scope:
            self.error = None
        self._finder.see(step)
        if not step.following:
            # Continuing from the thread's end needs all that LangGraph itself would find there.
            graph_state = self._snapshot.graph_states[step.namespace]
            for call in step.calls:
                graph_state.record(call, call, step.writes[call])
            if step.sent_with_answer:
                graph_state.record(private.NULL_TASK_ID, "", step.sent_with_answer)
        twice = self._thread.was_resumed_twice(step)
        doubts = {_CALLS: step.calls, _UPDATE: step.sent_with_answer, _TWICE: twice}
        doubt = next((text for text, applies in doubts.items() if applies), "")
        running = [self._play_task(loop, step, task, scope) for task in step.tasks.values()]
        while waiting := [question for task in running for question in next(task, [])]:
            _mark_uncertain(waiting, doubt)
            if scope and step.following and all(each.answer is UNANSWERED for each in waiting):
                return
            yield waiting

    def _play_task(self, loop: Any, step: SavedStep, task: SavedTask, scope: str) -> Pauses:
        path, own = path_of(scope, task.name), own_questions(step, task)
        asks_last = any(each.interrupt in step.interrupts(task.id) for each in own)
        lines = self._thread.lines_under(step, task)
        graphs = [self._graph_of(line, path) for line in lines]
        is_unseen = None in graphs or any(map(self._thread.has_subgraph_in, step.calls))
        _mark_uncertain(own, _UNSEEN if is_unseen else _MIXED if lines and not asks_last else "")
        if not asks_last:
            yield from self._ask(loop, task, own)
        held, known = step.written(task.id, private.RESUME, ()), list(own)
        for graph, line in zip(graphs, lines, strict=True):
            for waiting in self._play_graph(graph, line, task, path) if graph else ():
                _mark_uncertain([*waiting, *own], _MIXED if own else "")
                known += waiting
                self._wait(loop, task, waiting, held)
                yield waiting
        ids = {question.interrupt.id for question in known}
        names = [node.name for node in self._structure.nodes.values()]
        inner = [each for each in passed_on(step, task, names) if each.interrupt.id not in ids]
        for question in inner:
            question.doubt = _UNSEEN if is_unseen else ""
        yield from self._ask(loop, task, [*inner, *own] if asks_last else inner)
        if step.following != "update" and (output := step.output(task.id)):
            place = self._watcher.location_of(task.id)
            self._host.calls += self._finder.calls_of(step, task, place, has_subgraph=bool(lines))
            self._watcher.wrote(loop, task.id, output)
        elif not step.following and (error := step.written(task.id, private.ERROR)):
            self.error = self.error or (path, error)
            self._watcher.wrote(loop, task.id, [(private.ERROR, error)])

    def _play_graph(
        self, graph: Any, line: CheckpointChain, caller: SavedTask, scope: str
    ) -> Pauses:
        loop: Any = SavedLoop(graph, line[0].namespace, caller)
        self._watcher.entered(loop)
        for step in self._thread.steps(graph, line):
            loop.advance_to(step)
            self._host.time, self._host.gaps[step.namespace] = step.time, step.gap
            self._watcher.ticked(loop, pausing=False)
            yield from self.play(loop, step, scope)

    def _ask(self, loop: Any, task: SavedTask, questions: list[SavedQuestion]) -> Pauses:
        for question in questions:
            self._wait(loop, task, [question], question.earlier)
            while not question.is_settled:
                yield [question]

    def _wait(
        self, loop: Any, task: SavedTask, waiting: list[SavedQuestion], held: list[Any]
    ) -> None:
        answers = [(private.RESUME, held)] if held else []
        asked = (private.INTERRUPT, [question.interrupt for question in waiting])
        self._watcher.wrote(loop, task.id, [*answers, asked])

    def _graphs_like(self, line: CheckpointChain) -> Iterator[Any]:
        """Yields the graphs that may have made `line`, those with its agent's name first."""
        if name := line[-1].metadata.get("lc_agent_name"):
            yield from (each for each in self._all_graphs if each.name == name)
        yield from self._graphs
        yield from self._all_graphs

    @functools.cached_property
    def _all_graphs(self) -> list[Any]:
        """Returns every graph in the process, as a tool may keep its sub-agents anywhere."""
        return [each for each in gc.get_objects() if Pregel in type(each).__mro__]

    def _graph_of(self, line: CheckpointChain, scope: str) -> Any:
        """Returns the graph that made a subgraph's checkpoints, or None if it can't be found."""
        named = self._structure.graphs.get(scope)
        for graph in filter(None, itertools.chain([named], self._graphs_like(line))):
            try:
                next(self._thread.steps(graph, line[-1:]))
            except OtherGraph:
                continue
            return graph
        return None


def _mark_uncertain(questions: list[SavedQuestion], doubt: str) -> None:
    """Marks the answered questions as uncertain. One that still waits is saved exactly."""
    for question in questions:
        if question.answer is not UNANSWERED:
            question.doubt = question.doubt or doubt
