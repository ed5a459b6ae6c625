"""The rules for running a graph. Every front end makes its moves through this class."""

import asyncio
import contextlib
import enum
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, Self

from graphdebug.core.checkpoints import Change, Checkpoint, Interrupt
from graphdebug.core.errors import ErrorCode, Stopped, UsageError
from graphdebug.core.graph import Graph
from graphdebug.core.launch import Launch
from graphdebug.core.log import log, start_log
from graphdebug.core.moves import Answer, Continue, Edit, Move, Start
from graphdebug.core.references import escape, reference_to, referenced_names
from graphdebug.core.text import brief, listing, plural
from graphdebug.core.values import Json, same
from graphdebug.debugger.forms import Accepted, Form, binding_form
from graphdebug.debugger.forms.accepting import accept
from graphdebug.debugger.options import Options, Overrides
from graphdebug.debugger.parsing.inputs import input_for
from graphdebug.debugger.parsing.user_input import UserInput
from graphdebug.debugger.queries.questions import form_of
from graphdebug.debugger.session.answers import AnswerQueue
from graphdebug.debugger.session.breakpoints import Breakpoints
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.session.session import Session
from graphdebug.debugger.targets.launches import with_overrides
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint, Ref
from graphdebug.store.store import Store

_GRACE_SECONDS = 0.3
_STEPS_LOOKED_BACK = 50


class Activity(enum.StrEnum):
    LOADING = "loading"
    STEPPING = "stepping"
    RUNNING = "running"
    EXPLORING = "exploring"
    EXPORTING = "exporting"


class StopReason(NamedTuple):
    """Why `Controller.run` returned. `stepped` means that it took the steps it was asked for."""

    reason: Literal[
        "done", "paused", "failed", "static pause", "breakpoint", "limit", "stepped", "stopped"
    ]
    detail: str = ""


class QuestionChanged(UsageError):
    """The code has changed, and no longer asks what was answered. The answer was not sent."""


