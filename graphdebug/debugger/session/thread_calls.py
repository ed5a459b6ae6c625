"""Turns the replies and results that a thread holds into an imported run's calls and events."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from graphdebug.core.calls import Outcome
from graphdebug.core.chat import content_text
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import Event, ModelEvent, ToolEvent, task_path
from graphdebug.core.records import to_json
from graphdebug.core.references import resolve
from graphdebug.core.saved_threads import SavedCall
from graphdebug.core.text import brief
from graphdebug.core.values import Json, digest_of
from graphdebug.debugger.queries.own_code import OwnCode
from graphdebug.debugger.replay.thread_cassette import point_of, reply_slot
from graphdebug.store.model import LoadedCheckpoint, StoredCall


class ThreadCalls:
    def __init__(self, code: OwnCode) -> None:
        self._code = code
        self._past: list[Checkpoint] = []
        self._occurrences: Counter[tuple[str, str]] = Counter()

    def after(
        self, head: LoadedCheckpoint, saved: Sequence[SavedCall]
    ) -> list[tuple[StoredCall, Event]]:
        """Returns the calls of the step after `head`. Call it for each checkpoint, in order."""
        self._past.append(head.checkpoint)
        made = []
        for number, each in enumerate(saved, 1):
            call = self._stored(each, point_of(self._past, head, each.node))
            self._occurrences[key := (call.slot, call.fingerprint)] += 1
            step = head.checkpoint.step + 1
            call = replace(
                call, id=f"{step}.{number}", step=step, occurrence=self._occurrences[key]
            )
            made.append((call, _event_of(each, call.id)))
        return made

    def _stored(self, saved: SavedCall, point: str) -> StoredCall:
        is_tool = saved.type == "tool"
        arguments = resolve(saved.request)
        return StoredCall(
            saved.node,
            saved.node if is_tool else reply_slot(saved.node),
            f"tool:{saved.name}:{digest_of(arguments)}" if is_tool else point,
            0,
            arguments,
            _outcome_of(saved) if is_tool else _reply_of(saved),
            type=saved.type,
            name=saved.name if is_tool else "",
            task=task_path(saved.task),
            source="thread",
            code=self._code.digest(saved.name if is_tool else saved.node, is_tool=is_tool),
            thread_point=point,
        )


def _reply_of(saved: SavedCall) -> Json:
    """It has the form of a stub's reply, and the engine's own message beside that."""
    text = content_text(saved.shown["content"])
    return {"content": text, "tool_calls": saved.shown["tool_calls"], "message": saved.stored}


def _outcome_of(saved: SavedCall) -> Json:
    """Its value has a `stub`, if a stub of that would give the same message."""
    shown = saved.shown
    is_plain = shown.get("status") != "error" and "artifact" not in shown
    value = saved.stored | {"stub": shown["content"]} if is_plain else saved.stored
    return to_json(Outcome("returned", value, brief(resolve(shown["content"]))))


def _event_of(saved: SavedCall, call_id: str) -> Event:
    node, name, task, shown = saved.node, saved.name, saved.task, resolve(saved.shown)
    if saved.type == "model":
        return ModelEvent(node, name, "thread", None, [], shown, None, 0, task=task, call=call_id)
    arguments, result = resolve(saved.request), shown["content"]
    return ToolEvent(node, name, arguments, 0, result, origin="thread", task=task, call=call_id)
