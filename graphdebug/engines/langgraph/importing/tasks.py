"""Plays what the tasks of one saved step did: their questions, subgraphs, replies and results."""

import contextlib
import functools
import gc
import itertools
import json
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.constants import START
from langgraph.pregel import Pregel

from graphdebug.core.chat import content_text
from graphdebug.core.graph import path_of
from graphdebug.core.saved_threads import SavedCall
from graphdebug.core.values import Json
from graphdebug.engines.base import TaskLocation
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.codec import encode
from graphdebug.engines.langgraph.graph_call import GraphCall
from graphdebug.engines.langgraph.importing.host import ImportHost
from graphdebug.engines.langgraph.importing.questions import (
    UNANSWERED,
    SavedQuestion,
    own_questions,
    passed_on,
)
from graphdebug.engines.langgraph.importing.steps import OtherGraph, SavedLoop, SavedStep, SavedTask
from graphdebug.engines.langgraph.importing.thread import CheckpointChain, SavedThread
from graphdebug.engines.langgraph.snapshot import Snapshot
from graphdebug.engines.langgraph.structure import Structure, graphs_in
from graphdebug.engines.langgraph.thread_replies import messages_in
from graphdebug.engines.support.plain import plain

Pauses = Iterator[list[SavedQuestion]]
"""The questions that wait at each pause. One of them is settled before the next is asked for."""

_CALLS = "the database does not say which @task calls had finished by then"
_UPDATE = "a Command changed the state together with an answer"
_TWICE = "the thread was resumed from there more than once, and only one answer was saved"
_MIXED = "its node asks both itself and through a subgraph, in an order that is not saved"
_UNSEEN = "it was asked inside a subgraph that graphdebug can't find in the code"
_APIS = {
    "anthropic": "anthropic",
    "google_genai": "gemini",
    "ollama": "ollama",
    "bedrock_converse": "bedrock",
}
"""By LangChain's `model_provider`. Any other is taken for OpenAI's."""
# HumanInTheLoopMiddleware leaves the model's message as it is, and has a reviewer's edit in these.
_EDITS = "hitl_edited_tool_calls"
_EDIT_NOTICE = " Executed instead: {} with arguments "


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
        self._watcher, self._host, self._finder = watcher, host, _CallFinder()
        self._graphs = [
            each for each in graphs_in(structure.graphs[""]) if isinstance(each, Pregel)
        ]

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
        chains = self._thread.chains_under(step, task)
        graphs = [self._graph_of(chain, path) for chain in chains]
        is_unseen = None in graphs or any(map(self._thread.has_subgraph_in, step.calls))
        if is_unseen:
            _mark_uncertain(own, _UNSEEN)
        elif chains and not asks_last:
            _mark_uncertain(own, _MIXED)
        if not asks_last:
            yield from self._ask(loop, task, own)
        held, known = step.written(task.id, private.RESUME, ()), list(own)
        for graph, chain in zip(graphs, chains, strict=True):
            for waiting in self._play_graph(graph, chain, task, path) if graph else ():
                if own:
                    _mark_uncertain([*waiting, *own], _MIXED)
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
            self._host.calls += self._finder.calls_of(step, task, place, has_subgraph=bool(chains))
            self._watcher.wrote(loop, task.id, output)
        elif not step.following and (error := step.written(task.id, private.ERROR)):
            self.error = self.error or (path, error)
            self._watcher.wrote(loop, task.id, [(private.ERROR, error)])

    def _play_graph(
        self, graph: Any, chain: CheckpointChain, caller: SavedTask, scope: str
    ) -> Pauses:
        loop: Any = SavedLoop(graph, chain[0].namespace, caller)
        self._watcher.entered(loop)
        for step in self._thread.steps(graph, chain):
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

    def _graphs_like(self, chain: CheckpointChain) -> Iterator[Any]:
        """Yields the graphs that may have made `chain`, those with its agent's name first."""
        if name := chain[-1].metadata.get("lc_agent_name"):
            yield from (each for each in self._all_graphs if each.name == name)
        yield from self._graphs
        yield from self._all_graphs

    @functools.cached_property
    def _all_graphs(self) -> list[Any]:
        """Returns every graph in the process, as a tool may keep its sub-agents anywhere."""
        return [each for each in gc.get_objects() if Pregel in type(each).__mro__]

    def _graph_of(self, chain: CheckpointChain, scope: str) -> Any:
        """Returns the graph that made a subgraph's checkpoints, or None if it can't be found."""
        named = self._structure.graphs.get(scope)
        for graph in filter(None, itertools.chain([named], self._graphs_like(chain))):
            try:
                next(self._thread.steps(graph, chain[-1:]))
            except OtherGraph:
                continue
            return graph
        return None