class Controller:
    """Validates inputs and answers, runs steps, and stops them. It does one operation at a time.

    The head is the checkpoint that the next move starts from.
    """

    def __init__(
        self,
        store: Store,
        launch: Launch,
        options: Options | None = None,
        listener: Listener | None = None,
    ) -> None:
        """Makes a new run, which is stored once it has its input."""
        start_log("debugger")
        self.store, self.options = store, options or Options()
        self.breakpoints: Breakpoints | None = None
        self.activity: Activity | None = None
        """What the running operation does, or None when idle."""
        self.is_stopping = False
        self._listener = listener or Listener()
        self._session = Session(store, launch, self.options, self._listener)
        self._operation_lock = asyncio.Lock()
        self._operation_task: asyncio.Task[object] | None = None
        self._on_stop: Callable[[], None] | None = None
        self._stops = self._steps_left = 0
        self._breakpoint_hit = ""

    @classmethod
    async def open(
        cls,
        store: Store,
        ref: Ref,
        options: Options | None = None,
        listener: Listener | None = None,
        overrides: Overrides | None = None,
    ) -> Self:
        """Opens a stored run at a branch's tip. No code is loaded until a move needs it."""
        controller = cls(store, (await store.run(ref.run)).launch, options, listener)
        session = controller._session
        await session.attach(*ref)
        session.launch = with_overrides(session.launch, overrides or Overrides())
        return controller

    async def close(self) -> None:
        """Ends the worker. A later move starts a new one."""
        await self._session.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    # Where the run is.

    @property
    def has_started(self) -> bool:
        return self._session.head is not None

    @property
    def head(self) -> LoadedCheckpoint:
        assert self._session.head, "the run has no input yet"
        return self._session.head

    @property
    def history(self) -> History:
        return self._session.history

    @property
    def branch(self) -> int:
        return self._session.branch

    @property
    def ref(self) -> Ref:
        return Ref(self.history.run, self.branch)

    @property
    def launch(self) -> Launch:
        return self._session.launch

    @property
    def is_forking(self) -> bool:
        """True if the next checkpoint starts a new branch."""
        return self._session.is_forking

    @property
    def model_calls(self) -> dict[str, int]:
        """The numbers of live and of recorded model calls since the run was opened."""
        return dict(self._session.recorder.counts)

    @property
    def streams(self) -> bool:
        """True if chat models are asked to stream, as with `--stream`."""
        return self._session.stream_switch.is_on

    def toggle_streaming(self) -> None:
        """Turns `--stream` on or off, from the next step."""
        if self.launch.is_first_release:
            raise UsageError(
                "a run of the first release always streams, so that its recordings match."
                " Start a new run to choose"
            )
        self._session.stream_switch.is_on = not self.streams

    def changed_files(self) -> list[str]:
        """Returns the source files that have changed since the worker loaded them."""
        return self._session.worker.sources.changed_files() if self._session.worker else []

    def waiting(self, interrupt_id: str | None = None) -> Interrupt:
        """Returns the head's interrupt with this id, or its first."""
        checkpoint = self.head.checkpoint
        if not checkpoint.interrupts:
            raise UsageError(f"{self.ref} waits for no answer: its status is {checkpoint.status}")
        for interrupt in checkpoint.interrupts:
            if interrupt_id in (None, interrupt.id):
                return interrupt
        known = listing(f"{each.id} ({each.path})" for each in checkpoint.interrupts)
        raise UsageError(f"no interrupt {interrupt_id} is waiting in {self.ref}. It has {known}")

    # Operations.

    @contextlib.asynccontextmanager
    async def operation(
        self, activity: Activity, on_stop: Callable[[], None] | None = None
    ) -> AsyncIterator[None]:
        """Groups the moves of one user command. It waits until the previous operation has ended.

        A stop request, a breakpoint on a new input and the step limit all last for the whole
        operation. A move outside any operation is one of its own. `stop` also calls `on_stop`.
        """
        if self._operation_task is asyncio.current_task():
            yield
            return
        async with self._operation_lock:
            self._operation_task, self._on_stop = asyncio.current_task(), on_stop
            self._steps_left, self._breakpoint_hit = self.options.max_steps, ""
            self.activity, self.is_stopping = activity, False
            self._listener.on_activity()
            try:
                yield
            finally:
                self.activity = self._operation_task = self._on_stop = None
                self._listener.on_activity()

    async def wait_until_idle(self) -> None:
        """Waits for a load or a single step. Refuses to wait for longer work.

        Raises Stopped if the user stops that work meanwhile, which cancels what was waiting too.
        """
        if self.activity not in (None, Activity.LOADING, Activity.STEPPING):
            raise UsageError("the graph is still running", code="busy")
        stops = self._stops
        async with self._operation_lock:
            if stops != self._stops:
                raise Stopped

    def stop(self) -> None:
        """Ends the operation after the running step, or kills that step if it takes long."""
        if self.activity:
            log.info("stop requested while %s", self.activity)
            self.is_stopping = True
            self._stops += 1
            asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._kill_if_stopping)
            if self._on_stop:
                self._on_stop()

    # Moves.

    async def load(self) -> Graph:
        """Returns the graph as the code now describes it. Starts a worker if none is running."""
        async with self.operation(Activity.LOADING):
            return (await self._session.ready_worker()).graph

    async def reload(self, resuming: LoadedCheckpoint | None = None) -> Graph:
        """Loads the source again. If that fails, or can't resume `resuming`, nothing changes."""
        async with self.operation(Activity.LOADING):
            return (await self._session.replace_worker(resuming)).graph

    async def seek(self, branch: int, step: int | None = None, *, fork: bool = False) -> None:
        """Moves the head, by default to the branch's tip.

        The next checkpoint starts a new branch if the head is not the tip, or with `fork`.
        """
        async with self.operation(Activity.LOADING):
            await self._session.seek(branch, step, fork=fork)

    async def store_fork(self) -> None:
        """Stores the branch that `seek` began, even though it has no checkpoint of its own."""
        await self._session.store_fork()

    async def start(self, given: UserInput | Json = None) -> LoadedCheckpoint:
        """Stores a turn's input, by default the graph's own. No node runs until `run`."""
        async with self.operation(Activity.LOADING):
            before = self._session.head
            if before:
                self.check_can_start(before.checkpoint)
            user_input = None if given is None else _as_user_input(given)
            value = input_for(await self.load(), user_input)
            await self._move(Start(value if user_input and user_input.is_stored else escape(value)))
            if before:
                self._breakpoint_hit = self._check_breakpoints(before)
            return self.head

    async def answer(self, interrupt_id: str, given: UserInput | Json) -> LoadedCheckpoint:
        """Validates an answer, and stores it as a decision. No node runs on it until `run`."""
        async with self.operation(Activity.STEPPING):
            interrupt = self.waiting(interrupt_id)
            self.check_answerable(self.head.checkpoint, interrupt)
            try:
                accepted = await self.check_answer(interrupt, given)
            except UsageError:
                # The stored form may be out of date, so the new code asks again before we refuse.
                if await self._code_has_changed():
                    await self._ask_again(interrupt)
                raise
            if await self._code_has_changed():
                interrupt = await self._ask_again(interrupt)
            if accepted.warning:
                self._listener.on_answer_warning(accepted.warning)
            value = accepted.value if _as_user_input(given).is_stored else escape(accepted.value)
            return await self._move(Answer(interrupt.id, value))

    async def edit(self, changes: Sequence[Change], *, is_stored: bool = False) -> LoadedCheckpoint:
        """Sets values in the state, on a new branch. `is_stored` is as for a UserInput."""
        async with self.operation(Activity.LOADING):
            if not is_stored:
                self._check_no_masked_credential([change.value for change in changes])
                changes = [replace(change, value=escape(change.value)) for change in changes]
            return await self._move(Edit(tuple(changes)))

    async def run(
        self,
        steps: int | None = None,
        *,
        answers: AnswerQueue | None = None,
        pass_static_pauses: bool = False,
    ) -> StopReason:
        """Takes steps until the graph ends, asks or fails, or something stops it.

        It answers questions from `answers`, and passes static pauses while any of those is left.
        `steps` is an exact number to take, in place of the operation's step limit.
        """
        async with self.operation(Activity.STEPPING if steps == 1 else Activity.RUNNING):
            try:
                if answers:
                    await self._check_not_skipping_a_question()
                return await self._run(steps, answers, pass_static_pauses)
            except Stopped:
                return StopReason("stopped")

    # Checks that make no move, so that a front end can refuse early.

    def check_can_start(self, checkpoint: Checkpoint) -> None:
        if checkpoint.status != "done":
            raise self._error(
                f"this turn has not finished ({checkpoint.status})", "turn_unfinished"
            )

    def check_answerable(self, checkpoint: Checkpoint, interrupt: Interrupt) -> None:
        if interrupt.unanswerable:
            raise UsageError(
                f"{interrupt.node} takes no answer: {interrupt.unanswerable}",
                code="needs_edit" if interrupt.needs_edit else None,
                ref=str(self.ref),
                step=checkpoint.step,
            )

    def check_can_resume(self, *, tip: int | None, has_only_answers: bool) -> None:
        """Refuses if the head is not step `tip`, or if answers are given to a finished turn."""
        checkpoint = self.head.checkpoint
        if tip not in (None, checkpoint.step):
            cause = f"the tip of {self.ref} is step {checkpoint.step}, not step {tip}"
            raise self._error(cause, "tip_has_moved")
        if has_only_answers and checkpoint.status == "done":
            raise self._error(f"{self.ref} is done, so that answer is left over", "turn_finished")

    async def check_answer(self, interrupt: Interrupt, given: UserInput | Json) -> Accepted:
        """Returns what `answer` would send to an interrupt of the head, or raises its refusal."""
        user_input = _as_user_input(given)
        if not user_input.is_stored:
            self._check_no_masked_credential(user_input.value)
        # An inferred form only interprets typed text, so data needs none.
        if user_input.text is None:
            form = binding_form(interrupt) or Form("none")
        else:
            form = await form_of(self.history, self.head.checkpoint, interrupt)
        return self.preview_answer(form, interrupt, user_input)

    @staticmethod
    def preview_answer(form: Form, interrupt: Interrupt, user_input: UserInput) -> Accepted:
        """Does what `check_answer` does, for a form that is being filled in."""
        return accept(form, user_input, interrupt.node)

    async def _run(
        self, steps: int | None, answers: AnswerQueue | None, pass_static_pauses: bool
    ) -> StopReason:
        taken = 0
        while True:
            head = self.head
            checkpoint = head.checkpoint
            hit, self._breakpoint_hit = self._breakpoint_hit, ""
            if checkpoint.status == "done" or (taken and checkpoint.status == "failed"):
                return StopReason(checkpoint.status)
            if checkpoint.status == "paused":
                if not (answers and (queued := answers.next_answer(checkpoint.interrupts))):
                    return StopReason("paused")
                await self.answer(queued[0].id, queued[1])
                answers.mark_answered(queued[0])
                continue
            if hit:
                return StopReason("breakpoint", hit)
            if taken and checkpoint.static_pause and not (pass_static_pauses or answers):
                return StopReason("static pause")
            if taken == steps:
                return StopReason("stepped")
            if steps is None and self._steps_left <= 0 and not self.is_stopping:
                limit = plural(self.options.max_steps, "step")
                return StopReason("limit", f"stopped at the limit of {limit}")
            await self._move(Continue())
            taken += 1
            self._steps_left -= 1
            self._breakpoint_hit = self._check_breakpoints(head)

    async def _move(self, move: Move) -> LoadedCheckpoint:
        if self.is_stopping:
            raise Stopped
        return await self._session.move(move)

    def _kill_if_stopping(self) -> None:
        if self.is_stopping:
            self._session.kill_if_busy()

    def _check_breakpoints(self, before: LoadedCheckpoint) -> str:
        if self.breakpoints is None:
            return ""
        return self.breakpoints.hit(before, self.head, self._session.last_events)

    async def _code_has_changed(self) -> bool:
        return (await self._session.ready_worker()).sources.code != self.head.checkpoint.code

    async def _ask_again(self, asked: Interrupt) -> Interrupt:
        """Lets the new code ask again, and returns its interrupt if the question is the same.

        Only the nodes that were waiting run. The new code may skip the question, and what comes
        after it must then not run on an answer that it never got.
        """
        start = self.head.checkpoint
        while True:
            now = (await self._move(Continue())).checkpoint
            if now.ends_move or _is_past(start, now):
                break
        again = [each for each in now.interrupts if each.path == asked.path]
        for each in sorted(again, key=lambda each: each.id != asked.id):
            if same(each.payload, asked.payload) and same(each.schema, asked.schema):
                return each
        change = "no longer asks that"
        if now.failure:
            change = "has not asked again, as the step failed"
        elif again and same(again[0].payload, asked.payload):
            change = "now takes an answer of another form"
        elif again:
            change = f"now asks {brief(again[0].payload, 120)}"
        raise QuestionChanged(
            f"the code has changed, and {asked.node} {change}. No answer was sent"
        )

    async def _check_not_skipping_a_question(self) -> None:
        """Refuses to run on queued answers if changed code has just skipped their question.

        Otherwise, repeating a refused command would run what the answer was meant to decide.
        """
        head = self.head.checkpoint
        if head.kind not in ("step", "failure") or head.status == "done":
            return
        earlier = await self.history.checkpoints(
            self.branch, head.step - _STEPS_LOOKED_BACK, head.step - 1
        )
        pause = next((e for e in reversed(earlier) if e.kind not in ("step", "failure")), None)
        if not (pause and pause.interrupts and pause.code != head.code):
            return
        # Asking again may take several steps. Once one was past, the user has chosen to continue.
        steps = (each for each in earlier if each.step > pause.step and each.kind == "step")
        if any(_is_past(pause, each) for each in steps):
            return
        if head.failure:
            await self._ask_again(pause.interrupts[0])
        else:
            cause = f"the code has changed, and {pause.interrupts[0].node} no longer asks"
            raise self._error(f"{cause}. No answer was sent", "question_skipped")

    def _check_no_masked_credential(self, value: Json) -> None:
        """Refuses a value that was copied from the screen with a credential's mask still in it."""
        names = referenced_names(value)
        if names and (names := names & referenced_names(self.head.values["snapshot"])):
            raise UsageError(
                f"{reference_to(min(names))} only stands for a credential, and the graph would"
                " get it as text. Type the credential itself, or leave that value as it is"
            )

    def _error(self, message: str, code: ErrorCode) -> UsageError:
        return UsageError(message, code=code, ref=str(self.ref), step=self.head.checkpoint.step)


def _is_past(pause: Checkpoint, later: Checkpoint) -> bool:
    """Returns True if, at `later`, the graph has moved beyond the nodes that waited at `pause`."""
    return bool(later.finished or later.next_tools or not set(pause.next).issuperset(later.next))


def _as_user_input(given: UserInput | Json) -> UserInput:
    """Wraps data as a UserInput without text, so that no form reinterprets it."""
    return given if isinstance(given, UserInput) else UserInput(given)
