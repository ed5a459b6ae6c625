"""One run and its worker. It restores a checkpoint, makes a move, and appends the result."""

import asyncio
import dataclasses
import time
from collections.abc import Iterable, Mapping, Sequence

from graphdebug.core.calls import START_UP_NODE, Stub
from graphdebug.core.checkpoints import (
    NO_VALUES,
    BranchKind,
    Checkpoint,
    CheckpointValues,
    Failure,
    GuardKind,
    StepReport,
)
from graphdebug.core.errors import Stopped, UsageError
from graphdebug.core.events import Event, NoticeEvent
from graphdebug.core.graph import innermost
from graphdebug.core.launch import Launch, Mode
from graphdebug.core.lines import LinesRecorded
from graphdebug.core.log import log
from graphdebug.core.moves import Answer, Continue, Edit, Move, Start
from graphdebug.core.patch import SetValue
from graphdebug.core.protocol import (
    NO_STREAMING,
    CallFinished,
    CallQuestion,
    CallReply,
    CallStarted,
    CatchingUpEnded,
    CheckSnapshot,
    FileAsked,
    IoStarted,
    MakeMove,
    NextStep,
    PastAsked,
    PromptRepeated,
    Request,
    SnapshotFits,
    StepFinished,
    Streaming,
)
from graphdebug.core.values import Json
from graphdebug.debugger.options import Options
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.queries.own_code import OwnCode
from graphdebug.debugger.queries.totals import EMPTY_TOTALS
from graphdebug.debugger.queries.volatile import Tolerance
from graphdebug.debugger.remote.connection import Handlers, WorkerConnection, WorkerGone
from graphdebug.debugger.remote.credentials import Credentials
from graphdebug.debugger.remote.kernel import why_missing
from graphdebug.debugger.remote.masking import convert
from graphdebug.debugger.replay.lookup import StepStart
from graphdebug.debugger.replay.policy import Policy
from graphdebug.debugger.replay.script_past import ScriptPast
from graphdebug.debugger.replay.thread_cassette import ThreadCassette
from graphdebug.debugger.session.builder import BEFORE_THE_RUN, CheckpointBuilder
from graphdebug.debugger.session.holds import HoldWatch
from graphdebug.debugger.session.intents import Intents
from graphdebug.debugger.session.io_serving import IoServer, StepSetting
from graphdebug.debugger.session.listener import Listener, require_trust
from graphdebug.debugger.session.recorder import CallRecorder, StepEnd
from graphdebug.debugger.session.serving import CallServer
from graphdebug.debugger.session.streaming import StreamSwitch
from graphdebug.store.locks import BranchLock
from graphdebug.store.model import LoadedCheckpoint, Ref, StoredCall
from graphdebug.store.store import Store
from graphdebug.store.writer import NewCheckpoint, Writer


