"""Runs tools and nodes, or ends them as the debugger says: recorded, stubbed or held."""

import asyncio
import inspect
import threading
import time
from collections.abc import Awaitable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from graphdebug.core.boundary import Io
from graphdebug.core.calls import DryChoice, Held, Outcome, is_named
from graphdebug.core.errors import UsageError
from graphdebug.core.events import CallEvent, NoticeEvent, ToolEvent, task_path
from graphdebug.core.protocol import CallFinished, CallReply, CallStarted
from graphdebug.core.records import from_json, to_json
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import digest_of, same
from graphdebug.engines.base import Abandoned, TaskLocation, Unstorable
from graphdebug.engines.calls import Call, DependsOnMore, StubbedFailure
from graphdebug.engines.support.failures import message_of
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.stored_errors import encode_error, rebuild_error
from graphdebug.worker.pipe import is_worker
from graphdebug.worker.watching.callers import users_line
from graphdebug.worker.watching.kernel import kernel
from graphdebug.worker.watching.open_calls import (
    OpenCall,
    current_call,
    in_move,
    note_inner_call,
    open_call,
)
from graphdebug.worker.watching.sink import CallSink

if TYPE_CHECKING:  # It needs pydantic. The worker starts without, to report what is missing.
    from graphdebug.worker.rewinding.globals import Globals

_MAX_WRITES = 20
_DRAIN_SECONDS = 30
_POLL_SECONDS = 0.005


class HeldByDebugger(BaseException):
    """Unwinds a tool or a node that must not write. Catching it changes nothing."""


