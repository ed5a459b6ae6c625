"""The one place where all recorded I/O passes: it is served, or sent once it may be."""

import itertools
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from time import monotonic

from graphdebug.core.boundary import LIBRARY_FILE, NOT_KEPT, Io, slot_for
from graphdebug.core.calls import DryChoice
from graphdebug.core.events import EffectEvent, NoticeEvent
from graphdebug.core.limits import MAX_DRAWS, MAX_IO_CALLS, MAX_STEP_IO_BYTES
from graphdebug.core.protocol import CallFinished, IoMade, IoStarted
from graphdebug.core.secrets import is_distinctive, names_credential
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.engines.base import TaskLocation
from graphdebug.worker.watching.callers import users_line
from graphdebug.worker.watching.effects import Effects
from graphdebug.worker.watching.open_calls import (
    OpenCall,
    current_call,
    in_move,
    note_inner_call,
    open_call,
    outside_calls,
    pending_here,
)
from graphdebug.worker.watching.sink import CallSink

_BATCH = 100
_PUT_OFF_SECONDS = 0.25
_NOWHERE = TaskLocation("", "", "")


class Boundary:
    """An adapter describes its call as an `Io`, and calls `begin`.

    If the call is then served, `io.response` is its reply. Otherwise the adapter sends the call
    inside a `Section`, and gives the reply to `finish`, or a reason to `leave_out`.
    """

    def __init__(self, sink: CallSink, effects: Effects) -> None:
        self.sink, self.effects = sink, effects
        self._ids = _new_ids()
        # The workers that are forked from one template must not share ids.
        os.register_at_fork(after_in_child=lambda: setattr(self, "_ids", _new_ids()))
        self._lock = threading.RLock()
        self._unsent: dict[Io, None] = {}
        """The calls that the debugger has not been told of yet, in order."""
        self._were_catching_up = False
        """Whether those were made while catching up."""
        self._generated: dict[str, None] = {}
        self._servers: list[str] = []
        self.files_read: list[str] = []
        self._counts: Counter[str] = Counter()
        """What this step has used of each bound."""

    def new_id(self) -> str:
        return next(self._ids)

    def location(self) -> TaskLocation | None:
        """Returns where the calling code's I/O is recorded, or None, as at import."""
        if not self.sink.is_running():
            return None
        opened = open_call()
        if opened and opened.call.remote:
            return None  # The remote tool's call is recorded as a whole.
        if location := self.sink.locate():
            return location
        if opened:
            return opened.location
        return _NOWHERE if in_move.get() else None

    @property
    def is_dry(self) -> bool:
        """True if the calling code sees the recorded world, and writes nothing."""
        opened = open_call()
        if self._may_write(opened):
            return False
        return self.sink.guard.is_dry or bool(opened and opened.choice)

    @property
    def writes_unasked(self) -> bool:
        """True if a write may begin before its whole content is known."""
        is_free = not (self.sink.guard.holds_writes or self._is_restoring or self.is_dry)
        return is_free or self._may_write(open_call())

    def call_that_reads_freely(self) -> OpenCall | None:
        """Returns the running tool or node if its reads are live, so that recording can wait."""
        opened = current_call.get()
        guard = self.sink.guard
        if not opened or opened.has_ended or opened.choice or opened.call.remote:
            return None
        return None if guard.is_dry or guard.is_restoring or self.sink.is_catching_up else opened

    def put_off(self, opened: OpenCall, io: Io, finish: Callable[[], None]) -> None:
        """Records a read later, in a batch. Right after a wait for the network, that is slower."""
        if not opened.late_reads:
            opened.pending.reads[self] = self.flush
            opened.reads_due = monotonic() + _PUT_OFF_SECONDS
        opened.late_reads.append((io, finish))
        if monotonic() > opened.reads_due:
            self.flush()

    def begin(self, io: Io) -> Io:
        """Returns `io` once it is served or may be sent. Raises to hold a write."""
        location, opened = self.location(), open_call()
        self._record_late_reads(opened)
        if len(self._unsent) >= _BATCH:
            self.flush()
        if not (location and self._has_room(io, location)):
            self.pass_unrecorded(io)
            return io
        self._stamp(io, location, opened)
        if io.name.startswith(LIBRARY_FILE) and io.empty is not None:
            io.is_minor = True
        self._look_up(io, opened)
        is_refused = io.type in ("http", "mail") and self.sink.offline
        # A dry run holds a write first. Any other must not store the intent of what it will refuse.
        if io.writes and not io.is_served and (self.sink.guard.is_dry or not is_refused):
            effect = one_line(" ".join(io.effect))
            if choice := self.sink.before_write(location if location.node else None, effect, io):
                self._look_up(io, opened, choice)
        if is_refused and not io.is_served:
            self.effects.refuse_offline(*io.effect)
        self._report(io, location, opened)
        return io

    def report_made(self, io: Io) -> None:
        """Records a write that has gone out already, as `before_write` had allowed."""
        location, opened = self.location(), open_call()
        if location and self._has_room(io, location):
            self._stamp(io, location, opened)
            self._report(io, location, opened)
        else:
            self.note_unrecorded()

    def pass_unrecorded(self, io: Io) -> None:
        """Returns once some I/O that can't be recorded may be sent."""
        if io.writes or io.type == "http":
            self.effects.note(*io.effect, only_reads=not io.writes)
        elif io.type != "chance":
            self.note_unrecorded()

    def finish(self, io: Io, response: Json, size: int = 0) -> None:
        """Records the reply of a call that was sent. `size` is roughly its bytes."""
        if not io.id or io.response is not None:
            return
        if NOT_KEPT in response:
            self.note_unrecorded()
        self._counts["bytes"] += size
        with self._lock:
            io.response = response
            if io not in self._unsent:
                self.sink.tell(CallFinished(io.id, response))

    def leave_out(self, io: Io, why: str, *, is_news: bool = False) -> None:
        """Records that a call's reply is not kept. With `is_news`, the user is told."""
        if is_news and io.id and io.response is None:
            text = one_line(f"the reply to {io.name} is not kept, as {why}", 400)
            self.sink.emit(NoticeEvent(io.node, text))
        self.finish(io, {NOT_KEPT: why})

    def note_unrecorded(self) -> None:
        """Marks the running tool or node as one that has done I/O with no recording."""
        if opened := open_call():
            opened.has_unrecorded = True

    def note_generated(self, generated: str) -> None:
        """Reports a fresh id that is not replayed, so that comparisons can ignore it."""
        if len(self._generated) < MAX_DRAWS:
            self._generated[generated] = None

    def note_server(self, server: str) -> None:
        """Reports a server that a driver has connected to, as in `Redis at HOST:PORT`."""
        if server not in self._servers:
            self._servers.append(server)

    def conceal_in(self, value: Json) -> None:
        """Conceals each text in `value` whose key names a credential, as `password` does."""
        for secret in _credentials_in(value):
            self.sink.conceal(secret)

    def flush(self) -> None:
        """Sends the debugger the batch of calls so far. Batching spares each read a message."""
        self._record_late_reads(open_call())
        if self._unsent or self._generated or self._servers or self.files_read:
            with self._lock:
                calls, self._unsent = tuple(self._unsent), {}
                ids, self._generated = tuple(self._generated), {}
                servers, self._servers = tuple(self._servers), []
                files, self.files_read = tuple(self.files_read), []
                self.sink.tell(IoMade(calls, self._were_catching_up, ids, servers, files))

    def begin_step(self) -> None:
        self._counts.clear()

    def forget(self) -> None:
        """Drops the I/O of a move that was abandoned."""
        self._unsent = {}
        self.begin_step()
        outside_calls.forget()

    @property
    def _is_restoring(self) -> bool:
        return self.sink.guard.is_restoring or self.sink.is_catching_up

    def _may_write(self, opened: OpenCall | None) -> bool:
        """Returns True inside a tool, a node or a script's function that has been let write."""
        if self.sink.script and (allowed := self.sink.guard.allowed):
            return bool((location := self.sink.locate()) and location.node in allowed)
        return bool(opened and opened.may_write)

    def _record_late_reads(self, innermost: OpenCall | None) -> None:
        if innermost is None:
            return
        for opened in reversed([*innermost.and_outer()]):
            reads, opened.late_reads = opened.late_reads, []
            for io, finish in reads:
                if self._has_room(io, opened.location):
                    self._stamp(io, opened.location, opened)
                    self._report(io, opened.location, opened)
                    finish()
                else:
                    opened.has_unrecorded = True
                if len(self._unsent) >= _BATCH:
                    self.flush()  # The debugger takes these in while the next are made.

    def _has_room(self, io: Io, location: TaskLocation) -> bool:
        """Counts a call against the step's bounds. The first call past one gives a notice."""
        kind, most = (io.name, MAX_DRAWS) if io.type == "chance" else ("I/O", MAX_IO_CALLS)
        self._counts[kind] = count = self._counts[kind] + 1
        if count <= most and self._counts["bytes"] <= MAX_STEP_IO_BYTES:
            return True
        told = f"told of {kind}"
        if not self._counts[told]:
            self._counts[told] = 1
            text = f"cut: this step's further {kind} calls are not recorded, after {count - 1:,}"
            self.sink.emit(NoticeEvent(location.node, text))
        return False

    def _stamp(self, io: Io, location: TaskLocation, opened: OpenCall | None) -> None:
        """Gives a call its id, and the node, task, slot and line that it comes from."""
        if io.writes:
            pending_here().settle_writes()  # They began earlier.
        if io.type == "http":
            note_inner_call("<http>")
        owner = location.slot
        if opened and opened.call.type == "tool" and opened.started:
            owner = opened.started.fingerprint
        io.id = self.new_id()
        io.node, io.task = location.node, location.parallel
        io.slot = slot_for(location.node, owner)
        if (io.writes or io.type == "http") and not io.file:
            io.file, io.line, *_ = users_line()

    def _look_up(self, io: Io, opened: OpenCall | None, choice: DryChoice = "") -> None:
        """Asks the debugger for the call's reply, unless the policy would give it none."""
        guard = self.sink.guard
        is_http = io.type == "http"
        choice = choice or (opened.choice if opened else "")
        if not (choice or guard.is_dry or self._is_restoring or (is_http and guard.serves_http)):
            return
        may_write = self._may_write(opened)
        reply = self.sink.start_call(IoStarted(io, may_write, self.sink.is_catching_up, choice))
        if reply.refusal:
            self.effects.refuse(reply.refusal, reply.code)
        io.source, io.response = reply.source, reply.response

    def _report(self, io: Io, location: TaskLocation, opened: OpenCall | None) -> None:
        """Adds a call to the batch. A write or an HTTP request sends the batch at once."""
        io.empty = None
        if self.sink.is_script_catching_up:
            return  # The branch has it already.
        if opened and io.writes:
            opened.note_write(io.source, is_restoring=self.sink.is_catching_up)
        if self._were_catching_up != self.sink.is_catching_up:
            self.flush()
            self._were_catching_up = self.sink.is_catching_up
        with self._lock:
            self._unsent[io] = None
        if io.writes or io.type == "http":
            if isinstance(event := io.as_event(), EffectEvent):
                self.sink.note_repeatable(event, location)
            self.flush()


def _new_ids() -> Iterator[str]:
    return map(f"{os.urandom(3).hex()}.{{}}".format, itertools.count(1))


def _credentials_in(value: Json, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _credentials_in(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _credentials_in(item)
    elif isinstance(value, str) and key and is_distinctive(value) and names_credential(key):
        yield value
