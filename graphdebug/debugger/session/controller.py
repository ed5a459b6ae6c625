"""The rules for running a graph. Every front end makes its moves through this class."""

import asyncio
import contextlib
import enum
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Self

from graphdebug.core.checkpoints import Change, Checkpoint, Interrupt, StopReason, Update
from graphdebug.core.errors import Stopped, UsageError
from graphdebug.core.graph import Graph
from graphdebug.core.launch import Launch
from graphdebug.core.log import log, start_log
from graphdebug.core.moves import Answer, Continue, Edit, Move, Start
from graphdebug.core.references import escape, names_held_in, reference_to, referenced_names
from graphdebug.core.text import brief, listing, plural
from graphdebug.core.values import Json
from graphdebug.debugger.forms import Accepted, Form, binding_form
from graphdebug.debugger.forms.accepting import accept
from graphdebug.debugger.options import Options, Overrides
from graphdebug.debugger.parsing.answers import AnswerQueue
from graphdebug.debugger.parsing.inputs import input_for
from graphdebug.debugger.parsing.user_input import UserInput
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.queries.questions import form_of
from graphdebug.debugger.replay.policy import Policy
from graphdebug.debugger.replay.replayer import StopCheck
from graphdebug.debugger.session.breakpoints import Breakpoints
from graphdebug.debugger.session.changed_code import asked_again, is_past, skipped_question
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.session.session import Session, running_error
from graphdebug.debugger.session.what_if import CallChange, named_stubs, stub_for_call
from graphdebug.debugger.targets.launches import with_overrides
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint, Ref
from graphdebug.store.store import Store

_GRACE_SECONDS = 0.3


