"""Stops a script's threads at each prompt and model call, or lets them through to catch up."""

import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from graphdebug.core.graph import Source
from graphdebug.core.limits import BACKGROUND_SECONDS
from graphdebug.core.protocol import CallReply, CatchingUpEnded, PromptRepeated
from graphdebug.core.values import Json
from graphdebug.engines.support.failures import message_of
from graphdebug.worker.host import WorkerHost
from graphdebug.worker.pipe import is_worker
from graphdebug.worker.script.stacks import function_in, locals_in, stack_sources, users_stack
from graphdebug.worker.script.transcript import ScriptTranscript
from graphdebug.worker.watching.open_calls import outside_calls

_POLL_SECONDS = 0.1
_TURN_POLL_SECONDS = 0.005
_SETTLING_POLLS = 6
"""Lets the script act on one recorded reply before it gets the next."""
_PATIENT_POLLS = 300
"""After this many, the script is taken to have left the way that it went before."""
_NUMBER = "order"
"""The key under which a recording has its number in the `_ReplyOrder`."""


@dataclass(frozen=True, slots=True)
class Position:
    """How far a script has got. It is the engine's snapshot, so the field names are stored."""

    node: str = ""
    """The function in which it waits, or "" if it has not started."""
    prompts: int = 0
    """How many prompts it has gone past."""
    is_asking: bool = False
    """True if it waits at a prompt, and not before a model call."""
    is_answered: bool = False
    failures: dict[str, Json] = field(default_factory=dict)
    """The failure of each model call that has no recording, by the call's key."""
    uncommitted: tuple[str, ...] = ()
    """The databases in which it has an open transaction that has written."""
    forks: int = 0
    """How often model calls have begun to overlap."""
    is_in_fork: bool = False
    has_forked: bool = False
    """True if calls have overlapped since the last prompt, and so may come in another order."""


@dataclass(slots=True, eq=False)
class Stop:
    """A place at which the script waits for the engine."""

    kind: Literal["call", "prompt", "end", "halt"]
    node: str = ""
    locals: dict[str, Json] = field(default_factory=dict)
    payload: Json = None
    stack: tuple[Source, ...] = ()
    answer: Json = None
    error: BaseException | None = None
    """What has ended the script."""


class _ReplyOrder:
    """Numbers a script's replies and prompts as they come, and replays them in that order.

    Suppose two model calls overlapped, and the second was answered first. Served at once, their
    recordings would come in the order of the requests, and the script could go another way.
    """

    def __init__(self) -> None:
        self._count = 0

    def next(self) -> int:
        self._count += 1
        return self._count

    def waits_for(self, number: int) -> Iterator[float]:
        """Yields seconds to wait, until it is the turn of a recording's `number`."""
        seen, polls = self._count, 0
        while polls < (_SETTLING_POLLS if seen + 1 >= number else _PATIENT_POLLS):
            yield _TURN_POLL_SECONDS
            polls = polls + 1 if self._count == seen else 0
            seen = self._count
        self._count = max(self._count, number - 1)


@dataclass(slots=True, eq=False)
class _Call:
    """Implements ScriptCall."""

    gates: "Gates"
    fingerprint: str
    key: str
    """The fingerprint and its occurrence, which tell the call from equal ones."""
    is_past: bool
    may_be_early: bool
    failure: Json
    has_overlapped: bool = False
    thread: int = field(default_factory=threading.get_ident)

    def in_order(self, recording: Json) -> Json:
        self.gates.wait_while_stopped()
        number = self.gates.order.next()
        return recording | {_NUMBER: number} if recording and self.has_overlapped else recording

    def waits_for(self, recording: Json) -> Iterator[float]:
        if _NUMBER not in recording:
            return
        for seconds in self.gates.order.waits_for(recording[_NUMBER]):
            self.gates.wait_while_stopped()
            yield seconds

    def end(self, reply: Json, failure: Json) -> None:
        gates = self.gates
        if failure:
            gates.failures[self.key], gates.just_failed[self.fingerprint] = failure, self.key
        else:
            gates.failures.pop(self.key, None)
            gates.transcript.add_reply(reply)
        gates.open_calls.discard(self)

    def end_as_past(self) -> None:
        self.gates.order.next()
        self.gates.repeated.add(self.key)
        self.gates.open_calls.discard(self)


