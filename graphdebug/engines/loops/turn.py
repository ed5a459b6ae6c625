"""One run of a framework's loop. Each call waits at a gate, and the engine lets one pass at a time.

The event loop runs only while the engine waits for the next call, so nothing moves at a checkpoint.
"""

import asyncio
import contextlib
import contextvars
import inspect
import io
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from graphdebug.core.clock import clock
from graphdebug.core.events import TokenEvent, WarningEvent
from graphdebug.core.text import listing
from graphdebug.core.values import Json
from graphdebug.engines.base import CannotContinue, Host, TaskLocation, Unstorable
from graphdebug.engines.loops.context import SharedContext
from graphdebug.engines.loops.conversions import Conversions
from graphdebug.engines.loops.given import Given, GivenAgain
from graphdebug.engines.loops.hooks import HookCall, Hooks, at_place, current_place
from graphdebug.engines.loops.journal import Journal, JournalEntry
from graphdebug.engines.loops.progress import Progress, StepNews
from graphdebug.engines.loops.questions import ToolQuestion
from graphdebug.engines.loops.snapshot import TurnSnapshot
from graphdebug.engines.loops.steps import ModelStep, ToolStep
from graphdebug.engines.loops.visits import Pause, ToolStepCall, Visit, current_visit, describe_key
from graphdebug.engines.support.event_loop import run_on_loop, shared_loop, until_idle
from graphdebug.engines.support.failures import message_of
from graphdebug.engines.support.stored_errors import encode_error, rebuild_error

_PATIENCE_SECONDS = 2
"""How long catching up waits for the journal's next call while another call is ready."""
_CLOSING_SECONDS = 5

_current_turn = contextvars.ContextVar["Turn | None"]("graphdebug_turn", default=None)


def current_turn() -> "Turn | None":
    """Returns the turn that the calling code runs in. Without one, a hook must do nothing."""
    return _current_turn.get()