class Activity(enum.StrEnum):
    LOADING = "loading"
    STEPPING = "stepping"
    RUNNING = "running"
    EXPLORING = "exploring"
    EXPORTING = "exporting"
    CHECKING = "checking"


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
        self.options = options or Options()
        self.breakpoints: Breakpoints | None = None
        self.activity: Activity | None = None
        """What the running operation does, or None when idle."""
        self.is_stopping = False
        self.listener = listener or Listener()
        self.session = Session(store, launch, self.options, self.listener)
        """The run and its worker. Read it and set it up freely, but move only through here."""
        self._operation_lock = asyncio.Lock()
        self._operation_task: asyncio.Task[object] | None = None
        self._on_stop: Callable[[], None] | None = None
        self._stops = 0
        """Counts the requests to stop, so that a waiting command can tell that one came."""
        self._steps_left = 0
        self._breakpoint_hit = ""
        self._has_unchecked_names = any(
            (self.options.stubs, self.options.fails, self.options.policy.allowed)
        )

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
        if options and options.trusts:
            await store.trust(ref.run)
        controller = cls(store, (await store.run(ref.run)).launch, options, listener)
        session = controller.session
        await session.attach(*ref)
        session.launch = with_overrides(session.launch, overrides or Overrides())
        return controller

    async def close(self) -> None:
        """Ends the worker. A later move starts a new one."""
        await self.session.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    # Where the run is.

    @property
    def has_started(self) -> bool:
        return self.session.head is not None

    @property
    def head(self) -> LoadedCheckpoint:
        assert self.session.head, "the run has no input yet"
        return self.session.head

    @property
    def store(self) -> Store:
        return self.session.store

    @property
    def history(self) -> History:
        return self.session.history

    @property
    def branch(self) -> int:
        return self.session.branch

    @property
    def ref(self) -> Ref:
        return Ref(self.history.run, self.branch)

    @property
    def launch(self) -> Launch:
        return self.session.launch

    @property
    def policy(self) -> Policy:
        """The policy of the next step. The setter ignores the new policy's `branch`."""
        return self.session.policy

    @policy.setter
    def policy(self, policy: Policy) -> None:
        self.session.policy = policy

    async def try_call(self, number: int, change: CallChange) -> None:
        """Moves the head to just before the branch's call `number`, and stubs that call."""
        step, stub = await stub_for_call(self.history, self.branch, number, change)
        await self.seek(self.branch, step - 1, fork=True)
        self.session.stubs.add(stub)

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
            self.listener.on_activity()
            try:
                yield
            finally:
                self.activity = self._operation_task = self._on_stop = None
                self.session.release_branch()
                self.session.stubs.chosen.clear()
                self.listener.on_activity()

    async def wait_until_idle(self) -> None:
        """Waits for a load or a single step to end. Raises UsageError if longer work is running.

        Raises Stopped if the user stops the work meanwhile, so that the waiting command is dropped
        too.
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
            self.session.hold_back()
            asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._kill_if_stopping)
            if self._on_stop:
                self._on_stop()

    # Moves.

    async def load(self) -> Graph:
        """Returns the graph as the code now describes it. Starts a worker if none is running.

        Refuses if `--stub`, `--fail` or `--allow` names something that the graph does not have.
        """
        async with self.operation(Activity.LOADING):
            graph = (await self.session.ready_worker()).graph
            if self._has_unchecked_names:
                stubs = await named_stubs(graph, self.history, self.options)
                self.session.stubs.add_standing(*stubs)
                self._has_unchecked_names = False
            return graph

    async def reload(self, resuming: LoadedCheckpoint | None = None) -> Graph:
        """Loads the source again. If that fails, or can't resume `resuming`, nothing changes."""
        async with self.operation(Activity.LOADING):
            return (await self.session.replace_worker(resuming)).graph

    async def seek(self, branch: int, step: int | None = None, *, fork: bool = False) -> None:
        """Moves the head, by default to the branch's tip.

        The next checkpoint starts a new branch if the head is not the tip, or with `fork`.
        """
        async with self.operation(Activity.LOADING):
            await self.session.seek(branch, step, fork=fork)

    async def start(
        self, given: UserInput | Json = None, *, skip_question: bool = False, runs_on: bool = False
    ) -> LoadedCheckpoint:
        """Stores a turn's input, by default the graph's own. No node runs until `run`.

        With `skip_question`, it abandons a turn that has not finished. With `runs_on`, the caller
        promises a plain `run` next, in the same operation, so the worker need not wait for that.
        """
        async with self.operation(Activity.LOADING):
            before = self.session.head
            skips = bool(skip_question and before and before.checkpoint.status != "done")
            if before and not skips:
                check_can_start(self.ref, before.checkpoint)
            user_input = None if given is None else _as_user_input(given)
            graph = await self.load()
            if graph.has_read_input and not before and not (user_input and user_input.is_stored):
                user_input = None  # The script has made its own input from it.
            value = input_for(graph, user_input)
            is_stored = user_input is None or user_input.is_stored
            with self._running_ahead(self._steps_left if runs_on else 0):
                await self._move(Start(value if is_stored else escape(value), skips))
            if before:
                self._breakpoint_hit = self._check_breakpoints(before)
            return self.head

    async def answer(
        self, interrupt_id: str, given: UserInput | Json, goto: str = "", update: Json = None
    ) -> LoadedCheckpoint:
        """Validates an answer, and stores it as a decision. No node runs on it until `run`.

        The graph is also sent to the node `goto`, and `update` goes through the state's reducers.
        """
        return await self.answer_several({interrupt_id: _as_user_input(given)}, goto, update)

    async def answer_several(
        self, answers: Mapping[str, UserInput], goto: str = "", update: Json = None
    ) -> LoadedCheckpoint:
        """Answers several interrupts, by their ids, in one move or not at all."""
        async with self.operation(Activity.STEPPING):
            head = self.head.checkpoint
            waiting = {each.id: each for each in head.interrupts}
            asked = [waiting.get(key) or self.waiting(key) for key in answers]
            for interrupt in asked:
                check_answerable(self.ref, head, interrupt)
            await self._check_node(goto)
            if update is not None and not answers[asked[0].id].is_stored:
                update = self._storable_update(update)
            try:
                accepted = [await self.check_answer(each, answers[each.id]) for each in asked]
            except UsageError:
                # The stored form may be out of date, so the new code asks again before we refuse.
                if await self._code_has_changed():
                    await self._ask_again(*asked)
                raise
            values = [
                each.value if given.is_stored else escape(each.value)
                for each, given in zip(accepted, answers.values(), strict=True)
            ]
            if await self._code_has_changed():
                asked = await self._ask_again(*asked)
            for warning in dict.fromkeys(each.warning for each in accepted if each.warning):
                self.listener.on_answer_warning(warning)
            others = {each.id: value for each, value in zip(asked[1:], values[1:], strict=True)}
            return await self._move(Answer(asked[0].id, values[0], goto, update, others))

    async def edit(self, changes: Sequence[Change], *, is_stored: bool = False) -> LoadedCheckpoint:
        """Sets values in the state, on a new branch. `is_stored` is as for a UserInput."""
        async with self.operation(Activity.LOADING):
            if not is_stored:
                self._check_no_masked_credential([change.value for change in changes])
                changes = [replace(change, value=escape(change.value)) for change in changes]
            return await self._move(Edit(tuple(changes)))

    async def update(
        self, values: Json, as_node: str = "", *, is_stored: bool = False
    ) -> LoadedCheckpoint:
        """Updates the state as the framework does, so that reducers and routers run."""
        async with self.operation(Activity.LOADING):
            await self._check_node(as_node)
            stored = values if is_stored else self._storable_update(values)
            return await self._move(Edit(update=Update(stored, as_node)))

    async def redo(self, move: Checkpoint, interrupts: Sequence[Interrupt]) -> LoadedCheckpoint:
        """Makes a stored input, decision or edit again. A decision answers `interrupts`."""
        if decision := move.decision:
            ids = [each.id for each in interrupts]
            answers = [UserInput(each.answer, is_stored=True) for each in move.decisions]
            return await self.answer_several(
                dict(zip(ids, answers, strict=True)), decision.goto, decision.update
            )
        if move.kind == "input":
            given = UserInput(move.input, is_stored=True)
            return await self.start(given, skip_question=move.skips_question)
        async with self.operation(Activity.LOADING):
            return await self._move(Edit(move.changes, move.update))

    async def run(
        self,
        steps: int | None = None,
        *,
        answers: AnswerQueue | None = None,
        pass_static_pauses: bool = False,
        watch: StopCheck | None = None,
    ) -> StopReason:
        """Takes steps until the graph ends, asks or fails, or something stops it.

        It takes answers from `answers`, and passes static pauses while any is left.
        `steps` is an exact number to take, in place of the operation's step limit.
        `watch` sees the head, and then each new checkpoint.
        """
        async with self.operation(Activity.STEPPING if steps == 1 else Activity.RUNNING):
            try:
                if answers:
                    await self._check_not_skipping_a_question()
                return await self._run(steps, answers, pass_static_pauses, watch)
            except Stopped:
                return StopReason("stopped")

    async def check_answer(self, interrupt: Interrupt, given: UserInput | Json) -> Accepted:
        """Returns what `answer` would send to an interrupt of the head, or raises its refusal."""
        user_input = _as_user_input(given)
        if not user_input.is_stored:
            self._check_no_masked_credential(user_input.value)
        if user_input.text is None:
            graph = await self.history.graph(self.head.checkpoint.code)
            form = binding_form(interrupt, graph) or Form("none")
        else:
            form = await form_of(self.history, self.head.checkpoint, interrupt)
        return accept(form, user_input, interrupt.node)

    async def _run(
        self,
        steps: int | None,
        answers: AnswerQueue | None,
        pass_static_pauses: bool,
        watch: StopCheck | None,
    ) -> StopReason:
        taken = 0
        while True:
            head = self.head
            checkpoint = head.checkpoint
            hit, self._breakpoint_hit = self._breakpoint_hit, ""
            if watch and await watch(checkpoint) and not hit:
                return StopReason("stepped")
            if checkpoint.status == "done" or (taken and checkpoint.status == "failed"):
                return StopReason(checkpoint.status)
            if taken and (held := checkpoint.held):
                if held.is_at_breakpoint:
                    return StopReason("breakpoint", hit or str(held))
                return StopReason("held", str(held))
            if answers and (for_all := answers.for_all(checkpoint.interrupts)):
                await self.answer_several(for_all, answers.goto, answers.update)
                answers.mark_all_answered(checkpoint.interrupts)
                continue
            if checkpoint.status == "paused":
                if not answers:
                    return StopReason("paused")
                asked = answers.next_question(checkpoint.interrupts)
                await self.answer(asked.id, answers.given[0], answers.goto, answers.update)
                answers.mark_answered()
                continue
            # A breakpoint that was set while the graph ran may have come too late for this step.
            if hit and not self.session.is_ahead:
                return StopReason("breakpoint", hit)
            if taken and checkpoint.static_pause and not (pass_static_pauses or answers):
                return StopReason("static pause")
            if taken == steps:
                return StopReason("stepped")
            if steps is None and self._steps_left <= 0 and not self.is_stopping:
                limit = plural(self.options.max_steps, "step")
                return StopReason("limit", f"stopped at the limit of {limit}")
            await self._take_step(heeds_breakpoints=steps is None, is_watched=bool(watch))
            taken += 1
            self._steps_left -= 1
            self._breakpoint_hit = self._check_breakpoints(head)

    async def _take_step(self, *, heeds_breakpoints: bool, is_watched: bool) -> None:
        server, points = self.session.server, self.breakpoints
        if heeds_breakpoints and points and points.tools:
            server.stops_before = points.tools_inside_steps(await self.load())
        further = self._steps_left - 1 if heeds_breakpoints and not is_watched else 0
        try:
            with self._running_ahead(further):
                await self._move(Continue())
        finally:
            server.stops_before = set()

    @contextlib.contextmanager
    def _running_ahead(self, steps: int) -> Iterator[None]:
        """Lets the worker begin `steps` more after the block's move, if nothing may stop them."""
        if points := self.breakpoints:
            points.on_change = self.session.hold_back
        may_stop = self.is_stopping or (points and points.has_any_enabled)
        self.session.further = 0 if may_stop else steps
        try:
            yield
        finally:
            self.session.further = 0

    async def _move(self, move: Move, *, is_repeat: bool = False) -> LoadedCheckpoint:
        if self.is_stopping and not self.session.is_ahead:
            raise Stopped
        if self._has_unchecked_names:
            await self.load()
        if isinstance(move, Continue) and await self._code_has_changed():
            move = Continue(has_new_code=True)
        return await self.session.move(move, is_repeat=is_repeat)

    def _kill_if_stopping(self) -> None:
        if self.is_stopping:
            self.session.kill_if_busy()

    def _check_breakpoints(self, before: LoadedCheckpoint) -> str:
        if self.breakpoints is None:
            return ""
        return self.breakpoints.hit(before, self.head, self.session.last_events)

    async def _code_has_changed(self) -> bool:
        return await self.session.code_version() != self.head.checkpoint.code

    async def _ask_again(self, *asked: Interrupt) -> list[Interrupt]:
        """Lets the new code ask again, and returns its interrupts if the questions are the same.

        Only the nodes that were waiting run. The new code may skip the question, and what comes
        after it must then not run on an answer that it never got.
        """
        start, started = self.head.checkpoint, time.time()
        while True:
            now = (await self._move(Continue(), is_repeat=True)).checkpoint
            if now.ends_move or is_past(start, now):
                break
        [first] = await self.history.checkpoints(self.branch, 0, 0)
        tolerance = await self.session.tolerance(
            Period(first.time, start.time), Period(started, now.time)
        )
        again: list[Interrupt] = []
        for each in asked:
            waiting = [other for other in now.interrupts if other not in again]
            again.append(asked_again(each, waiting, now, tolerance))
        return again

    async def _check_not_skipping_a_question(self) -> None:
        """Refuses to run on queued answers if changed code has just skipped their question.

        Otherwise, repeating a refused command would run what the answer was meant to decide.
        """
        head = self.head.checkpoint
        if (skipped := await skipped_question(self.history, self.branch, head)) is None:
            return
        if head.is_unfinished:
            await self._ask_again(skipped)
        else:
            cause = f"the code has changed, and {skipped.node} no longer asks"
            raise UsageError(
                f"{cause}. No answer was sent", code="question_skipped", ref=str(self.ref)
            )

    async def _check_node(self, name: str) -> None:
        """Refuses a name that is given and is not a node of the root graph."""
        names = (await self.load()).root_names if name else []
        if name and name not in names:
            raise UsageError(f"the root graph has no node {name!r}. Name {listing(names, 'or')}")

    def _storable_update(self, values: Json) -> Json:
        if not isinstance(values, dict):
            raise UsageError(
                f"an update is an object, not {brief(values, 40)}."
                """ Give the keys to update, as in '{"key": "value"}'"""
            )
        self._check_no_masked_credential(values)
        return escape(values)

    def _check_no_masked_credential(self, value: Json) -> None:
        """Refuses a value that was copied from the screen with a credential's mask still in it."""
        names = referenced_names(value)
        if names and (names := names_held_in(self.head.values["snapshot"], names)):
            raise UsageError(
                f"{reference_to(min(names))} only stands for a credential, and the graph would"
                " get it as text. Type the credential itself, or leave that value as it is"
            )


