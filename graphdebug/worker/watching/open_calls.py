"""Tracks the tool or node that the calling code runs in, and the I/O that it has left open."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field

from graphdebug.core.boundary import Io
from graphdebug.core.calls import DryChoice, ReplySource
from graphdebug.core.protocol import CallReply, CallStarted
from graphdebug.engines.base import TaskLocation
from graphdebug.engines.calls import Call


@dataclass(slots=True, eq=False)
class PendingIo:
    """The I/O that a tool or a node has begun, such as an open file or a half-read response.

    Each has a function that completes its recording, for when the tool or node ends first.
    """

    writes: dict[object, Callable[[], None]] = field(default_factory=dict)
    reads: dict[object, Callable[[], None]] = field(default_factory=dict)
    clock_offsets: dict[str, float] = field(default_factory=dict)
    """How far each replayed clock is from the real one."""

    def settle_writes(self) -> None:
        writes, self.writes = self.writes, {}
        for settle in writes.values():
            settle()

    def forget(self) -> None:
        self.writes, self.reads, self.clock_offsets = {}, {}, {}

    def settle(self) -> None:
        reads, self.reads = self.reads, {}
        for settle in reads.values():
            settle()
        self.clock_offsets.clear()
        self.settle_writes()


@dataclass(slots=True, eq=False)
class OpenCall:
    """A tool or a node that is running."""

    call: Call
    location: TaskLocation
    outer: "OpenCall | None"
    answers_taken: int
    """How many of its task's answers had been taken when it began."""
    started: CallStarted | None = None
    reply: CallReply | None = None
    """The debugger's last reply about it. A node is not asked about until that matters."""
    writes: dict[str, None] = field(default_factory=dict)
    """The writes that have really gone out, a line each."""
    inner: dict[str, None] = field(default_factory=dict)
    """As in its Outcome."""
    pending: PendingIo = field(default_factory=PendingIo)
    late_reads: list[tuple[Io, Callable[[], None]]] = field(default_factory=list)
    """The reads that are over and not yet recorded, each with the function that records it."""
    reads_due: float = 0
    choice: DryChoice = ""
    write_sources: set[ReplySource] = field(default_factory=set)
    """Where the replies to its writes have come from."""
    has_unrecorded: bool = False
    is_held: bool = False
    has_ended: bool = False

    @property
    def may_write(self) -> bool:
        return any(each.reply and each.reply.may_write for each in self.and_outer())

    @property
    def only_reads(self) -> bool:
        return self.call.remote == "reads"

    @property
    def can_send(self) -> bool:
        """False once one of its writes was served, since a real write must not build on that."""
        return self.write_sources <= {"live"}

    def note_write(self, source: ReplySource, *, is_restoring: bool) -> None:
        self.call.has_written = True
        if not is_restoring:  # That write did go out, in an earlier worker.
            self.write_sources.add(source)

    def and_outer(self) -> Iterator["OpenCall"]:
        """Yields this call, and then each call around it."""
        each: OpenCall | None = self
        while each:
            yield each
            each = each.outer


current_call = ContextVar[OpenCall | None]("graphdebug_call", default=None)
in_move = ContextVar("graphdebug_in_move", default=False)
"""True in the code that an engine runs. A thread or a task that began at import lacks it."""
outside_calls = PendingIo()
"""The open I/O of routers and hooks. It is settled at each checkpoint."""


def open_call() -> OpenCall | None:
    """Returns the innermost call that still runs. A task may outlive the call that started it."""
    opened = current_call.get()
    while opened and (opened.has_ended or opened.call.is_bystander()):
        opened = opened.outer
    return opened


def pending_here() -> PendingIo:
    opened = open_call()
    return opened.pending if opened else outside_calls


def note_inner_call(name: str) -> None:
    """Tells the running tools and nodes of a call that begins inside them."""
    if opened := open_call():
        for each in opened.and_outer():
            each.inner[name] = None
