"""One run under the debugger. Every feature is its one operation: restore, move, append."""

import asyncio
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from graphdebug.core.checkpoints import Change, Interrupt
from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event
from graphdebug.core.graph import Graph
from graphdebug.core.launch import Launch
from graphdebug.core.moves import Answer, Continue, Edit, Move, Start
from graphdebug.core.protocol import Message, ends_move
from graphdebug.core.text import brief, listing, plural
from graphdebug.core.values import Json, same
from graphdebug.debugger.options import Options, Overrides
from graphdebug.debugger.remote.connection import Handlers
from graphdebug.debugger.session.breakpoints import Breakpoints
from graphdebug.debugger.session.calls import CallRecorder
from graphdebug.debugger.session.driver import Driver, Stopped
from graphdebug.debugger.session.journal import Journal
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.targets.launches import with_overrides
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint, Ref
from graphdebug.store.store import Store

_GRACE_SECONDS = 0.3


class StopReason(NamedTuple):
    """Why `go` came back."""

    reason: Literal["done", "paused", "failed", "static pause", "breakpoint", "limit", "stopped"]
    detail: str = ""


class QuestionChanged(UsageError):
    """New code asks something else. The answer was not sent, and the head is the new question."""


class Session:
    """Its head is the checkpoint that the next move starts from.

    A method that raises UsageError has stored nothing. Only one of them may run at a time,
    apart from `stop`.
    """

    def __init__(
        self,
        store: Store,
        launch: Launch,
        options: Options | None = None,
        listener: Listener | None = None,
    ) -> None:
        """A new run. It is stored once it has its input."""
        self.store, self.launch, self.options = store, launch, options or Options()
        self.history: History = store.history(0)
        self.branch = 0
        self._head: LoadedCheckpoint | None = None
        self.is_forking = False
        self._is_stopping = False
        self._writer = store.writer()
        self._stored_launch = launch
        self._recorder = CallRecorder(self.options)
        self._journal = Journal(self._recorder)
        self._journal.listener = listener or Listener()
        self._last_events: list[Event] = []
        handlers = Handlers(self._journal.listener, self._journal.note, self._look_up)
        self._driver = Driver(handlers, offline=self.options.offline)

    @classmethod
    async def open(
        cls,
        store: Store,
        ref: Ref,
        options: Options | None = None,
        listener: Listener | None = None,
        overrides: Overrides | None = None,
    ) -> Self:
        """A stored run, at a branch's tip. No code is loaded until a move needs it."""
        session = cls(store, (await store.run(ref.run)).launch, options, listener)
        session.launch = with_overrides(session.launch, overrides or Overrides())
        session.history, session._writer = store.history(ref.run), store.writer(ref.run)
        await session.seek(ref.branch)
        return session

    async def close(self) -> None:
        await self._driver.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def has_started(self) -> bool:
        return self._head is not None

    @property
    def head(self) -> LoadedCheckpoint:
        assert self._head, "the run has no input yet"
        return self._head

    @property
    def ref(self) -> Ref:
        return Ref(self.history.run, self.branch)

    @property
    def model_calls(self) -> dict[str, int]:
        """How many live and recorded calls this session has made."""
        return dict(self._recorder.counts)

    def changed_files(self) -> list[str]:
        """The source files that have changed since the worker loaded them."""
        return self._driver.worker.changed_files() if self._driver.worker else []

    async def load(self) -> Graph:
        """The graph as the code now describes it. This starts the worker, if none is running."""
        return (await self._driver.ready(self.launch)).graph

    async def reload(self, fitting: LoadedCheckpoint | None = None) -> Graph:
        """Load the source again. If it's broken or can't go on from `fitting`, nothing changes."""
        return (await self._driver.replace(self.launch, fitting)).graph

    async def seek(self, branch: int, step: int | None = None, *, fork: bool = False) -> None:
        """Move the head, by default to the tip.

        The next checkpoint starts a new branch if the head is not the tip, or with `fork`.
        """
        head = self._head
        if not (head and (branch, step) == (self.branch, head.checkpoint.step)):
            loaded = await self.history.load(branch, step)
            if not (head and loaded.checkpoint == head.checkpoint):
                self._head = loaded
                self._journal.forget()
        self.branch = branch
        self.is_forking = fork or self.head.checkpoint.step != await self.history.tip(branch)

    async def keep_branch(self) -> None:
        """Store the branch that `seek` began, though nothing has happened on it yet."""
        if self.is_forking:
            self.branch = await self._writer.branch_off(self.branch, self.head.checkpoint.step)
            self.is_forking = False

    async def start(self, value: Json) -> LoadedCheckpoint:
        """Begin the first turn, or the next one, and stop before its first node."""
        if self._head and self._head.checkpoint.status != "done":
            raise UsageError(
                f"{self.ref} is {self._head.checkpoint.status}, so it can't start another turn."
                " Finish this one first"
            )
        return await self._move(Start(value))

    async def answer(self, interrupt_id: str, value: Json) -> LoadedCheckpoint:
        """Commit a decision. No node runs on it until the next step."""
        interrupt = self.waiting(interrupt_id)
        if interrupt.unanswerable:
            raise UsageError(f"{interrupt.node} takes no answer: {interrupt.unanswerable}")
        if (await self._driver.ready(self.launch)).code != self.head.checkpoint.code:
            interrupt = await self._ask_again(interrupt)
        return await self._move(Answer(interrupt.id, value))

    async def edit(self, changes: Sequence[Change]) -> LoadedCheckpoint:
        """Set values in the state, on a new branch."""
        was_forking, self.is_forking = self.is_forking, True
        try:
            return await self._move(Edit(tuple(changes)))
        except UsageError:
            self.is_forking = was_forking
            raise

    async def step(self) -> LoadedCheckpoint:
        """Run one step. At a pause or at the end there is none. It raises Stopped if it is."""
        if self.head.checkpoint.status in ("done", "paused"):
            return self.head
        return await self._move(Continue())

    async def go(
        self, breakpoints: Breakpoints | None = None, steps: int | None = None
    ) -> StopReason:
        """Run until the graph ends, asks or fails, or something stops it."""
        steps = self.options.max_steps if steps is None else steps
        self._is_stopping = False
        for _ in range(steps):
            before = self.head
            try:
                checkpoint = (await self.step()).checkpoint
            except Stopped:
                return StopReason("stopped")
            if checkpoint.status != "stopped":
                return StopReason(checkpoint.status)
            if breakpoints and (cause := breakpoints.hit(before, self.head, self._last_events)):
                return StopReason("breakpoint", cause)
            if checkpoint.static_pause:
                return StopReason("static pause")
            if self._is_stopping:
                return StopReason("stopped")
        if (status := self.head.checkpoint.status) in ("done", "paused"):
            return StopReason(status)
        limit = plural(self.options.max_steps, "step")
        return StopReason("limit", f"stopped at the limit of {limit}. Resume, or raise --max-steps")

    def stop(self) -> None:
        """Stop after the running step, or by killing it if it does not end at once."""
        self._is_stopping = True
        asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._kill_if_still_at, self._head)

    def waiting(self, interrupt_id: str | None = None) -> Interrupt:
        """The head's interrupt with this id, or its first."""
        checkpoint = self.head.checkpoint
        if not checkpoint.interrupts:
            raise UsageError(f"{self.ref} is {checkpoint.status}, and waits for no answer")
        for interrupt in checkpoint.interrupts:
            if interrupt_id in (None, interrupt.id):
                return interrupt
        known = listing(f"{each.id} ({each.path})" for each in checkpoint.interrupts)
        raise UsageError(f"no interrupt {interrupt_id} is waiting in {self.ref}. It has {known}")

    def _kill_if_still_at(self, head: LoadedCheckpoint | None) -> None:
        if self._is_stopping and self._head is head:
            self._driver.kill()

    async def _ask_again(self, asked: Interrupt) -> Interrupt:
        """The code has changed since `asked`, and an answer must go to the question it was for."""
        await self._move(Continue())
        await self.go()
        again = [each for each in self.head.checkpoint.interrupts if each.path == asked.path]
        for each in sorted(again, key=lambda each: each.id != asked.id):
            if same(each.payload, asked.payload) and same(each.schema, asked.schema):
                return each
        now = f"now asks {brief(again[0].payload, 120)}" if again else "no longer asks that"
        raise QuestionChanged(f"the code has changed, and {asked.node} {now}. No answer was sent")

    async def _move(self, move: Move) -> LoadedCheckpoint:
        self._is_stopping = False
        parent = self._head
        try:
            worker = await self._driver.ready(self.launch)
            reply = await self._driver.move(worker, move, parent)
        except Stopped:
            self._recorder.discard()
            raise
        move = move if isinstance(move, Continue) else worker.concealed(move)
        entry = self._journal.entry(reply, move, parent, worker)
        if self.launch is not self._stored_launch and parent:
            await self.store.remember_launch(self.history.run, worker.concealed(self.launch))
            self._stored_launch = self.launch
        if parent:
            head = await self._writer.append(self.branch, parent, entry, fork=self.is_forking)
        else:
            head = await self._writer.begin(worker.concealed(self.launch), entry)
            self.history = self.store.history(head.checkpoint.run)
        self._head, self.branch, self.is_forking = head, head.checkpoint.branch, False
        self._driver.waiting_at = None if ends_move(head.checkpoint) else head
        self._last_events = list(entry.events)
        self._journal.listener.on_checkpoint(head, self._last_events)
        return head

    async def _look_up(self, asked: Message) -> Json:
        if self._head is None:
            return await self._recorder.look_up(asked, None, 0, 0)
        step = self._head.checkpoint.step
        return await self._recorder.look_up(asked, self.history, self.branch, step)