class Gates:
    """Implements ScriptSteps. The engine's thread calls `run_on`, and the script's the rest."""

    def __init__(self, host: WorkerHost, name: str) -> None:
        """`name` is the node of code that no function of the user's has led to."""
        self.transcript = ScriptTranscript()
        self.order = _ReplyOrder()
        self.prompts = 0
        self.failures: dict[str, Json] = {}
        """As in a Position, by the calls' keys."""
        self.just_failed: dict[str, str] = {}
        """The key of each request that has just failed, as sending it again is no new step."""
        self.open_calls: set[_Call] = set()
        self.repeated: set[str] = set()
        """The keys of the calls that catching up has made again."""
        self.engines_thread = 0
        self._host, self._name = host, name
        self._stops: queue.SimpleQueue[Stop] = queue.SimpleQueue()
        self._is_running = threading.Event()
        self._one_at_a_time = threading.RLock()
        self._past: Position | None = None
        """The checkpoint that the script must get to, while it catches up."""
        self._guard = host.guard
        self._occurrences: Counter[str] = Counter()

    def run_on(self) -> Stop:
        """Lets the script run, and returns its next stop."""
        self._is_running.set()
        return self._stops.get()

    def catch_up_with(self, position: Position) -> None:
        """Has the script run dry from its start, and stop first at `position`."""
        host = self._host
        self._past, self._guard = position, host.guard
        self.failures = dict(position.failures)
        host.set_catching_up(True)
        dry = replace(host.guard, is_dry=True, holds_writes=True, allowed=(), uploads_traces=False)
        host.set_guard(dry)

    def note_output(self, text: str) -> None:
        self.transcript.print(text, is_repeat=self._past is not None)

    def wait_while_stopped(self) -> None:
        if not (self._is_running.is_set() or threading.get_ident() == self.engines_thread):
            self._is_running.wait()

    def halt(self) -> None:
        if threading.get_ident() != self.engines_thread:
            self._is_running.clear()
            self._stops.put(Stop("halt"))
            threading.Event().wait()

    def ask(self, argument: str = "", **more: Json) -> Json:
        """Returns the answer to what has just been printed, which ends with `argument`."""
        if not is_worker():
            raise EOFError("only the script's own process can ask under graphdebug")
        with self._one_at_a_time:
            self._end_step()
            node = function_in(users_stack()) or self._name
            payload = self.transcript.question(argument) | more
            answer = None
            self.just_failed.clear()
            self.order.next()
            self._await_replies()
            past = self._past
            is_answered = past is not None and self.prompts < past.prompts
            if is_answered or (past and past.is_asking):
                answer = self._host.ask(PromptRepeated(node, payload), CallReply).response
            if not is_answered:
                answer = self._stop(Stop("prompt", node, payload=payload, answer=answer)).answer
            self.prompts += 1
            return answer

    def begin_call(self, fingerprint: str, messages: Callable[[], list[Json]]) -> _Call:
        with self._one_at_a_time:
            if not (key := self.just_failed.pop(fingerprint, "")):
                self._end_step()
                if not self._has_past_ahead():
                    self._end_catching_up()
                    self.transcript.add_request(messages())
                    self._stop(Stop("call", function_in(users_stack()) or self._name))
                self._occurrences[fingerprint] += 1
                key = f"{fingerprint}#{self._occurrences[fingerprint]}"
            past = self._past
            may_be_early = bool(past and past.has_forked and self.prompts == past.prompts)
            failure = past and past.failures.get(key)
            call = _Call(
                self,
                fingerprint,
                key,
                is_past=bool(past),
                may_be_early=may_be_early,
                failure=failure,
            )
            if failure:
                self.just_failed[fingerprint] = key
                call.end_as_past()
            else:
                self.open_calls.add(call)
                if len(self.open_calls) > 1:
                    for each in [*self.open_calls]:
                        each.has_overlapped = True
            return call

    def end(self, error: BaseException | None, variables: dict[str, object]) -> None:
        """Reports that the script has ended."""
        with self._one_at_a_time:
            self._end_step()
            shown = locals_in([variables], self._host.note_variable)
            self._stop(Stop("end", self._name, shown, error=error))

    def _await_replies(self) -> None:
        """Lets other threads' model calls end first, as the process may end at this prompt."""
        calls = [*self.open_calls]
        deadline = time.monotonic() + BACKGROUND_SECONDS
        for each in calls:
            each.has_overlapped = True
        if calls := [each for each in calls if each.thread != threading.get_ident()]:
            while not self.open_calls.isdisjoint(calls) and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
            time.sleep(_POLL_SECONDS)  # What follows a reply at once belongs to the same step.

    def _has_past_ahead(self) -> bool:
        """Returns True if the script must repeat more calls or prompts to reach its checkpoint."""
        if not (past := self._past):
            return False
        has_calls = len(self.repeated) < self._guard.past_calls + len(past.failures)
        return has_calls or self.prompts < past.prompts or past.is_asking

    def _end_step(self) -> None:
        """Completes the open I/O, at the same places whether or not the script is catching up."""
        self.wait_while_stopped()
        outside_calls.settle()
        if self._past:
            self._host.boundary.begin_step()

    def _end_catching_up(self, instead: str = "") -> None:
        """Goes back to the step's own guard. `instead` says why the checkpoint was not reached."""
        if self._past:
            host = self._host
            host.output.flush()
            host.ask(CatchingUpEnded(instead), CallReply)
            self._past = None
            host.set_catching_up(False)
            host.set_guard(self._guard)
            if host.lines:
                host.lines.enter_running_lines(users_stack())

    def _stop(self, stop: Stop) -> Stop:
        """Hands `stop` to the engine, and returns once the script may go on."""
        is_early = stop.kind == "end" and self._has_past_ahead()
        self._end_catching_up(_describe_end(stop.error) if is_early else "")
        if stop.kind != "end":
            stack = users_stack()
            stop.locals = locals_in([frame.f_locals for frame in stack], self._host.note_variable)
            stop.stack = stack_sources(stack) if stop.kind == "prompt" else ()
        self._is_running.clear()
        self._stops.put(stop)
        self._is_running.wait()
        return stop


def _describe_end(error: BaseException | None) -> str:
    if error is None or isinstance(error, SystemExit):
        return "it ends"
    return f"it fails with {message_of(error)}"
