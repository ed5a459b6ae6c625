"""Picks the source of each call's reply, and collects the calls of the running step."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Sequence

from graphdebug.core.calls import AT_BREAKPOINT, STAND_IN, START_UP_NODE, Source, Stub
from graphdebug.core.checkpoints import StepReport
from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event, ModelEvent, task_path
from graphdebug.core.protocol import CallFinished, CallReply, CallStarted, Guard
from graphdebug.core.values import Json
from graphdebug.debugger.options import Options
from graphdebug.debugger.session.approximate import ApproximateCalls
from graphdebug.debugger.session.guard import CallGuard, stubbed
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.session.recorded import EqualCalls, Place
from graphdebug.debugger.session.start_up import StartUpCalls
from graphdebug.debugger.session.stubs import Stubs
from graphdebug.store.model import CallSite, StoredCall

# `--model` is for chats. These calls are for another job, or have no model to change.
_APIS_OF_OTHER_MODELS = ("embeddings", "completions", "bedrock-invoke", STAND_IN)


class CallRecorder:
    def __init__(self, options: Options, listener: Listener) -> None:
        self.counts: Counter[str] = Counter(live=0, recorded=0)
        """The numbers of model calls since the run was opened."""
        self.stubs = Stubs()
        self.guard = CallGuard(options, listener, self.stubs)
        self._listener, self._approximate = listener, ApproximateCalls()
        self.supplied = self._approximate.supplied
        self._options, self._replies = options, options.replies
        self._is_replay, self._is_retry, self._model = False, False, ""
        self._running: dict[tuple[str, str, int], StoredCall] = {}
        self._finished: list[StoredCall] = []
        self._held_steps: set[int] = set()
        self.stops_before: set[tuple[str, str]] = set()
        """The tools to hold for their breakpoints, each after its node."""
        self._stopped: set[tuple[str, str, int]] = set()
        """The calls of the unfinished step that have been held for that."""
        self.start_up = StartUpCalls(
            options, listener, self.guard, lambda call: self._finished.append(call)
        )

    async def begin_step(self, place: Place | None, model: str, *, is_replay: bool) -> Guard:
        """Returns what the worker must ask about. `model` is the one that `--model` forces."""
        guard, self._model = self.guard, model
        self._approximate.begin_step()
        if place and place.head.checkpoint.is_unfinished:
            self._running.clear()
            self._is_retry = True
            self._held_steps |= {place.step} if place.head.checkpoint.held else set()
        else:
            self._stopped.clear()
        self._is_replay = is_replay or guard.is_exploring
        nodes = [*self.stubs.nodes(), *guard.allowed]
        if place and (guard.is_dry or self._is_replay or self._is_retry):
            nodes += await guard.risks.nodes(place)
        nodes += self._replies.recorded_nodes() if self._replies else ()
        return Guard(tuple(dict.fromkeys(nodes)), guard.is_dry, guard.allowed)

    async def look_up(self, started: CallStarted, place: Place | None) -> CallReply:
        """Decides how to serve a call that is made in the step after `place`."""
        if started.node == START_UP_NODE:
            return await self.start_up.look_up(started, place.history if place else None)
        equal = await EqualCalls.find(place, started)
        occurrence = started.occurrence or self._next_occurrence(started, equal)
        call = StoredCall(
            *(started.node, started.slot, started.fingerprint, occurrence, started.request),
            type=started.type,
            name=started.name,
            task=started.task,
        )
        step = place.step + 1 if place else 0
        stub = None if started.occurrence else self.stubs.take(started, occurrence, step)
        if self._replies and started.type in ("tool", "node") and not started.occurrence:
            stub = stub or self._replies.stub_for(call)
        if stub and stub.action != "send":
            reply = stubbed(stub, occurrence)
        elif started.type == "model":
            reply = await self._serve_model(call, equal, stub)
        elif stub:
            reply = CallReply(occurrence, may_write=True)
        elif started.type == "http":
            reply = await self._serve_request(started, call, equal)
        else:
            reply = await self._serve_function(started, call, equal)
        if self._approximate.has_served(call) or (
            self._replies and self._replies.is_approximate(call)
        ):
            reply.is_approximate = reply.source == "recorded"
            call = dataclasses.replace(call, is_approximate=reply.is_approximate)
        if not started.occurrence:
            self._listener.on_call(call)
        if not reply.refusal:
            source = "live" if reply.source == "held" else reply.source
            call = dataclasses.replace(call, source=source, changes=reply.changes)
            self._running[call.slot, call.fingerprint, occurrence] = call
        return reply

    def count(self, event: ModelEvent) -> None:
        if event.error is None and event.origin != "stub":
            self.counts["recorded" if event.origin == "recorded" else "live"] += 1

    def finish(self, finished: CallFinished) -> None:
        """Keeps a call's response, to be stored with the running step."""
        if finished.slot == START_UP_NODE:
            self.start_up.finish(finished)
        call = self._running.pop((finished.slot, finished.fingerprint, finished.occurrence), None)
        if call and finished.response is not None:
            self._finished.append(dataclasses.replace(call, response=finished.response))
            if call.type in ("tool", "node"):
                self.guard.risks.add(self._finished[-1])

    def discard(self) -> None:
        """Marks the calls of a step that was stopped as discarded."""
        self._running.clear()
        self._finished = [dataclasses.replace(call, discarded=True) for call in self._finished]

    def take(self, report: StepReport, events: Sequence[Event]) -> list[StoredCall]:
        """Returns the calls to store with a checkpoint, and forgets them.

        A parallel task's write waits for the checkpoint that has its node's result. If the step
        ends without that, the write is discarded, and so is found again when the node is redone.
        """
        if not self._finished:
            return []
        ended = {(e.node, task_path(e.task)) for e in events if e.kind == "node"}
        calls, waiting = [], []
        for call in self._finished:
            is_kept = (call.node, call.task) in ended and call.node in report.finished
            is_write = call.type == "node" or (call.type == "tool" and call.response.get("writes"))
            if report.is_unfinished and not is_kept:
                calls.append(dataclasses.replace(call, discarded=True))
            elif is_write and call.task and not (is_kept or call.discarded or report.ends_move):
                waiting.append(call)
            else:
                calls.append(call)
        self._finished = waiting
        return calls

    def forget(self) -> None:
        """Drops the calls that are not stored yet, as the head has moved."""
        self._running, self._finished, self._held_steps = {}, [], set()

    def _next_occurrence(self, started: CallStarted, equal: EqualCalls) -> int:
        taken = {site.occurrence for site in equal.on_path if not site.discarded} | {
            call.occurrence
            for call in (*self._running.values(), *self._finished)
            if (call.slot, call.fingerprint) == (started.slot, started.fingerprint)
            and not call.discarded
        }
        return min(set(range(1, len(taken) + 2)) - taken)

    async def _serve_model(
        self, call: StoredCall, equal: EqualCalls, stub: Stub | None
    ) -> CallReply:
        occurrence, request, offline = call.occurrence, call.request, self._options.offline
        is_chat = request["api"] not in _APIS_OF_OTHER_MODELS and request["model"]
        changes = {"model": self._model} if self._model and is_chat else {}
        changes |= stub.value if stub else {}
        changes = {
            key: new for key, new in changes.items() if key != "model" or new != request[key]
        }
        if request["api"] == STAND_IN:
            return CallReply(occurrence, changes=changes)
        response, tries = None, equal.tries(occurrence)
        was_held = bool(tries) and tries[0].step in self._held_steps
        # A retry asks again, as it would in production: that reply may be why the step failed.
        is_retry = tries and not (offline or was_held)
        is_new_try = stub and stub.only and not stub.only.occurrence
        if self._replies:
            try:
                response = self._replies.response_for(call)
            except UsageError as error:
                return CallReply(occurrence, refusal=error.message)
        elif not (is_new_try or is_retry or (self._options.live and not was_held)):
            sites = (tries if was_held else []) + await equal.elsewhere(occurrence)
            response = await self._first(call, equal, sites, lambda each: each.changes == changes)
        if response is None and offline:
            refusal = "--offline has no recording of this model call. Resume without --offline"
            if self._options.replays_tools:
                refusal = "check has no recording of this model call. Continue to send it"
            return CallReply(occurrence, refusal=refusal)
        source: Source = "live" if response is None else "recorded"
        return CallReply(occurrence, response, source=source, changes=changes)

    async def _serve_request(
        self, started: CallStarted, call: StoredCall, equal: EqualCalls
    ) -> CallReply:
        is_dry = self.guard.is_dry and not started.is_allowed
        if not (is_dry or self._options.offline or self._replies):
            return CallReply(call.occurrence)
        response = await self._recording(call, equal, lambda _: True)
        return CallReply(call.occurrence, response, source="recorded" if response else "live")

    async def _serve_function(
        self, started: CallStarted, call: StoredCall, equal: EqualCalls
    ) -> CallReply:
        guard, place, occurrence = self.guard, equal.place, call.occurrence
        tries = equal.tries(occurrence)
        is_new = not (tries or started.occurrence) and started.type == "tool"
        key = (call.slot, call.fingerprint, occurrence)
        if is_new and (call.node, call.name) in self.stops_before and key not in self._stopped:
            self._stopped.add(key)
            return CallReply(occurrence, AT_BREAKPOINT, source="held")
        if not (place and (guard.is_dry or self._is_replay or tries)):
            return CallReply(occurrence, may_write=bool(started.effect))
        if tries and tries[0].step in self._held_steps:
            # It ran beside the call that was held, and must not run twice.
            done = await equal.first(
                tries, lambda each: each.source == "live" and guard.fits(started, each.response)
            )
            held = place.head.checkpoint.held
            is_kept = done and (done.response.get("writes") or (held and held.is_at_breakpoint))
            if done and is_kept and done.response["ending"] != "unstorable":
                return CallReply(occurrence, done.response, source="recorded")
        recording = await self._recording(call, equal, lambda each: guard.fits(started, each))
        return await guard.decide(started, occurrence, recording, place)

    async def _recording(
        self, call: StoredCall, equal: EqualCalls, fits: Callable[[Json], bool]
    ) -> Json:
        if self._replies:
            return self._replies.recording_for(call, fits)
        sites = equal.tries(call.occurrence) + await equal.elsewhere(call.occurrence)
        return await self._first(call, equal, sites, lambda each: fits(each.response))

    async def _first(
        self,
        call: StoredCall,
        equal: EqualCalls,
        sites: list[CallSite],
        fits: Callable[[StoredCall], bool],
    ) -> Json:
        """Returns the response of the first site that fits, or else of a near-equal request."""
        found = await equal.first(sites, fits)
        if not found and equal.place and self._is_replay:
            others = (*self._running.values(), *self._finished)
            made = sum((each.slot, each.type) == (call.slot, call.type) for each in others)
            found = await self._approximate.find(equal.place, call, made, fits)
        return found and found.response
