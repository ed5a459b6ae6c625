"""Runs tools and nodes, or ends them as the debugger says: recorded, stubbed or held."""

import asyncio
import inspect
import os
import threading
import time
from collections.abc import Awaitable, Iterator
from dataclasses import replace
from typing import Any

from graphdebug.core.calls import Held, Outcome, Source, is_named
from graphdebug.core.errors import UsageError
from graphdebug.core.events import CallEvent, ToolEvent, task_path
from graphdebug.core.protocol import NO_GUARD, CallFinished, CallReply, CallStarted
from graphdebug.core.records import from_json, to_json
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import digest_of, same
from graphdebug.engines.base import TaskLocation
from graphdebug.engines.calls import Call, StubbedFailure
from graphdebug.engines.support.conversion_cache import Unstorable
from graphdebug.worker.outcomes import digests_of, end_as, outcome_of
from graphdebug.worker.rewinding.calls import GlobalsOfCalls
from graphdebug.worker.watching.lines import users_line
from graphdebug.worker.watching.open_calls import OpenCall, current_call, note_inner_call, open_call
from graphdebug.worker.watching.sink import CallSink

_MAX_WRITES = 20
_DRAIN_SECONDS = 30
_POLL_SECONDS = 0.005


class HeldByDebugger(BaseException):
    """Unwinds a tool or a node that must not write. Catching it changes nothing."""