def _mark_uncertain(questions: list[SavedQuestion], doubt: str) -> None:
    """Marks the answered questions as uncertain. One that still waits is saved exactly."""
    for question in questions:
        if question.answer is not UNANSWERED:
            question.doubt = question.doubt or doubt


class _CallFinder:
    """Finds the models' replies and the tools' results among what a thread's tasks wrote.

    Give it every step, and every finished task, in order.
    """

    def __init__(self) -> None:
        self._seen: set[tuple[str | None, str]] = set()
        self._arguments: dict[str | None, Any] = {}
        """By the id of each tool call."""

    def see(self, step: SavedStep) -> None:
        values = step.values
        self._take_new(list(values.values()))
        edits = values.get(_EDITS) or {}
        self._arguments |= {key: call["args"] for key, call in edits.items()}

    def calls_of(
        self, step: SavedStep, task: SavedTask, place: TaskLocation, *, has_subgraph: bool
    ) -> Iterator[SavedCall]:
        output = step.output(task.id)
        new = self._take_new([value for _, value in output])
        # A message that the node has built itself has no metadata.
        replies = [each for each in new if isinstance(each, AIMessage) and each.response_metadata]
        # Nothing says which of several calls got which reply.
        if len(replies) == 1 and task.name != START:
            yield _saved_reply(place, replies[0])
        # Only a ToolNode is known to store a result as the tool gave it.
        node = getattr(step.graph.nodes.get(task.name), "bound", None)
        tools = getattr(node, "tools_by_name", {})
        keys = {key for key, _ in output if not key.startswith(("branch:", "__"))}
        if has_subgraph or len(keys) > 1:
            return
        for each in (each for each in new if isinstance(each, ToolMessage)):
            is_known = each.name in tools and each.tool_call_id in self._arguments
            if is_known and not _steers(tools[each.name]):
                yield _saved_result(place, each, self._arguments_of(each))

    def _arguments_of(self, result: ToolMessage) -> Json:
        notice = _EDIT_NOTICE.format(result.name)
        if edited := content_text(result.content).partition(notice)[2]:
            with contextlib.suppress(ValueError):
                return json.JSONDecoder().raw_decode(edited)[0]
        return plain(self._arguments[result.tool_call_id])

    def _take_new(self, values: list[Any]) -> list[Any]:
        """Returns the messages not seen before. A node may return the whole conversation."""
        new = []
        for message in messages_in(values):
            calls = getattr(message, "tool_calls", ())
            self._arguments.update((call["id"], call["args"]) for call in calls)
            if (key := _message_key(message)) not in self._seen:
                self._seen.add(key)
                new.append(message)
        return new


def _message_key(message: Any) -> tuple[str | None, str]:
    """Identifies a message. A tool's has no id until the reducer runs, so its call's id is used."""
    return getattr(message, "tool_call_id", message.id), content_text(message.content)


def _steers(tool: Any) -> bool:
    """Returns True if a tool may return a Command, and so do more than its message shows."""
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
    return "Command" in getattr(getattr(function, "__code__", None), "co_names", ())


def _saved_reply(place: TaskLocation, message: AIMessage) -> SavedCall:
    metadata = message.response_metadata
    model = str(metadata.get("model_name") or metadata.get("model") or "")
    request = {"api": _APIS.get(metadata.get("model_provider", ""), "chat")}
    return SavedCall(
        place.node, place.parallel, "model", model, request, plain(message), encode(message)
    )


def _saved_result(place: TaskLocation, message: ToolMessage, arguments: Json) -> SavedCall:
    stored = {"type": "ToolMessage", "value": encode(message), "id": message.tool_call_id}
    return SavedCall(
        place.node, place.parallel, "tool", message.name or "", arguments, plain(message), stored
    )