def check_can_resume(controller: Controller, *, tip: int | None, has_only_answers: bool) -> None:
    """Refuses if the branch is running, is not at step `tip`, or is done and only gets answers."""
    checkpoint, ref = controller.head.checkpoint, str(controller.ref)
    lock = controller.history.lock(controller.branch)
    if checkpoint.status in ("stopped", "failed") and lock.is_held():
        raise running_error(controller.ref)
    if tip not in (None, checkpoint.step):
        message = f"the tip of {ref} is step {checkpoint.step}, not step {tip}"
        raise UsageError(message, code="tip_has_moved", ref=ref)
    if has_only_answers and checkpoint.status == "done":
        message = f"{ref} is done, so that answer is left over"
        raise UsageError(message, code="turn_finished", ref=ref)


def check_can_start(ref: Ref, checkpoint: Checkpoint) -> None:
    """Raises UsageError unless a new turn can start from `checkpoint`."""
    if checkpoint.status != "done":
        message = f"this turn has not finished ({checkpoint.status})"
        raise UsageError(message, code="turn_unfinished", ref=str(ref))


def check_answerable(ref: Ref, checkpoint: Checkpoint, interrupt: Interrupt) -> None:
    """Raises UsageError if `interrupt`, which waits at `checkpoint`, takes no answer."""
    if interrupt.unanswerable:
        raise UsageError(
            f"{interrupt.node} takes no answer: {interrupt.unanswerable}",
            code="needs_edit" if interrupt.needs_edit else None,
            ref=str(ref),
            step=checkpoint.step,
        )


def _as_user_input(given: UserInput | Json) -> UserInput:
    """Wraps data as a UserInput without text, so that no form reinterprets it."""
    return given if isinstance(given, UserInput) else UserInput(given)