class CallRunner:
    def __init__(self, sink: CallSink) -> None:
        self.guard = NO_GUARD
        self.globals = GlobalsOfCalls()
        self.held: Held | None = None
        """The first call that was held in this move, once it has begun to unwind."""
        self.first_held: Held | None = None
        self._writers: set[OpenCall] = set()
        """The running calls that have written."""
        self._sink, self._process = sink, os.getpid()
        self._unreported_tools: list[OpenCall] = []
        self._first_write = threading.RLock()

    def begin_move(self) -> None:
        self.held = self.first_held = None
        self._unreported_tools, self._writers = [], set()

    def run(self, call: Call) -> Any:
        """Implements `Host.call`."""
        location = self._sink.locate() if os.getpid() == self._process else None
        if location is None:
            return call.run()
        opened = OpenCall(call, location, open_call(), call.answers_taken())
        if call.type == "tool":
            self._unreported_tools.append(opened)
            note_inner_call(call.name)
        is_watched = call.type == "tool" or is_named(location.node, self.guard.nodes)
        if is_watched and (changes := self._ask(opened).changes):
            call.resend(changes)
        self.globals.begin(opened)
        result, error, token = None, None, current_call.set(opened)
        try:
            result = None if opened.is_held or _is_replaced(opened) else call.run()
        except BaseException as raised:
            error = raised
        finally:
            current_call.reset(token)
        if call.may_await and inspect.isawaitable(result):
            return self._awaited(opened, result)
        if opened.is_held and call.may_await and asyncio._get_running_loop():
            return self._awaited(opened, asyncio.sleep(0))
        for _ in self._draining(opened):
            time.sleep(_POLL_SECONDS)
        return self._end(opened, result, error)

    def before_write(self, location: TaskLocation | None, effect: str) -> None:
        """Implements `CallSink.before_write`."""
        opened = open_call()
        if opened is None:
            # A router, or a thread that no running node has started.
            if self.guard.is_dry and (location or users_line().file):
                node = location.node if location else ""
                if self.first_held or not is_named(node, self.guard.allowed):
                    self.held = self.held or Held(node, None, effect)
                    raise HeldByDebugger
            return
        if opened.only_reads:
            return
        with self._first_write:
            if self.first_held and not opened.writes:
                self._hold(opened, self.first_held)  # The step is over, so nothing new may begin.
            if not (opened.is_held or _is_replaced(opened) or (opened.reply and opened.may_write)):
                self._ask(opened, effect)
            if opened.is_held or _is_replaced(opened):
                raise HeldByDebugger
            self._writers.add(opened)
            opened.call.has_written = True
            if len(opened.writes) < _MAX_WRITES:
                opened.writes[effect] = None

    def source_of(self, event: ToolEvent) -> Source:
        """Returns where the result came from that an engine is reporting."""
        named = [
            each
            for each in self._unreported_tools
            if (each.location.node, each.call.name) == (event.node, event.name) and each.started
        ]
        equal = (each for each in named if each.started and same(each.started.request, event.args))
        if (opened := next(equal, named[0] if named else None)) is None:
            return "live"
        self._unreported_tools.remove(opened)
        return opened.reply.source if opened.reply and opened.reply.source != "held" else "live"

    async def _awaited(self, opened: OpenCall, pending: Awaitable[Any]) -> Any:
        token = current_call.set(opened)
        result, error = None, None
        try:
            result = await pending
        except BaseException as raised:
            error = raised
        finally:
            current_call.reset(token)
        for _ in self._draining(opened):
            await asyncio.sleep(_POLL_SECONDS)
        result = self._end(opened, result, error)
        return await result if _is_replaced(opened) and inspect.isawaitable(result) else result

    def _ask(self, opened: OpenCall, effect: str = "") -> CallReply:
        call, location = opened.call, opened.location
        if opened.started is None:
            request = call.request()
            opened.started = CallStarted(
                location.node,
                # A tool's place among parallel calls changes when one of those is rejected.
                location.node if call.type == "tool" else location.slot,
                f"{call.type}:{call.name}:{digest_of(request)}",
                request,
                call.type,
                call.name,
                task_path(location.parallel),
                answers=digests_of(call.answers()[opened.answers_taken :]),
                follows_answer=opened.answers_taken > 0,
                remote=call.remote,
                is_allowed=opened.may_write,
            )
        occurrence = opened.reply.occurrence if opened.reply else 0
        asked = replace(opened.started, effect=effect, occurrence=occurrence)
        opened.reply = reply = self._sink.start_call(asked)
        if reply.refusal:
            self._sink.refuse(location, reply.refusal)
            raise HeldByDebugger
        if reply.source == "held":
            self._hold(opened, _held(opened, reply.response))
        return reply

    def _hold(self, opened: OpenCall, held: Held) -> None:
        self.first_held = self.first_held or held
        for each in opened.and_outer():
            each.is_held = True

    def _draining(self, opened: OpenCall) -> Iterator[None]:
        """Yields while a held call must wait for others that have begun to write.

        Its unwinding would cut them short, and they would write again when the step is redone.
        """
        deadline = time.monotonic() + _DRAIN_SECONDS if opened.is_held else 0
        while time.monotonic() < deadline and not all(each.is_held for each in [*self._writers]):
            yield

    def _end(self, opened: OpenCall, result: Any, error: BaseException | None) -> Any:
        """Records how a call ended, and then returns or raises what its caller must get."""
        opened.has_ended = True
        if opened.reply and _is_replaced(opened):
            try:
                return self._replace(opened, opened.reply)
            finally:
                self.globals.end(opened, None)
        if opened.is_held:
            self.held, error = self.held or self.first_held, HeldByDebugger()
            self.globals.redo(opened)  # It will start again.
        outcome = None
        if opened.call.type == "tool" or opened.writes:
            outcome = outcome_of(opened.call, result, error, opened.answers_taken)
            outcome = replace(outcome, writes=tuple(opened.writes), inner=tuple(opened.inner))
            if outcome.ending in ("asked", "unfinished") and not opened.writes:
                outcome = None
        self._record(opened, self.globals.end(opened, outcome))
        self._writers.discard(opened)
        if error:
            raise error
        return result

    def _replace(self, opened: OpenCall, reply: CallReply) -> Any:
        call = opened.call
        if reply.source == "recorded":
            outcome = from_json(Outcome, reply.response)
            self._report(opened, "recorded", outcome)
            try:
                self.globals.redo(opened, outcome.globals)
                return end_as(call, outcome)
            except (Unstorable, UsageError) as cause:
                self._hold(opened, _held(opened, f"its recording can't be used: {cause}"))
                self.held = self.first_held
                raise HeldByDebugger from None
        if reply.error is not None:
            summary = one_line(f"raised StubbedFailure: {reply.error}")
            self._report(opened, "stub", Outcome("unfinished", ["fail", reply.error], summary))
            return call.fail(StubbedFailure(reply.error))
        outcome = Outcome("unfinished", ["return", reply.response], brief(reply.response))
        self._report(opened, "stub", outcome)
        return call.stub(reply.response)

    def _report(self, opened: OpenCall, source: Source, outcome: Outcome) -> None:
        call = opened.call
        if call.type == "node":
            node = opened.location.node
            self._sink.emit(CallEvent(node, "node", call.name, source, outcome.summary))
        self._record(opened, None if call.type == "model" else outcome)

    def _record(self, opened: OpenCall, outcome: Outcome | None) -> None:
        if (started := opened.started) and opened.reply:
            response = to_json(outcome) if outcome else None
            occurrence = opened.reply.occurrence
            self._sink.finish_call(
                CallFinished(started.slot, started.fingerprint, occurrence, response)
            )


def _is_replaced(opened: OpenCall) -> bool:
    return bool(opened.reply and opened.reply.source in ("recorded", "stub"))


def _held(opened: OpenCall, effect: str) -> Held:
    call = opened.call
    return Held(opened.location.node, call.name if call.type == "tool" else None, effect)