class Turn:
    def __init__(
        self, snapshot: TurnSnapshot, context: SharedContext, conversions: Conversions, host: Host
    ) -> None:
        self.history, self.input = snapshot.history, snapshot.input
        self.conversions = conversions
        """Those of the turn's own conversation. They outlive the turn."""
        self.agent = snapshot.first_agent
        """The name of the agent to start with."""
        self.journal = Journal(snapshot.journal, snapshot.hooks, snapshot.first_context)
        self.progress = Progress(snapshot.first_agent, snapshot.messages, conversions)
        self.shared = context
        self.end: Any = None
        """The adapter's TurnEnd, once the turn is done."""
        self.error: BaseException | None = None
        """The error that ended the turn, if it failed."""
        self.last_visit: Visit | None = None
        """The call that has ended last."""
        self._host, self._loop = host, shared_loop()
        self._waiting: list[Visit] = []
        self._running: list[Visit] = []
        """The running calls, each nested in the one before it."""
        self._changed = asyncio.Event()
        self._stopped_clock = contextlib.ExitStack()
        self._task: asyncio.Task[None] | None = None
        self.hooks = Hooks(self.journal, context, self._wake)
        self._is_closed = False
        # Hooks that run again for the next step must leave their changes in the context.
        is_whole = snapshot.hooks != snapshot.without_last_hooks().hooks
        is_edited = snapshot.journal and "call" not in snapshot.journal[-1]
        self._last_context = snapshot.context if is_whole or is_edited else None
        # An edit can't reach into a string, so the run has the latest one from its start.
        context.restore(snapshot.context if context.is_immutable else self.journal.context)

    # For an adapter and its hooks.

    @property
    def context(self) -> Any:
        return self.shared.value

    @property
    def enclosing_tool(self) -> ToolStep | None:
        """The tool that the calling code runs in."""
        visit = current_visit.get()
        return visit.step if visit and isinstance(visit.step, ToolStep) else None

    async def call(self, step: ModelStep | ToolStep) -> Any:
        """Waits until the call is due. Then runs it, or ends it as the journal says."""
        visit = Visit(step, current_visit.get())
        visit.is_step = not visit.parent or visit.parent.has_steps_inside
        place = self.hooks.place_for(visit.key)
        visit.hooks = [each.id for each in place.hooks]
        entry = await self._wait_at_gate(visit) if visit.is_step else None
        if entry and entry.get("inside", []) != visit.hooks:
            place.run_hooks_again()  # The journal could not skip this call with them.
            visit.hooks = entry.get("inside", [])
        started = clock.now()
        try:
            with at_place(place):
                visit.outcome = await (self._recall(step, entry) if entry else self._run(visit))
        except (Exception, asyncio.CancelledError) as error:
            visit.outcome = error
        except BaseException as error:
            # A hold or an exit. The framework must not see it, as it might carry on.
            await self._halt(visit, error)
        visit.has_ended = True
        try:
            self._note_end(visit, entry, round((clock.now() - started) * 1000, 2))
        except (Unstorable, CannotContinue) as error:
            await self._halt(visit, error)
        if isinstance(visit.outcome, BaseException):
            raise visit.outcome
        return visit.outcome

    def hook(self, call: HookCall) -> Any:
        """Runs a hook, or ends it as the journal says."""
        visit = current_visit.get()
        if self._is_closed or (visit and not visit.has_steps_inside):
            return call.run()  # It is a part of that step.
        return self.hooks.call(call)

    async def ask(self, questions: Sequence[ToolQuestion], *, needs_all: bool) -> dict[str, Json]:
        """Pauses the turn, and returns answers by call id: all of them, or else at least one."""
        entry = await self._wait_at_gate(Visit(Pause(questions, needs_all), None))
        assert entry
        answers: dict[str, Json] = entry["returned"]
        self.progress.note_answers(answers)
        return answers

    def warn_of_lost_question(self, agent: str, tools: Iterable[str], way_out: str) -> None:
        """Warns that an agent which the user's code ran has paused, and that nobody is asked."""
        self.warn(
            f"{agent} waits for an answer about {listing(dict.fromkeys(tools))}, but your code"
            f" has started that run, so nobody is asked. {way_out}"
        )

    def warn(self, text: str) -> None:
        if not self.hooks.is_catching_up:
            visit = current_visit.get()
            self._host.emit(WarningEvent(visit.path if visit else "", text, "", 0))

    # For the engine.

    @property
    def is_over(self) -> bool:
        return self.end is not None or self.error is not None

    def locate(self) -> TaskLocation | None:
        """Returns where the calling code runs. A hook is in no node, unless it is a tool's."""
        visit, hooks = current_visit.get(), current_place.get().hooks
        inner_agent = getattr(visit.step, "inner_agent", "") if visit else ""
        if hooks and (inner_agent or not visit):
            return TaskLocation("", "<hook>", hooks[-1].id)
        return visit.location if visit else None

    @property
    def due(self) -> Visit | None:
        """The call or the pause that is next."""
        return None if self.is_over else min(self._ready(), key=self.progress.rank, default=None)

    def start(self, run: Callable[["Turn"], Awaitable[Any]]) -> None:
        """Runs up to the first call that the journal does not have.

        Raises CannotContinue if the turn takes another path than the journal's.
        """
        variables = contextvars.copy_context()
        variables.run(_current_turn.set, self)
        self._task = self._loop.create_task(self._run_whole(run), context=variables)
        if not (self.journal.upcoming or self.journal.hooks):
            self._wait_for(self._ready)
            return
        # What the hooks print while catching up was stored the first time.
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            self._set_catching_up(True)
            while self.journal.upcoming and not self.is_over:
                self._catch_up_once()
            self._wait_for(self._ready)
            self._set_catching_up(False)
        if (entry := self.journal.upcoming) and isinstance(self.error, Exception | None):
            raise self._other_path(entry)
        self.progress.news = StepNews()
        if self._last_context is not None:
            self.shared.restore(self._last_context)

    def run_due(self) -> None:
        """Lets the due call run, and waits until the next one is known."""
        visit = self.due
        assert visit
        self._release(visit, None)
        self._wait_for(self._ready)
        if due := self.due:
            self.journal.forget_failed_attempt(due.key)
        innermost = self._running[-1] if self._running else None
        if innermost and innermost.opening is None and not self.is_over:
            entry = _start_of_entry(innermost) | {"opens": True}
            innermost.opening = self.journal.add(entry, self.shared.encode())

    def answer(self, answers: dict[str, Json]) -> None:
        """Ends the due pause, and waits until the next call is known."""
        visit = self.due
        assert visit
        entry = {"call": visit.key, "returned": answers}
        self.journal.add(entry, self.shared.encode())
        self._release(visit, entry)
        self._wait_for(self._ready)

    def close(self) -> None:
        """Cancels the run, and waits for it to unwind."""
        self._is_closed = True
        self._stopped_clock.close()
        for visit in list(self._waiting):
            visit.gate.cancel()
        if self._task and self._task.cancel():
            run_on_loop(asyncio.wait([self._task], timeout=_CLOSING_SECONDS))

    # The framework's side of the gate.

    async def _run_whole(self, run: Callable[["Turn"], Awaitable[Any]]) -> None:
        try:
            self.end = await run(self)
        except BaseException as error:
            self.error = self.error or error
        self._wake()

    async def _wait_at_gate(self, visit: Visit) -> JournalEntry | None:
        if self._is_closed:
            raise asyncio.CancelledError
        self.progress.note_arrival(visit)
        self._waiting.append(visit)
        self._wake()
        try:
            return await asyncio.wrap_future(visit.gate)
        except asyncio.CancelledError:
            for visits in (self._waiting, self._running):
                if visit in visits:
                    visits.remove(visit)
            raise

    async def _run(self, visit: Visit) -> Any:
        step, host = visit.step, self._host
        token = current_visit.set(visit)
        assert not isinstance(step, Pause)
        given = Given(own=step.reaches, context=self.context)
        try:
            if isinstance(step, ModelStep):
                # A streamed run does not stream the runs that its tools or guardrails start.
                streams = host.should_stream(visit.path) and not (visit.parent or step.is_aside)
                return await step.run(
                    (lambda text: host.emit(TokenEvent(visit.path, text))) if streams else None
                )
            if visit.is_repeat:
                return await step.run()
            answers, has_asked = self.progress.answers_to(step.call_id)
            visit.call = ToolStepCall(step, self.shared, answers, has_asked=has_asked)
            result = host.call(visit.call)
            return await result if inspect.isawaitable(result) else result
        finally:
            current_visit.reset(token)
            with contextlib.suppress(Unstorable):
                visit.changes = given.changes()

    async def _recall(self, step: ModelStep | ToolStep, entry: JournalEntry) -> Any:
        try:
            GivenAgain(own=step.reaches).redo(entry.get("changes", ()))
            for request in entry.get("requests", ()):
                await step.repeat(request)
            if "returned" in entry:
                return step.decode(entry["returned"])
            raised = rebuild_error(entry["raised"])
        except Exception as error:
            cause = f"the stored outcome of {describe_key(entry['call'])} no longer fits the code"
            await self._halt(None, _refusal(f"{cause} ({message_of(error)})"))
        raise raised

    def _note_end(self, visit: Visit, recalled: JournalEntry | None, ms: float) -> None:
        if self._is_closed:
            return
        is_new = not (recalled or visit.is_repeat)
        if visit.is_step:
            if not recalled and self.journal.upcoming:
                self._leave_while_catching_up(visit, self.journal.upcoming)
            if is_new:
                self.journal.add(_entry_for(visit), self.shared.encode())
            has_raised = isinstance(visit.outcome, BaseException)
            self.hooks.note_step(is_reply=isinstance(visit.step, ModelStep) and not has_raised)
            self.last_visit = visit
            self._running.remove(visit)
            self._wake()
        if not isinstance(visit.outcome, asyncio.CancelledError):
            for event in self.progress.note_end(visit, ms):
                if is_new:
                    self._host.emit(event)

    def _leave_while_catching_up(self, visit: Visit, upcoming: JournalEntry) -> None:
        if visit.call and not visit.call.has_run:
            # A stub or a recording has replaced the tool, with all that was inside it.
            self.journal.read_through(len(self.journal.entries) - 1)
        elif upcoming.get("closes") == visit.opening:
            self.journal.read_through(self.journal.position)
            self.shared.restore(self.journal.context)
        else:
            raise _refusal(f"{visit.path} ends without {describe_key(upcoming['call'])}")

    async def _halt(self, visit: Visit | None, error: BaseException) -> None:
        """Ends the turn with `error`, and blocks until the calling task is cancelled."""
        if self._is_closed:
            raise asyncio.CancelledError
        if visit and not self.error:
            self.last_visit, visit.outcome = visit, error
        self.error = self.error or error
        self._wake()
        await asyncio.Future()

    def _wake(self) -> None:
        # A sync tool may run an agent on a loop of its own.
        self._loop.call_soon_threadsafe(self._changed.set)

    # The engine's side.

    def _ready(self) -> list[Visit]:
        """Returns the calls that may run now. While a tool runs, only calls inside it may."""
        parent = self._running[-1] if self._running else None
        return [visit for visit in self._waiting if visit.parent is parent]

    def _release(self, visit: Visit, entry: JournalEntry | None) -> None:
        self._waiting.remove(visit)
        if not isinstance(visit.step, Pause):
            self._running.append(visit)
        visit.gate.set_result(entry)

    def _set_catching_up(self, is_catching_up: bool) -> None:
        self.hooks.is_catching_up = is_catching_up
        self._host.set_catching_up(is_catching_up)

    def _catch_up_once(self) -> None:
        journal = self.journal

        def matching() -> list[Visit]:
            entry = journal.upcoming
            if not entry or "closes" in entry:
                return []
            return [visit for visit in self._ready() if visit.key == entry["call"]]

        self._wait_for(self._ready)
        self._wait_for(lambda: matching() or not journal.upcoming, _PATIENCE_SECONDS)
        if self.is_over or not (entry := journal.upcoming):
            return
        if not (found := matching()):
            raise self._other_path(entry)
        visit, index = found[0], journal.position
        runs_again = False
        if "opens" in entry:
            visit.opening, end = index, journal.end_of(index)
            visit.is_repeat = end is not None and bool(getattr(visit.step, "inner_agent", ""))
            runs_again = end is None or visit.is_repeat
            if end is not None and not runs_again:
                index, entry = end, journal.entries[end]
        journal.read_through(index)
        if not runs_again:
            self.shared.restore(journal.context)
        if "cancelled" in entry:
            self._waiting.remove(visit)  # What cancelled it will do so again.
        else:
            self._release(visit, None if runs_again else entry)

    def _other_path(self, expected: JournalEntry) -> CannotContinue:
        if isinstance(self.error, CannotContinue):
            return self.error
        if self.error:
            found = f"raises {message_of(self.error)}"
        else:
            found = f"comes to {describe_key(due.key)}" if (due := self.due) else "ends"
        return _refusal(f"it {found} where it had {describe_key(expected['call'])}")

    def _wait_for(self, condition: Callable[[], object], seconds: float | None = None) -> None:
        """Runs the loop until nothing moves, and `condition` holds or the turn is over."""

        async def wait() -> None:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while True:
                        self._changed.clear()
                        await until_idle()
                        if self.is_over or condition():
                            return
                        await self._changed.wait()

        self._stopped_clock.close()
        try:
            run_on_loop(wait())
        except SystemExit as error:
            self.error = self.error or error
        finally:
            self._stopped_clock.enter_context(clock.stopped())


def _start_of_entry(visit: Visit) -> JournalEntry:
    return {"call": visit.key} | ({"inside": list(visit.hooks)} if visit.hooks else {})


def _entry_for(visit: Visit) -> JournalEntry:
    assert not isinstance(visit.step, Pause)
    effects = {"changes": list(visit.changes), "requests": list(visit.step.requests)}
    entry = _start_of_entry(visit) | {key: each for key, each in effects.items() if each}
    if visit.opening is not None:
        entry["closes"] = visit.opening
    if isinstance(visit.outcome, asyncio.CancelledError):
        return entry | {"cancelled": True}
    if isinstance(visit.outcome, Exception):
        return entry | {"raised": encode_error(visit.outcome, may_lose_fields=True)}
    return entry | {"returned": visit.step.encode(visit.outcome)}


def _refusal(cause: str) -> CannotContinue:
    return CannotContinue(
        f"the turn takes another path while catching up: {cause}."
        " Change the code back, or replay from an earlier step"
    )
