"""The tool or node that the calling code runs in."""

from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field

from graphdebug.core.protocol import CallReply, CallStarted
from graphdebug.engines.base import TaskLocation
from graphdebug.engines.calls import Call


@dataclass(slots=True, eq=False)
class OpenCall:
    call: Call
    location: TaskLocation
    outer: "OpenCall | None"
    answers_taken: int
    """How many of its task's answers had been taken when it began."""
    started: CallStarted | None = None
    reply: CallReply | None = None
    """The debugger's last reply about it. A node is not asked about until that matters."""
    writes: dict[str, None] = field(default_factory=dict)
    inner: dict[str, None] = field(default_factory=dict)
    is_held: bool = False
    has_ended: bool = False

    @property
    def may_write(self) -> bool:
        return any(each.reply and each.reply.may_write for each in self.and_outer())

    @property
    def only_reads(self) -> bool:
        return self.call.remote == "reads"

    def and_outer(self) -> Iterator["OpenCall"]:
        each: OpenCall | None = self
        while each:
            yield each
            each = each.outer


current_call = ContextVar[OpenCall | None]("graphdebug_call", default=None)


def open_call() -> OpenCall | None:
    """Returns the innermost call that still runs. A task may outlive the call that started it."""
    opened = current_call.get()
    while opened and opened.has_ended:
        opened = opened.outer
    return opened


def note_inner_call(name: str) -> None:
    """Tells the running tools and nodes of a call that begins inside them."""
    opened = open_call()
    for each in opened.and_outer() if opened else ():
        each.inner[name] = None
