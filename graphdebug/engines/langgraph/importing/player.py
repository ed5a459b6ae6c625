"""Plays a saved thread to the observer of live runs, so that it gives the same checkpoints."""

from collections.abc import Callable
from typing import Any

from langgraph.constants import START

from graphdebug.core.checkpoints import Failure
from graphdebug.core.errors import UsageError
from graphdebug.core.moves import Answer, Continue, Start
from graphdebug.core.saved_threads import IMPORTED_FROM, NOT_SAVED
from graphdebug.core.text import listing, plural
from graphdebug.core.values import Json
from graphdebug.engines.base import ImportedCheckpoint
from graphdebug.engines.langgraph.answer_types import answer_type_of, typed_answer
from graphdebug.engines.langgraph.codec import encode
from graphdebug.engines.langgraph.graph_call import GraphCall
from graphdebug.engines.langgraph.importing.host import ImportHost, refusal_for
from graphdebug.engines.langgraph.importing.questions import UNANSWERED, SavedQuestion
from graphdebug.engines.langgraph.importing.steps import SavedLoop, SavedStep
from graphdebug.engines.langgraph.importing.tasks import TaskPlayer
from graphdebug.engines.langgraph.importing.thread import SavedThread
from graphdebug.engines.langgraph.inputs import Inputs
from graphdebug.engines.langgraph.snapshot import Snapshot
from graphdebug.engines.langgraph.structure import Structure
from graphdebug.engines.support.plain import plain

_OWN_METADATA = ("source", "step", "parents", "thread_id", "counters_", "langgraph_", "ls_", "lc_")


class ThreadPlayer:
    def __init__(
        self, thread: SavedThread, structure: Structure, keep: Callable[[ImportedCheckpoint], None]
    ) -> None:
        self._thread, self._graph, self._snapshot = thread, structure.graphs[""], Snapshot()
        self._host = host = ImportHost(self._snapshot, structure, keep)
        self._watcher = GraphCall(self._snapshot, structure, Inputs(self._graph), host, "step")
        self._tasks = TaskPlayer(thread, structure, self._snapshot, self._watcher, host)
        self._loop: Any = SavedLoop(self._graph, "", None)
        self._input: Start | None = Start(NOT_SAVED)
        """The input of a turn that has no checkpoint yet."""

    def play(self) -> None:
        self._say_where_from()
        self._watcher.entered(self._loop)
        number = None
        for step in self._thread.steps(self._graph, self._thread.root):
            self._arrive(step, 0 if number is None else step.metadata["step"] - number - 1)
            number = step.metadata["step"]
            for waiting in self._tasks.play(self._loop, step):
                if not self._ask(waiting):
                    break
        self._end()

    def _arrive(self, step: SavedStep, unsaved: int) -> None:
        host, source = self._host, step.metadata["source"]
        host.time = step.time
        host.refusal = ""
        host.gaps = {"": step.gap}
        self._snapshot.answers = {}
        if source == "input":
            self._input = Start(plain(step.checkpoint["channel_values"].get(START)))
        elif host.last is None and self._input == Start(NOT_SAVED):
            host.notify("the thread's first steps are not in the database")
        self._loop.advance_to(step)
        is_ours = bool(self._input or source == "update" or unsaved > 0)
        self._watcher.ticked(self._loop, pausing=is_ours)
        if unsaved > 0:
            host.notify(f"{plural(unsaved + 1, 'step')} ran here, and only the last was saved")
        if self._input:
            if all(task.name != START for task in step.tasks.values()):
                host.report_as("input", self._input)
                self._input = None
        elif source == "update":
            host.report_as("edit")
        elif unsaved > 0:
            host.report_as("step", Continue())
        elif not step.tasks:
            self._watcher.end()

    def _ask(self, waiting: list[SavedQuestion]) -> bool:
        """Reports a pause, and then its first decision. Returns False if none was made."""
        host = self._host
        doubt = next((each.doubt for each in waiting if each.doubt), host.gap)
        host.refusal = refusal_for(doubt) if doubt else ""
        answered = {each.interrupt.id: each for each in waiting if each.answer is not UNANSWERED}
        if doubt:
            host.notify(f"this pause can't be replayed: {doubt}")
        if len(answered) > 1:
            host.notify("the database does not say which answer came first, so that is a guess")
        if any(each.interrupt.value is NOT_SAVED for each in waiting):
            host.notify("the node's next question overwrote this one's payload")
        types = {key: answer_type_of(each.answer) for key, each in answered.items()}
        self._snapshot.answer_types = {key: each for key, each in types.items() if each}
        self._watcher.end()
        assert host.last
        order = [each.id for each in host.last.interrupts if each.id in answered]
        if order:
            self._decide(answered[order[0]])
        return bool(order)

    def _decide(self, question: SavedQuestion) -> None:
        host, refusal, key = self._host, self._host.refusal, question.interrupt.id
        shown = plain(question.answer)
        if question.answer is NOT_SAVED:
            host.notify("LangGraph did not save this answer")
            host.refusal = refusal or refusal_for("the database does not have its answer")
        elif encode(question.answer) != shown:
            host.notify(f"this answer was a {type(question.answer).__name__}, shown as JSON")
            if not _comes_back(question.answer, shown):
                host.refusal = refusal or refusal_for("its answer was not plain JSON")
        self._snapshot.answers = {key: shown}
        host.report_as("decision", Answer(key, shown))
        host.refusal = refusal
        question.is_settled = True

    def _end(self) -> None:
        host = self._host
        if self._input:
            host.report_as("input", self._input)
        elif host.last and host.last.status != "paused" and self._tasks.error:
            node, error = self._tasks.error
            host.refusal = ""
            self._watcher.fail(error, Failure(str(error), node))
        elif host.events:
            self._watcher.end()

    def _say_where_from(self) -> None:
        thread, notify = self._thread, self._host.notify
        notify(f"{IMPORTED_FROM}{thread.id} of {thread.database.name}")
        for notice in thread.database.notices:
            notify(notice)
        if thread.left_out:
            notify(f"left out: {plural(thread.left_out, 'checkpoint')} on the thread's other forks")
        # Only the names: a config often holds a key.
        if names := [key for key in thread.root[-1].metadata if not key.startswith(_OWN_METADATA)]:
            notify(f"it ran with {listing(names)} in its config. Give --config if nodes read that")


def _comes_back(answer: Any, shown: Json) -> bool:
    """Returns True if the answer's JSON and its class are enough to build it again."""
    try:
        return bool(encode(typed_answer(shown, answer_type_of(answer))) == encode(answer))
    except UsageError:
        return False