class CallRunner:
    """Runs the engines' tools and nodes, and asks the debugger before each one's first write."""

    globals: "Globals"
    """It is set once the graph is loaded."""

    def __init__(self, sink: CallSink) -> None:
        self.held: Held | None = None
        """The hold that this move reports. It is set once the held call has begun to unwind."""
        self.first_held: Held | None = None
        """The first hold in this move, from the moment that the debugger decides on it."""
        self.has_refused = False
        self._open: set[OpenCall] = set()
        self._writers: set[OpenCall] = set()
        """The running calls that have written."""
        self._cleared: set[tuple[str, str, bool]] = set()
        """The places from which a write outside any call has been let through in this step."""
        self._sink = sink
        self._unreported_tools: list[OpenCall] = []
        self._first_write = threading.RLock()

    def begin_move(self) -> None:
        self.held = self.first_held = None
        self._unreported_tools = []
        self._open = set()
        self._writers = set()
        self.has_refused = False
        kernel.close_for_all()

    def end_step(self) -> None:
        self._cleared.clear()
        kernel.close_for(None)  # None stands for the code outside any call.

    def open_nodes(self) -> tuple[str, ...]:
        return tuple({each.location.node for each in [*self._open]})

    def run(self, call: Call) -> Any:
        """Implements `Host.call`."""
        location = self._sink.locate() if is_worker() else None
        if location is None:
            return call.run()
        opened = OpenCall(call, location, open_call(), call.answers_taken())
        if call.type == "tool":
            self._unreported_tools.append(opened)
            note_inner_call(call.name)
        is_watched = call.type == "tool" or is_named(location.node, self._sink.guard.nodes)
        if is_watched and (changes := self._ask(opened).changes):
            call.resend(changes)
        self._open.add(opened)
        self.globals.begin_call(opened)
        result, error = None, None
        token = current_call.set(opened)
        try:
            if not (opened.is_held or _is_replaced(opened)):
                result = call.run()
        except BaseException as raised:
            error = raised
        finally:
            current_call.reset(token)
        if call.may_await and inspect.isawaitable(result):
            return self._awaited(opened, result)
        error = _settled(opened) or error
        if opened.is_held and call.may_await and asyncio._get_running_loop():
            return self._awaited(opened, asyncio.sleep(0))
        for _ in self._draining(opened):
            time.sleep(_POLL_SECONDS)
        return self._end(opened, result, error)

    def before_write(self, location: TaskLocation | None, effect: str, io: Io | None) -> DryChoice:
        """Implements `CallSink.before_write`."""
        opened = open_call()
        if opened is None:
            # A library's own thread is no step's business, until a write has to be kept in.
            is_own = location or in_move.get() or users_line().file
            if is_own or self._sink.guard.holds_writes:
                return self._before_stray_write(location, effect, io)
            return ""
        if opened.only_reads:
            return ""
        with self._first_write:
            if self.first_held and not opened.writes:
                self._hold(opened, self.first_held)  # The step is over, so nothing new may begin.
            is_first = not (opened.is_held or _is_replaced(opened) or opened.writes)
            if is_first and (choice := self._ask(opened, effect, io).choice):
                opened.choice = choice
                return choice
            if opened.is_held or _is_replaced(opened):
                raise HeldByDebugger
            self._writers.add(opened)
            opened.call.has_written = True
            if len(opened.writes) < _MAX_WRITES:
                opened.writes[effect] = None
        return ""

    def before_late_write(self, location: TaskLocation | None, effect: str) -> None:
        """Holds the write of a thread that has outlived its move, as nobody can be asked then."""
        if open_call():
            self.before_write(location, effect, None)
            return
        node = location.node if location else ""
        starter = current_call.get()
        is_allowed = is_named(node, self._sink.guard.allowed) or (starter and starter.may_write)
        if self._sink.guard.holds_writes and not is_allowed:
            self._sink.emit(NoticeEvent(node, f"held a background thread's write: {effect}"))
            raise HeldByDebugger

    def complete(self, event: ToolEvent) -> None:
        """Gives an engine's report of a tool the id of that call, and the source of its result."""
        named = [
            each
            for each in self._unreported_tools
            if (each.location.node, each.call.name) == (event.node, event.name) and each.started
        ]
        if not named:
            return
        equal = (each for each in named if each.started and same(each.started.request, event.args))
        opened = next(equal, named[0])
        self._unreported_tools.remove(opened)
        if opened.reply:
            event.call, event.origin = opened.reply.id, opened.reply.source
        is_unrecorded = opened.has_unrecorded and opened.writes and not opened.write_sources
        event.writes = bool(is_unrecorded) or opened.call.remote == "writes"

    def _before_stray_write(
        self, location: TaskLocation | None, effect: str, io: Io | None
    ) -> DryChoice:
        """Asks about a write outside any tool or node, as by a router, a hook or a thread."""
        node, task = (location.node, task_path(location.parallel)) if location else ("", "")
        place = (node, task, self._sink.is_catching_up)
        starter = current_call.get()
        if place in self._cleared:
            return ""
        can_unwind = bool(location) or in_move.get()
        # A background thread or task may be writing for any call that is running.
        callers = [starter] if can_unwind else [starter, *self._open]
        started = CallStarted(
            node,
            slot=node,
            fingerprint="",
            request=None,
            type="node",
            name=node,
            task=task,
            is_allowed=any(each and each.may_write for each in callers),
            effect=effect,
            io=io,
            can_unwind=can_unwind,
            is_catching_up=self._sink.is_catching_up,
        )
        if not (held := self.first_held):
            try:
                reply = self._sink.start_call(started)
            except Abandoned:  # The move has ended meanwhile.
                self.before_late_write(location, effect)
                return ""
            if reply.choice:
                return reply.choice
            held = reply.held
        if held:
            self.held = self.held or held
            raise HeldByDebugger
        self._cleared.add(place)
        kernel.open_for(None)
        return ""

    async def _awaited(self, opened: OpenCall, pending: Awaitable[Any]) -> Any:
        """Does the rest of `run` for a call that has returned an awaitable."""
        token = current_call.set(opened)
        result, error = None, None
        try:
            result = await pending
        except BaseException as raised:
            error = raised
        finally:
            current_call.reset(token)
        error = _settled(opened) or error
        for _ in self._draining(opened):
            await asyncio.sleep(_POLL_SECONDS)
        result = self._end(opened, result, error)
        return await result if _is_replaced(opened) and inspect.isawaitable(result) else result

    def _ask(self, opened: OpenCall, effect: str = "", io: Io | None = None) -> CallReply:
        """Asks the debugger about a call: before it starts, or at its first write, `effect`."""
        call, location = opened.call, opened.location
        if opened.started is None:
            request = call.request()
            opened.started = CallStarted(
                location.node,
                # A tool's place among parallel calls changes when one of those is rejected.
                slot=location.node if call.type == "tool" else location.slot,
                fingerprint=f"{call.type}:{call.name}:{digest_of(request)}",
                request=request,
                type=call.type,
                name=call.name,
                task=task_path(location.parallel),
                answers=_digests_of(call.answers()[opened.answers_taken :]),
                remote=call.remote,
                sees_state=call.type == "tool" and call.sees_state,
                is_allowed=opened.may_write,
            )
        asked = replace(
            opened.started,
            effect=effect,
            io=io,
            can_send=opened.can_send,
            is_catching_up=self._sink.is_catching_up,
            id=opened.reply.id if opened.reply else "",
        )
        opened.reply = reply = self._sink.start_call(asked)
        if reply.refusal:
            self._sink.refuse(location, reply.refusal, reply.code)
            raise HeldByDebugger
        if reply.held:
            self._hold(opened, reply.held)
        if reply.may_write or opened.only_reads:
            kernel.open_for(opened)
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
        self._open.discard(opened)
        kernel.close_for(opened)
        if opened.reply and _is_replaced(opened):
            try:
                return self._replace(opened, opened.reply)
            finally:
                self.globals.end_call(opened, None)
        if opened.is_held:
            self.held, error = self.held or self.first_held, HeldByDebugger()
            self.globals.redo_call(opened)  # It will start again.
        outcome = self._outcome_to_record(opened, result, error)
        self._record(opened, self.globals.end_call(opened, outcome))
        self._writers.discard(opened)
        if error:
            raise error
        return result

    def _outcome_to_record(
        self, opened: OpenCall, result: Any, error: BaseException | None
    ) -> Outcome | None:
        """Returns None for a call whose recording could never stand in for it."""
        if not (opened.call.type == "tool" or opened.writes):
            return None
        outcome = _outcome_of(opened.call, result, error, opened.answers_taken)
        # It may have caught a refusal and ended on that, or built on a pretended reply.
        if self.has_refused or "pretended" in opened.write_sources:
            outcome = Outcome("unfinished")
        if outcome.ending in ("asked", "unfinished") and not opened.writes:
            return None
        return replace(
            outcome,
            writes=tuple(opened.writes),
            inner=tuple(opened.inner),
            unrecorded=opened.has_unrecorded and bool(opened.writes or not opened.write_sources),
        )

    def _replace(self, opened: OpenCall, reply: CallReply) -> Any:
        """Ends a call that has not run as its recording or its stub says."""
        call = opened.call
        is_from_thread = reply.source == "thread"
        is_pretended = reply.source == "pretended" and reply.response
        if reply.source == "recorded" or is_from_thread or is_pretended:
            outcome = from_json(Outcome, reply.response)
            self._report(opened, reply, outcome)
            try:
                self.globals.redo_call(opened, outcome.globals)
                # A thread does not say which of a node's tools took its answers.
                return call.replay(outcome.value) if is_from_thread else _end_as(call, outcome)
            except (Unstorable, UsageError) as cause:
                self._hold(opened, _held(opened, f"its recording can't be used: {cause}"))
                self.held = self.first_held
                raise HeldByDebugger from None
        if reply.error is not None:
            summary = one_line(f"raised StubbedFailure: {reply.error}")
            self._report(opened, reply, Outcome("unfinished", ["fail", reply.error], summary))
            return call.fail(StubbedFailure(reply.error))
        outcome = Outcome("unfinished", ["return", reply.response], brief(reply.response))
        self._report(opened, reply, outcome)
        return call.stub(reply.response)

    def _report(self, opened: OpenCall, reply: CallReply, outcome: Outcome) -> None:
        call = opened.call
        if call.type == "node":
            node = opened.location.node
            self._sink.emit(
                CallEvent(node, "node", call.name, reply.source, outcome.summary, call=reply.id)
            )
        self._record(opened, None if call.type == "model" else outcome)

    def _record(self, opened: OpenCall, outcome: Outcome | None) -> None:
        if opened.reply:
            response = to_json(outcome) if outcome else None
            self._sink.finish_call(CallFinished(opened.reply.id, response))


