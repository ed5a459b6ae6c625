"""Plays a saved thread to the same watcher as a live run, so it gives the same checkpoints."""

from collections.abc import Callable
from typing import Any

from langgraph.constants import START

from graphdebug.core.checkpoints import Failure
from graphdebug.core.moves import Answer, GoOn, Start
from graphdebug.core.saved_threads import NOT_KEPT
from graphdebug.core.text import listing, plural
from graphdebug.engines.langgraph.codec import encode
from graphdebug.engines.langgraph.execution import Execution
from graphdebug.engines.langgraph.importing.host import Scribe
from graphdebug.engines.langgraph.importing.loop import SavedLoop
from graphdebug.engines.langgraph.importing.questions import UNANSWERED, Question
from graphdebug.engines.langgraph.importing.steps import Step
from graphdebug.engines.langgraph.importing.tasks import TaskPlayer
from graphdebug.engines.langgraph.importing.thread import SavedThread
from graphdebug.engines.langgraph.inputs import Inputs
from graphdebug.engines.langgraph.snapshot import Snapshot
from graphdebug.engines.langgraph.structure import Structure
from graphdebug.engines.saved_threads import Copied
from graphdebug.engines.support.plain import plain

_OWN_METADATA = ("source", "step", "parents", "thread_id", "counters_", "langgraph_", "ls_", "lc_")


class Playback:
    def __init__(
        self, thread: SavedThread, structure: Structure, keep: Callable[[Copied], None]
    ) -> None:
        self._thread, self._graph, self._snapshot = thread, structure.graphs[""], Snapshot()
        self._scribe = scribe = Scribe(self._snapshot, structure, keep)
        self._watcher = Execution(self._snapshot, structure, Inputs(self._graph), scribe, "step")
        self._tasks = TaskPlayer(thread, structure, self._snapshot, self._watcher, scribe)
        self._loop: Any = SavedLoop(self._graph, "", None)
        self._input: Start | None = Start(NOT_KEPT)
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

    def _arrive(self, step: Step, unsaved: int) -> None:
        scribe, source = self._scribe, step.metadata["source"]
        scribe.time, scribe.refusal, self._snapshot.answers = step.time, "", {}
        if source == "input":
            self._input = Start(plain(step.checkpoint["channel_values"].get(START)))
        elif scribe.last is None and self._input == Start(NOT_KEPT):
            scribe.notify("the thread's first steps are not in the database")
        self._loop.advance_to(step)
        is_ours = bool(self._input or source == "update" or unsaved > 0)
        self._watcher.ticked(self._loop, pausing=is_ours)
        if unsaved > 0:
            scribe.notify(f"{plural(unsaved + 1, 'step')} ran here, and only the last was saved")
        if self._input:
            if all(task.name != START for task in step.tasks.values()):
                scribe.rest_as("input", self._input)
                self._input = None
        elif source == "update":
            scribe.rest_as("edit")
        elif unsaved > 0:
            scribe.rest_as("step", GoOn())
        elif not step.tasks:
            self._watcher.end()

    def _ask(self, waiting: list[Question]) -> bool:
        """Rest at a pause, and at its first decision. False if none was made."""
        scribe = self._scribe
        doubt = next((each.doubt for each in waiting if each.doubt), "")
        scribe.refusal = doubt and _refusal(doubt)
        answered = {each.interrupt.id: each for each in waiting if each.answer is not UNANSWERED}
        if doubt:
            scribe.notify(f"this pause can't be replayed: {doubt}")
        if len(answered) > 1:
            scribe.notify("the database does not say which answer came first, so that is a guess")
        if any(each.interrupt.value is NOT_KEPT for each in waiting):
            scribe.notify("the node's next question overwrote this one's payload")
        self._watcher.end()
        assert scribe.last
        order = [each.id for each in scribe.last.interrupts if each.id in answered]
        if order:
            self._decide(answered[order[0]])
        return bool(order)

    def _decide(self, question: Question) -> None:
        scribe, refusal, key = self._scribe, self._scribe.refusal, question.interrupt.id
        shown = plain(question.answer)
        if question.answer is NOT_KEPT:
            scribe.notify("LangGraph did not save this answer")
            scribe.refusal = refusal or _refusal("the database does not have its answer")
        elif encode(question.answer) != shown:
            scribe.notify(f"this answer was a {type(question.answer).__name__}, shown as JSON")
            scribe.refusal = refusal or _refusal("its answer was not plain JSON")
        self._snapshot.answers = {key: shown}
        scribe.rest_as("decision", Answer(key, shown))
        scribe.refusal, question.is_settled = refusal, True

    def _end(self) -> None:
        scribe = self._scribe
        if self._input:
            scribe.rest_as("input", self._input)
        elif scribe.last and scribe.last.status != "paused" and self._tasks.error:
            node, error = self._tasks.error
            scribe.refusal = ""
            self._watcher.fail(error, Failure(str(error), node))
        elif scribe.events:
            self._watcher.end()

    def _say_where_from(self) -> None:
        thread, notify = self._thread, self._scribe.notify
        notify(f"imported from thread {thread.id} of {thread.database.name}")
        if thread.left_out:
            notify(f"left out: {plural(thread.left_out, 'checkpoint')} on the thread's other forks")
        # Only the names: a config often holds a key.
        if names := [key for key in thread.root[-1].metadata if not key.startswith(_OWN_METADATA)]:
            notify(f"it ran with {listing(names)} in its config. Give --config if nodes read that")


def _refusal(cause: str) -> str:
    return f"this imported checkpoint can't be replayed exactly: {cause}. Replay an earlier step"