class Session:
    """Makes whatever move it is given. The controller decides which moves are allowed."""

    def __init__(self, store: Store, launch: Launch, options: Options, listener: Listener) -> None:
        self.store, self.launch = store, launch
        self.history, self.branch = store.history(0), 0
        self.head: LoadedCheckpoint | None = None
        """The checkpoint that the next move starts from. None until the first input."""
        self.is_forking = False
        """True if the next checkpoint starts a new branch."""
        self.further = 0
        """The steps that the worker may begin by itself after the next. See `is_ahead`."""
        self._followed_branch: int | None = None
        """The branch whose recordings come first, if it is not the head's own or its parent."""
        self.last_events: list[Event] = []
        self.last_calls: list[StoredCall] = []
        """The calls that began in the head's step, without their responses."""
        self.recorder = CallRecorder()
        self._intents = Intents(self._branch_to_write)
        self._cassette = ThreadCassette(
            self.tolerance, lambda: self._code, lambda: self.recorder.begun
        )
        cassette = options.cassette or self._cassette
        self._builder = CheckpointBuilder(self.recorder, listener)
        self.supplied = self._builder.supplied
        io = IoServer(
            self.recorder, cassette, self._cassette, self.supplied, self._builder.add, listener
        )
        self.server = CallServer(self.recorder, cassette, io, self._intents, listener)
        self.stubs = self.server.stubs
        self._hold = HoldWatch(self.server)
        self._code: OwnCode | None = None
        self._stream_switch = StreamSwitch(options)
        self.worker: WorkerConnection | None = None
        self._writer, self._stored_launch = store.writer(), launch
        self._options, self._listener = options, listener
        self.supplied.add([launch.config, launch.context])
        self.credentials = self._credentials_with(options.credentials)
        self.supplied.mask = lambda value: self.credentials.for_display(value)
        self._stored_credentials: dict[str, str] = {}
        self._policy, self._kind = options.policy, options.policy.branch
        self._lock: BranchLock | None = None
        self._port = options.attach
        self._is_trusted = True
        self._has_loaded = self._has_read_supplied = False
        self._guarded_worker: WorkerConnection | None = None
        """A worker that has run with writes held. Its kernel filter bars it from a live step."""
        self._free_worker: WorkerConnection | None = None
        """A script's worker that has run live. It serves no re-run, as its exit may still write."""
        self._busy_worker: WorkerConnection | None = None
        self._open_move_at: LoadedCheckpoint | None = None
        """The checkpoint at which the worker waits for NextStep."""
        self._last_made: LoadedCheckpoint | None = None
        """The checkpoint whose values the worker has."""
        self._step_policy = options.policy
        """The policy under which the worker began its latest step."""
        self._has_running_nodes = False
        """True if nodes of the worker's last step may still be running or blocked."""
        self._script_at: LoadedCheckpoint | None = None
        """Where the worker's whole script stands. It can continue from no other checkpoint."""
        self._past: ScriptPast | None = None
        """Set while that script catches up."""

    @property
    def policy(self) -> Policy:
        """The command's policy, for the branch that the next move is on."""
        begins_dry = not self.head and self._policy.dry_run
        kind = self._fork_kind if self.is_forking or begins_dry else self._kind
        return dataclasses.replace(self._policy, branch=kind)

    @policy.setter
    def policy(self, policy: Policy) -> None:
        self._policy = policy
        self.hold_back()

    @property
    def is_ahead(self) -> bool:
        """True if the worker has begun the step after the head, which must then be stored."""
        return bool(self.worker and self.worker.is_ahead and self.head is self._open_move_at)

    def hold_back(self) -> None:
        """Stops the worker from running ahead. Call it when the next step's rules may change."""
        self.further = 0
        if self.worker:
            self.worker.hold_back()

    @property
    def streams(self) -> bool:
        """True if chat models are asked to stream, as with `--stream`."""
        return self._stream_switch.is_on

    def toggle_streaming(self) -> None:
        """Turns `--stream` on or off, from the next step."""
        self._stream_switch.is_on = not self.streams
        self.hold_back()

    def labels_for(self, policy: Policy) -> list[str]:
        """Returns a heading's words for a policy. They warn if the kernel does not back it up."""
        why_not = self.worker.why_no_kernel_guard if self.worker else why_missing()
        if why_not and not policy.writes_unasked:
            return [*policy.labels, "portable guard only"]
        return policy.labels

    def changed_files(self) -> list[str]:
        """Returns the source files that have changed since the worker loaded them."""
        return self.worker.sources.changed_files() if self.worker else []

    def take_lines(self) -> LinesRecorded:
        """Returns the lines of the last move, under a policy that records lines."""
        return self.worker.take_lines() if self.worker else LinesRecorded()

    async def code_version(self) -> str:
        """Returns the version of the code that the next move would run."""
        return (await self.ready_worker()).sources.code

    @property
    def _fork_kind(self) -> BranchKind:
        return "dry" if self._policy.dry_run else "rerun"

    async def attach(self, run: int, branch: int) -> None:
        """Opens a stored run at the tip of `branch`. Call it before overriding `launch`."""
        # A copy in memory is of a run that its maker has had trusted.
        self._is_trusted = not self.store.path or self.store.is_sealed(self.launch)
        self._stored_credentials = self.store.vault.read(run, self.launch.session)
        self.credentials = self._credentials_with(self._stored_credentials)
        self.history, self._writer = self.store.history(run), self.store.writer(run)
        await self.seek(branch)

    async def change_store(self, copy: Store, branch: int, step: int) -> None:
        """Moves the head to a fork in a newer copy of the run, and keeps the worker."""
        run, self.store, self.head = self.history.run, copy, None
        self.history, self._writer = copy.history(run), copy.writer(run)
        self._has_read_supplied = False
        self._cassette.forget()
        await self.seek(branch, step, fork=True)

    async def seek(self, branch: int, step: int | None = None, *, fork: bool = False) -> None:
        head = before = self.head
        if not (head and (branch, step) == (self.branch, head.checkpoint.step)):
            loaded = await self.history.load(branch, step)
            if not (head and loaded.checkpoint == head.checkpoint):
                self.head = head = loaded
                self._builder.forget()
                self._stream_switch.forget()
        tip, at = await self.history.tip(branch), head.checkpoint
        if branch != self.branch or head is not before:
            [last] = [at] if at.step == tip else await self.history.checkpoints(branch, tip, tip)
            self.stubs.inherit(last.stubs, at.step)
            self.stubs.drop(self._policy.allowed)
            self.server.forget()
        self.branch, self.is_forking = branch, fork or at.step != tip
        self._kind = await self.history.kind(branch)

    def seek_before_input(self, branch: int) -> None:
        """Moves the head to before the run's first input. Only a copy of a run may branch there."""
        before = Checkpoint("step", "done", run=self.history.run, branch=branch, step=-1)
        self.head = LoadedCheckpoint(before, BEFORE_THE_RUN, allowance=-1)
        self.branch, self.is_forking = branch, True
        self._builder.forget()
        self._stream_switch.forget()

    def follow(self, branch: int, stubs: Iterable[Stub]) -> None:
        """Has the next steps prefer the recordings of `branch`, and use only these stubs."""
        assert self.head, "the run has no input yet"
        self._followed_branch = branch
        self.stubs.inherit(stubs, self.head.checkpoint.step)

    async def store_fork(self) -> None:
        """Stores the branch that `seek` began, even though it has no checkpoint of its own."""
        if self.is_forking and self.head:
            self._kind, step = self._fork_kind, self.head.checkpoint.step
            self.branch = await self._writer.branch_off(self.branch, step, self._kind)
            self.is_forking = False

    def release_branch(self) -> None:
        """Unlocks the branch, so that other commands can run it until our next move."""
        if self._lock:
            self._lock.release()
            self._lock = None

    async def tolerance(self, then: Period | None, now: Period) -> Tolerance:
        """Returns a comparison that ignores the times and ids of the two periods."""
        if self.head and not self._has_read_supplied:
            self._has_read_supplied = True
            for _, event in await self.history.events(self.branch, 0, self.head.checkpoint.step):
                self.supplied.add_event(event)
        is_replayed = self.launch.is_whole_script and self.policy.is_wholly_dry
        return Tolerance(then, now, self.supplied, knows_all_inputs=is_replayed)

    async def expect(self, conditions: Sequence[str]) -> None:
        """Sets what must hold at the end of each branch. Explore checks it, and export keeps it."""
        self.launch = dataclasses.replace(self.launch, conditions=tuple(conditions))
        if self.head:
            await self.store.remember_launch(self.history.run, self._launch_to_store())
            self._store_credentials()

    async def ready_worker(self) -> WorkerConnection:
        """Returns the running worker, and starts one if there is none."""
        if self.worker and self.is_ahead:
            return self.worker
        if self.head is not self._open_move_at:
            await self._end_running_nodes()
        unfit = self._guarded_worker if self.policy.writes_unasked else self._free_worker
        at = self._script_at
        is_elsewhere = at and (at is not self.head or at.checkpoint.is_unfinished)
        if self.worker and (self.worker is unfit or is_elsewhere):
            await self._close_worker()
        return self.worker if self.worker and self.worker.is_alive else await self.replace_worker()

    async def replace_worker(self, resuming: LoadedCheckpoint | None = None) -> WorkerConnection:
        """Starts a new worker. If it can't load, or continue from `resuming`, the old one stays."""
        if not self._is_trusted:
            await require_trust(self.store, self.history.run, self._listener)
            self._is_trusted = True
        self.recorder.begin_worker()
        # Only a new run's first worker is its first to run a script's start-up.
        setting = self._begin(is_repeat=self._has_loaded or self.head is not None)
        self._has_loaded = True
        self._builder.said_of_start_up.clear()
        handlers = Handlers(
            self._builder.add,
            self._serve_call,
            self._finish_call,
            self.server.io.record,
            self._listener.on_console,
            self._listener.on_console_closed,
        )
        worker = self._busy_worker = WorkerConnection(handlers, self.credentials)
        try:
            await worker.open(self.launch, self.policy, is_restoring=setting.is_restoring)
            if resuming:
                await worker.request(CheckSnapshot(resuming.values["snapshot"]), SnapshotFits)
            if self._port is not None:
                self._busy_worker = None
                await self._close_worker()  # It has the port.
                self._busy_worker = worker
                self._port = await worker.attach(self._port)
        except BaseException as error:
            worker.stop()
            await worker.close()
            if isinstance(error, WorkerGone):
                raise UsageError(f"{self.launch.target} did not load: {error}") from None
            raise
        finally:
            self._busy_worker = None
        await self._close_worker()
        self.worker = worker
        self.supplied.add_files(worker.sources.files)
        self._settle_mode(worker.graph.mode)
        if not self.launch.session:
            self.launch = dataclasses.replace(self.launch, session=worker.session)
        return worker

    async def move(self, move: Move, *, is_repeat: bool = False) -> LoadedCheckpoint:
        """Makes `move` from the head, and stores its first checkpoint as the new head.

        With `is_repeat`, the move runs code a second time because of the debugger, as when changed
        code asks again. Its writes then never go out unasked.
        """
        parent = self.head
        await self._claim_branch(move)
        try:
            if not isinstance(move, Continue):
                await self._end_running_nodes()
            worker = await self.ready_worker()
            if not isinstance(move, Continue):
                self.credentials.add_from_input(_user_values(move))
            if isinstance(move, Answer) and self._asks_for_password():
                self.credentials.add_password(str(move.value))
            finished = await self._request_step(worker, move, is_repeat=is_repeat)
        except Stopped:
            self.recorder.discard()
            self._stream_switch.forget()
            raise
        self._has_running_nodes = finished.has_running_nodes or finished.goes_on
        if finished.report.is_unfinished:
            self._stream_switch.forget()
        if not isinstance(move, Continue):
            move = convert(move, self.credentials.mask_stored)
        stubs = self.stubs
        stubs.current = tuple(convert(each, self.credentials.mask_stored) for each in stubs.current)
        self.last_calls, kind = self.recorder.begun, self.policy.branch
        guard: GuardKind | None = None
        if worker is self._guarded_worker:
            guard = "portable" if worker.why_no_kernel_guard else "kernel"
        new = self._builder.close_step(
            finished, move, parent, worker, time.time(), stubs.current, guard
        )
        new.settled = self._intents.settle(StepEnd(finished, new.events), self.recorder.running)
        if self.launch.data_files != worker.sources.data_files:
            self.launch = dataclasses.replace(self.launch, data_files=worker.sources.data_files)
        if parent:
            if (
                self.launch is not self._stored_launch
                or self.credentials.kept != self._stored_credentials
            ):
                launch = self._launch_to_store()
                self._store_credentials()
                await self.store.remember_launch(self.history.run, launch)
            head = await self._writer.append(
                self.branch, parent, new, fork=self._forks_for(move), kind=self._fork_kind
            )
            if head.checkpoint.branch != self.branch and kind != self._fork_kind:
                kind = self._fork_kind
                self.hold_back()
        else:
            head = await self._writer.begin(self._launch_to_store(), new, kind)
            self.history = self.store.history(head.checkpoint.run)
            self._store_credentials()
        checkpoint, self._stored_launch = head.checkpoint, self.launch
        self.head, self.branch, self.is_forking = head, checkpoint.branch, False
        self._kind = kind
        self._open_move_at = None if checkpoint.ends_move else head
        self._last_made = head
        self._script_at = head if self.launch.is_whole_script else None
        self.last_events = list(new.events)
        place = (checkpoint.run, checkpoint.branch, checkpoint.step)
        log.info("stored %d.%d step %d: %s, %s", *place, checkpoint.kind, checkpoint.status)
        self._listener.on_checkpoint(head, self.last_events)
        return head

    async def start_from(self, start: LoadedCheckpoint) -> None:
        """Stores a checkpoint of another run as step 0 of this one."""
        worker = await self.replace_worker(resuming=start)
        checkpoint = dataclasses.replace(
            start.checkpoint, time=time.time(), code=worker.sources.code
        )
        values = start.values | {"tally": EMPTY_TOTALS}
        new = NewCheckpoint(checkpoint, values, [], [], [], worker.graph)
        self.head = await self._writer.begin(self._launch_to_store(), new)
        self.history = self.store.history(self.head.checkpoint.run)
        self.branch = self.head.checkpoint.branch
        self.supplied.add(start.state)

    def kill_if_busy(self) -> None:
        """Kills the worker if it is loading or running a step. An idle one is kept."""
        if self._busy_worker:
            self._busy_worker.stop()
        elif self.worker and self.worker.is_ahead:
            self.worker.stop()

    async def close(self) -> None:
        await self._close_worker(lets_work_finish=self._options.lets_work_finish)
        self.release_branch()

    async def _close_worker(self, *, lets_work_finish: bool = False) -> None:
        self.kill_if_busy()
        worker, self.worker, self._open_move_at, self._script_at = self.worker, None, None, None
        self._last_made = None
        has_running_nodes, self._has_running_nodes = self._has_running_nodes, False
        if worker:
            if has_running_nodes:
                worker.stop()
            await worker.close(lets_work_finish=lets_work_finish)

    def _settle_mode(self, loaded: Mode) -> None:
        """Keeps the mode that the first load decided, so that changed code runs in the same way."""
        if loaded not in ("auto", self.launch.mode):
            if self.launch.mode != "auto":
                text = f"--{self.launch.mode} does nothing, as this engine is always {loaded}"
                self._builder.add(NoticeEvent("", text))
            self.launch = dataclasses.replace(self.launch, mode=loaded)

    async def _streaming(self) -> Streaming:
        if self._stream_switch.is_on and not self.launch.has_streamed:
            self.launch = dataclasses.replace(self.launch, has_streamed=True)
        if not (self.launch.has_streamed and self.head):
            return NO_STREAMING
        step = self.head.checkpoint.step
        return await self._stream_switch.for_step_after(self.history, self.branch, step)

    def _credentials_with(self, kept: Mapping[str, str]) -> Credentials:
        return Credentials(
            self.launch,
            kept,
            allow_dummies=self._options.allows_dummy_credentials,
        )

    def _launch_to_store(self) -> Launch:
        launch = self.credentials.mask_launch(self.launch)
        return self.store.sealed(launch) if self._is_trusted and self.store.path else launch

    def _store_credentials(self) -> None:
        if self.credentials.kept != self._stored_credentials:
            self._stored_credentials = dict(self.credentials.kept)
            self.store.vault.add(self.history.run, self.launch.session, self._stored_credentials)

    async def _end_running_nodes(self) -> None:
        """Ends the worker if nodes still run in it, because nothing else can stop their threads."""
        if self._has_running_nodes:
            was_in_a_step = self._open_move_at is not None
            await self._close_worker()
            if was_in_a_step:
                self._builder.forget()

    async def _claim_branch(self, move: Move) -> None:
        """Locks the head's branch for a move, or has the move start a new branch."""
        if not self.head or self._forks_for(move):
            self.release_branch()
            self._intents.load([])
            return
        if self._lock and self._lock.ref.branch == self.branch:
            return
        head, ref = self.head.checkpoint, Ref(self.history.run, self.branch)
        is_free = self._lock_branch()
        if not is_free and isinstance(move, Continue) and head.status != "paused":
            raise running_error(ref)
        if is_free and await self.history.tip(self.branch) == head.step:
            self._intents.load(await self.history.intents(self.branch))
            return
        text = f"another command has continued {ref}, so this is a new branch, and a re-run"
        self._builder.add(NoticeEvent("", text))
        self.is_forking = True
        await self._claim_branch(move)

    def _forks_for(self, move: Move) -> bool:
        return self.is_forking or (isinstance(move, Edit) and not move.update)

    def _lock_branch(self) -> bool:
        self.release_branch()
        lock = self.history.lock(self.branch)
        self._lock = lock if lock.acquire() else None
        return self._lock is not None

    async def _branch_to_write(self) -> tuple[Writer, int]:
        """Returns where to store an intent. A replay's branch may have to be stored first."""
        if self.is_forking:
            await self.store_fork()
            self._lock_branch()
        return self._writer, self.branch

    def _begin(
        self, code: OwnCode | None = None, *, is_repeat: bool, continues: bool = False
    ) -> StepSetting:
        """Tells the call server how to serve the next step, or with no `code` a start-up."""
        step_start = (
            StepStart(self.history, self.branch, self.head, self._followed_branch)
            if self.head
            else None
        )
        self._cassette.begin_step(
            step_start, continues_io=continues and bool(self.recorder.unstored_io)
        )
        if not (code and self.worker and self.worker.is_ahead):
            self._step_policy = self.policy
        policy = dataclasses.replace(self._step_policy, branch=self.policy.branch)
        setting = StepSetting(policy, step_start, code, self.launch.forced_model, is_repeat)
        self.server.begin(setting)
        return setting

    def _code_in(self, worker: WorkerConnection) -> OwnCode:
        code, sources = self._code, worker.sources
        if not (code and code.graph is worker.graph and code.version == sources.code):
            code = self._code = OwnCode(worker.graph, sources.code, sources.files)
        return code

    async def _request_step(
        self, worker: WorkerConnection, move: Move, *, is_repeat: bool
    ) -> StepFinished:
        """Returns the worker's next step. If the worker dies in a node, that step is a failure."""
        head, streaming = self.head, await self._streaming()
        continues = isinstance(move, Continue) and head is not None and head is self._open_move_at
        self._begin(self._code_in(worker), is_repeat=is_repeat, continues=continues)
        guard = await self.server.guard()
        if worker.is_ahead and not (guard.sends_models or self._options.cassette):
            await self._cassette.read_ahead()
        if guard.holds_writes:
            self._guarded_worker = worker
            guard = dataclasses.replace(guard, uses_kernel=not worker.why_no_kernel_guard)
        elif self.launch.script:
            self._free_worker = worker
        if past := await self._past_to_repeat(worker, move):
            files = tuple(await self._cassette.io.files()) if self._cassette.io else ()
            has_kernel = not worker.why_no_kernel_guard
            guard = dataclasses.replace(
                guard, files=files, uses_kernel=has_kernel, past_calls=past.model_calls
            )
        self._past = past
        if self.launch.is_whole_script or (self.launch.has_streamed and not streaming.everywhere):
            self.further = 0  # What the next step is told depends on this one.
        request: Request = NextStep(streaming, guard, self.further)
        if not continues:
            self._intents.begin_try()
            self._hold.forget()
            values = CheckpointValues.from_json(head.values) if head else NO_VALUES
            has_values = head and head is self._last_made
            request = MakeMove(move, None if has_values else values, streaming, guard, self.further)
        self._open_move_at, self._last_made, self._busy_worker = None, None, worker
        try:
            with self._hold.watching(worker):
                finished = await worker.request(request, StepFinished)
        except WorkerGone as gone:
            held = self._hold.held
            if not (isinstance(move, Continue) and head):
                cause = f"a write was held ({held})" if held else gone
                raise UsageError(f"the graph did not receive that: {cause}. Try again") from None
            if held:
                return StepFinished(StepReport("held", held=held), [])
            failure = Failure(str(gone), ", ".join(innermost(head.checkpoint.next)))
            return StepFinished(StepReport("failure", "failed", failure=failure), [])
        except (asyncio.CancelledError, UsageError) as error:
            # A script that has not caught up is in the middle of its past.
            if isinstance(error, asyncio.CancelledError) or past:
                worker.stop()
            raise
        finally:
            self._busy_worker = self._past = None
        finished.has_running_nodes |= self._hold.has_broken_a_thread
        return finished

    async def _past_to_repeat(self, worker: WorkerConnection, move: Move) -> ScriptPast | None:
        """Returns the head's past, if a whole script must first run through it to get there."""
        head, has_moved = self.head, self._script_at is not None
        if (
            not (self.launch.is_whole_script and head)
            or has_moved
            or isinstance(move, Start | Edit)
        ):
            return None
        if not head.values["snapshot"]:  # It is the first, from before the script's start.
            return None
        step_start = StepStart(self.history, self.branch, head)
        past = await ScriptPast.read(
            step_start, self.supplied, is_answering=isinstance(move, Answer)
        )
        if self.policy.is_wholly_dry:
            past.may_print_otherwise = worker.sources.code
        return past

    def _asks_for_password(self) -> bool:
        waiting = self.head.checkpoint.interrupts if self.head else ()
        return self.launch.is_whole_script and any("password" in each.payload for each in waiting)

    async def _repeat_call(self, past: ScriptPast, call: CallQuestion) -> CallReply | None:
        match call:
            case PromptRepeated():
                return past.answer(call)
            case CatchingUpEnded():
                return past.end(call)
            case IoStarted():
                return await past.io(call)
            case FileAsked() if self._cassette.io:
                return past.file_history(call, await self._cassette.io.first_content(call.path))
            case CallStarted(type="model"):
                return await past.model_call(call)
            case CallStarted():
                past.write(call)
        return None

    async def _serve_call(self, call: CallQuestion) -> CallReply:
        past = self._past
        if past and not past.is_over and (repeated := await self._repeat_call(past, call)):
            return repeated
        assert not isinstance(call, PromptRepeated | CatchingUpEnded), "only a script's past has it"
        if isinstance(call, IoStarted):
            return await self.server.io.serve(call)
        if isinstance(call, FileAsked):
            return await self.server.io.file_history(call)
        if isinstance(call, PastAsked):
            return CallReply("", await self._past_snapshots())
        if call.type == "model" and call.node != START_UP_NODE:
            self._stream_switch.count_call(call.node)
        reply = await self.server.serve(call)
        if reply.held:
            self._hold.note(reply.held, can_unwind=call.can_unwind)
        return reply

    async def _past_snapshots(self) -> Json:
        if not self.head or (last := self.head.checkpoint.step) < 0:
            return []
        checkpoints = await self.history.checkpoints(self.branch, 0, last)
        first = (await self.history.load(self.branch, 0)).values["snapshot"]
        patches = await self.history.patches(self.branch, 1, last)
        patches.insert(0, [SetValue(path=["snapshot"], value=first)])
        return [
            [checkpoint.time, [each for each in changes if each["path"][:1] == ["snapshot"]]]
            for checkpoint, changes in zip(checkpoints, patches, strict=True)
        ]

    async def _finish_call(self, finished: CallFinished) -> None:
        if self.head:
            self._store_credentials()  # An intent's outcome may refer to a new one.
        await self.server.finish(finished)


def running_error(ref: Ref) -> UsageError:
    return UsageError(f"another command is running {ref}", code="running", ref=str(ref))


def _user_values(move: Start | Answer | Edit) -> Json:
    if isinstance(move, Edit):
        changed = [{str(change.path[-1]): change.value} for change in move.changes]
        return move.update.values if move.update else changed
    if isinstance(move, Start):
        return move.input
    return [move.value, move.update] if move.update else move.value