def _settled(opened: OpenCall) -> BaseException | None:
    """Completes the I/O that a call has left open, and returns what that raises, such as a hold."""
    token = current_call.set(opened)
    try:
        opened.pending.settle()
    except BaseException as error:
        return error
    finally:
        current_call.reset(token)
    return None


def _is_replaced(opened: OpenCall) -> bool:
    """Returns True if a call must not run, as it gets a recording or a stub."""
    return bool(opened.reply and opened.reply.source != "live")


def _held(opened: OpenCall, effect: str) -> Held:
    call = opened.call
    return Held(opened.location.node, call.name if call.type == "tool" else None, effect)


def _digests_of(answers: Sequence[Any]) -> tuple[str, ...]:
    return tuple(digest_of(plain(answer)) for answer in answers)


def _outcome_of(call: Call, result: Any, error: BaseException | None, taken_before: int) -> Outcome:
    """Returns how a call ended. It never raises, since recording must not fail the step."""
    try:
        outcome = _ending_of(call, result, error)
    except DependsOnMore:
        outcome = Outcome("unfinished")
    except Exception as cause:
        outcome = Outcome("unstorable", summary=one_line(str(cause)))
    return replace(
        outcome, answers=_digests_of(call.answers()[taken_before : call.answers_taken()])
    )


def _end_as(call: Call, outcome: Outcome) -> Any:
    """Returns, raises or asks as the recorded call did. Raises Unstorable if it can't."""
    for _ in outcome.answers:
        call.interrupt()
    if outcome.ending == "asked":
        call.interrupt(outcome.value)
    if outcome.ending == "raised":
        return call.fail(rebuild_error(outcome.value))
    return call.replay(outcome.value)


def _ending_of(call: Call, result: Any, error: BaseException | None) -> Outcome:
    if error is None:
        shown = getattr(result, "content", None) or getattr(result, "value", result)
        return Outcome("returned", call.encode(result), brief(plain(shown)))
    if (question := call.question_in(error)) is not None:
        return Outcome("asked", question, "it asked a question")
    if not isinstance(error, Exception) or type(error).__name__ == "BdbQuit":
        raise DependsOnMore
    return Outcome("raised", encode_error(error), one_line(f"raised {message_of(error)}"))
