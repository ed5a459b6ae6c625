"""Serves the replies and results that an imported thread holds.

A thread has no requests to compare. So a reply is served only while everything that its request is
made from is unchanged: the answers and edits, the conversation, the rest of the state, and the
code.
"""

import json
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace

from graphdebug.core.calls import CHAT_APIS
from graphdebug.core.chat import conversation_key
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.values import digest_of
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.queries.own_code import OwnCode
from graphdebug.debugger.queries.volatile import Tolerance
from graphdebug.debugger.replay.cassette import Fits, RunCassette
from graphdebug.debugger.replay.lookup import Match, Miss, StepStart
from graphdebug.store.model import CallSite, LoadedCheckpoint, StoredCall

NOT_HELD = "the imported thread does not hold its reply as a message"
_HAS_LEFT = "the imported thread has no reply after this conversation and these answers"
_OTHER_MODEL = "the imported thread's reply is to another model or prompt"
_NEW_CODE = (
    "the code has changed since the import, and the thread holds no prompt to compare"
    " (if the prompt is as it was, import the thread again)"
)
_SEVERAL_CALLS = (
    "it makes several model calls, and the imported thread does not say which got its reply"
)


def reply_slot(node: str) -> str:
    """Keeps a thread's replies apart from the calls whose requests are known."""
    return f"<thread>{node}"


def point_of(moves: Iterable[Checkpoint], at: LoadedCheckpoint, node: str) -> str:
    """Returns a digest of the answers, edits and conversation that a node starts from."""
    given = [each.given for each in moves if each.kind in ("decision", "edit")]
    states = (at.state, at.scopes.get(node.rpartition("/")[0], {}))
    return digest_of([given, [state.get(conversation_key(state) or "") for state in states]])


class ThreadCassette(RunCassette):
    """A run's recordings, with those of its thread if it was imported."""

    def __init__(
        self,
        tolerance: Callable[[Period, Period], Awaitable[Tolerance]],
        code: Callable[[], OwnCode | None],
        begun: Callable[[], list[StoredCall]],
    ) -> None:
        """`begun` gives the calls of the running step."""
        super().__init__(tolerance)
        self._code, self._begun = code, begun

    async def find(self, call: StoredCall, fits: Fits) -> Match | Miss:
        if not ((step_start := self._step_start) and await step_start.history.is_imported()):
            return await super().find(call, fits)
        served = (each for each in self._takers.values() if each.source == "thread")
        if _follows_one_of(served, call):
            return Miss(call, reason=_SEVERAL_CALLS, is_fatal=True)
        found = await super().find(call, lambda each: not each.thread_point and fits(each))
        # That another branch has had the thread's reply says nothing about this one.
        if isinstance(found, Match) and found.recording.source == "thread":
            found = Miss(call)
        saved = await self._saved(step_start, call)
        if isinstance(saved, str):
            return found._replace(reason=saved) if isinstance(found, Miss) else found
        site, recording = saved
        replayed = await step_start.replayed_branch() or step_start.branch
        if isinstance(found, Match) and not await step_start.history.sites_along([site], replayed):
            return found
        return self._take(site.id, recording, replace(call, source="thread"), is_approximate=False)

    async def _saved(
        self, step_start: StepStart, call: StoredCall
    ) -> tuple[CallSite, StoredCall] | str:
        """Returns what the thread holds for a call, or else why it has no reply for a model."""
        history, is_tool = step_start.history, call.type == "tool"
        if not (is_tool or _is_chat(call)):
            return NOT_HELD
        if _follows_one_of(self._begun(), call):
            return _SEVERAL_CALLS
        if call.changes:
            return _OTHER_MODEL
        moves = await history.landmarks(step_start.branch, 0, step_start.step)
        point, slot = point_of(moves, step_start.head, call.node), reply_slot(call.node)
        key = (call.node, call.fingerprint) if is_tool else (slot, point)
        with_state = replace(call, sees_state=True)
        found = []
        for site in await history.call_sites(*key):
            each = await history.call(site)
            is_here = (each.thread_point, each.task) == (point, call.task)
            if is_here and await self._may_answer(step_start, site, each, with_state):
                found.append((site, each))
        if len(found) != 1:
            return _HAS_LEFT if not found and await history.sites_at(slot, "model") else NOT_HELD
        [(site, recording)] = found
        code = self._code()
        name = call.name if is_tool else call.node
        if not (code and code.is_unchanged(recording.code, name, is_tool=is_tool)):
            return _NEW_CODE
        return (site, recording) if is_tool or _has_form_asked(recording, call) else NOT_HELD


def _is_chat(call: StoredCall) -> bool:
    return call.type == "model" and call.request["api"] in CHAT_APIS


def _follows_one_of(others: Iterable[StoredCall], call: StoredCall) -> bool:
    """Returns True if a model call is not the only one of its task."""
    return _is_chat(call) and any(
        _is_chat(each) and each.slot == call.slot and each.id != call.id for each in others
    )


def _has_form_asked(recording: StoredCall, call: StoredCall) -> bool:
    """Returns False if the call asks for structured output, and the recorded reply is prose."""
    if recording.response["tool_calls"] or not call.request.get("response_format"):
        return True
    try:
        json.loads(recording.response["content"])
    except ValueError:
        return False
    return True
