"""Answers the worker's question about each call: gathers the facts, and does as the policy says."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from graphdebug.core.calls import (
    AT_BREAKPOINT,
    STAND_IN,
    START_UP,
    START_UP_NODE,
    Attempt,
    Held,
    Outcome,
    StartUpHeld,
    Stub,
    is_write,
)
from graphdebug.core.graph import Graph
from graphdebug.core.protocol import CallFinished, CallReply, CallStarted
from graphdebug.core.records import from_json
from graphdebug.core.references import escape
from graphdebug.core.text import short_listing
from graphdebug.core.values import Json
from graphdebug.debugger.queries.own_code import code_digest
from graphdebug.debugger.replay.cassette import Cassette, Match, Miss, Place
from graphdebug.debugger.replay.policy import Access, Action, Case, Policy
from graphdebug.debugger.session.calls import CallRecorder
from graphdebug.debugger.session.intents import Intents
from graphdebug.debugger.session.listener import Choice, Listener, Repeat
from graphdebug.debugger.session.risks import Risks
from graphdebug.debugger.session.stubs import Stubs, position_of
from graphdebug.store.model import CallSite, StoredCall

# `--model` is for chats. These calls are for another job, or have no model to change.
_APIS_OF_OTHER_MODELS = ("embeddings", "completions", "bedrock-invoke", STAND_IN)
_SHOWN_WRITES = 3


@dataclass(frozen=True, slots=True)
class Setting:
    """What is the same for all the calls of one step, or of one start-up."""

    policy: Policy
    place: Place | None = None
    graph: Graph | None = None
    model: str = ""
    """The one that `--model` forces."""
    is_repeat: bool = False
    """True if all of it runs again because of us."""


@dataclass(slots=True)
class _Question:
    """One message about a call, and what has been found out about that call."""

    started: CallStarted
    call: StoredCall
    stub: Stub | None = None
    attempt: Attempt = "first"
    danger: str = ""
    found: Match | Miss | None = None

    @property
    def recording(self) -> StoredCall | None:
        return self.found.recording if isinstance(self.found, Match) else None

    @property
    def outcome(self) -> Outcome | None:
        """The recorded outcome of a tool or a node."""
        is_function = self.call.type in ("tool", "node")
        return (
            from_json(Outcome, self.recording.response) if self.recording and is_function else None
        )


class CallServer:
    def __init__(
        self, recorder: CallRecorder, cassette: Cassette, intents: Intents, listener: Listener
    ) -> None:
        self.stubs, self._risks = Stubs(), Risks()
        self.approximate_calls = 0
        self.stops_before: set[tuple[str, str]] = set()
        """The tools to hold for their breakpoints, each after its node."""
        self._recorder, self._cassette = recorder, cassette
        self._intents, self._listener = intents, listener
        self._setting = Setting(Policy())
        self._stopped: set[tuple[str, str, int]] = set()
        """The calls of the unfinished step that have been held for their breakpoints."""
        self._held_node: str | None = None
        """The node that was held, until it has finished. What was held never goes out unasked."""
        self._lasting: dict[str, Choice] = {}
        """The choices that hold for the rest of this run, by the name of the tool or node."""
        self._unserved_requests: dict[str, Miss] = {}
        """By the effect that each is about to be asked about as."""
        self._digests: dict[tuple[str, bool], str] = {}
        """What `code_digest` gave for the present graph, as it scans the source."""

    def begin(self, setting: Setting) -> None:
        if setting.graph is not self._setting.graph:
            self._digests.clear()
        self._setting = setting
        self._unserved_requests.clear()
        if not (head := setting.place and setting.place.head.checkpoint):
            return
        if head.is_unfinished:
            self._recorder.running.clear()
        else:
            self._stopped.clear()
        if head.held and not head.held.is_at_breakpoint:
            self._held_node = head.held.node
        elif self._held_node in head.finished or head.interrupts or head.status == "done":
            self._held_node = None

    def forget(self) -> None:
        """Call it when the head moves to another checkpoint."""
        self._held_node = None
        self._risks.forget()

    async def watched_nodes(self) -> tuple[str, ...]:
        """Returns the nodes that the worker must ask about before they start."""
        policy = self._setting.policy
        nodes = [*self.stubs.nodes(), *policy.allowed, *self._intents.nodes()]
        if self._may_use_recording(Case("write")):
            nodes += await self._cassette.recorded_nodes()
        return tuple(dict.fromkeys(nodes))

    async def serve(self, started: CallStarted) -> CallReply:
        """Raises StartUpHeld to hold a script's start-up, which can't be continued."""
        tries: list[CallSite] = []
        if not (call := self._recorder.running.get(started.id)):
            call, tries = await self._recorder.begin(started, self._setting.place)
        question = _Question(started, call)
        if not started.id and started.fingerprint:
            question.stub = self.stubs.take(started, call.occurrence, call.step)
        if call.type == "model":
            question.call = call = replace(call, changes=self._changes_to(call, question.stub))
        if not (tries or started.id or question.stub) and self._stops_at_breakpoint(call):
            reply = CallReply(call.id, held=Held(call.node, call.name, AT_BREAKPOINT))
        else:
            reply = await self._reply_to(question, tries)
        if reply.held and call.node == START_UP_NODE:
            raise StartUpHeld(replace(reply.held, node=START_UP))
        if started.fingerprint and not reply.refusal:
            self._recorder.running[call.id] = replace(
                call, source=reply.source, is_approximate=reply.is_approximate
            )
        return reply

    async def finish(self, finished: CallFinished) -> None:
        if call := self._recorder.running.get(finished.id):
            self._recorder.finish(finished)
            await self._intents.finish(call, finished)

    # The facts.

    def _changes_to(self, call: StoredCall, stub: Stub | None) -> dict[str, str]:
        model, request = self._setting.model, call.request
        is_chat = request["api"] not in _APIS_OF_OTHER_MODELS and request["model"]
        changes = {"model": model} if model and is_chat and call.node != START_UP_NODE else {}
        changes |= stub.value if stub and stub.action == "send" else {}
        return {key: new for key, new in changes.items() if key != "model" or new != request[key]}

    def _stops_at_breakpoint(self, call: StoredCall) -> bool:
        key = (call.slot, call.fingerprint, call.occurrence)
        if call.type != "tool" or (call.node, call.name) not in self.stops_before:
            return False
        is_new = key not in self._stopped
        self._stopped.add(key)
        return is_new

    async def _case_of(self, question: _Question, tries: list[CallSite]) -> Case:
        started, call, stub = question.started, question.call, question.stub
        is_function = call.type in ("tool", "node")
        case = Case(
            "write" if is_function else _access_of(question),
            name=call.name if is_function else "",
            is_http=call.type == "http",
            is_allowed=started.is_allowed or self._is_let_through(call),
        )
        if stub and stub.action != "send":
            return replace(case, is_stubbed=True)
        await self._find_earlier_try(question, tries)
        question.danger = await self._risks.danger_in(started, self._setting.place)
        case = replace(case, attempt=question.attempt)
        # `replay --call` asks for that call to be made again.
        is_new_try = stub and stub.only and not stub.only.occurrence
        has_no_recording = is_new_try or not started.fingerprint
        if not (question.found or has_no_recording) and self._may_use_recording(case):
            question.found = await self._cassette.find(call, self._fits(started, call))
        if is_function and question.recording and question.recording.source == "stub":
            question.stub = Stub(call.type, call.name, *question.recording.response["value"])
            return replace(case, is_stubbed=True)
        return replace(case, access=_access_of(question), is_recorded=_is_usable(question))

    def _is_let_through(self, call: StoredCall) -> bool:
        """Returns True if a call was allowed to write as it began, or is in an allowed start-up."""
        if call.node == START_UP_NODE:
            return self._setting.policy.allows(START_UP)
        return self._intents.has_begun(call)

    def _may_use_recording(self, case: Case) -> bool:
        """Returns False if a call is sent whether or not it is recorded, as on a live branch."""
        policy = self._setting.policy
        is_sent = policy.decide(replace(case, is_recorded=True)) is Action.SEND
        # A test's recordings have its stubs too.
        return not is_sent or policy.recordings in ("only", "renew")

    async def _find_earlier_try(self, question: _Question, tries: list[CallSite]) -> None:
        """Sets the call's `attempt`. If that is `finished`, it has found the earlier outcome."""
        started, call = question.started, question.call
        fits, earlier = self._fits(started, call), self._intents.earlier_try_of(call)
        done = await self._done_in_held_step(call, tries)
        if not done and earlier and earlier.has_result and earlier.code == self._code_of(call):
            done = replace(call, response=earlier.response)
        if done and fits(done):
            question.attempt, question.found = "finished", Match(done)
        elif earlier or (tries and call.type == "model"):
            question.attempt = "unsettled"
        elif (
            self._setting.is_repeat
            or started.is_catching_up
            or call.node == self._held_node
            or self._intents.earlier_at(call)
        ):
            question.attempt = "repeat"

    async def _done_in_held_step(
        self, call: StoredCall, tries: list[CallSite]
    ) -> StoredCall | None:
        """Returns the call's earlier try, if it ran beside a held call and must not run twice."""
        if not (tries and (place := self._setting.place)) or call.type == "http":
            return None
        [checkpoint] = await place.history.checkpoints(place.branch, tries[0].step, tries[0].step)
        done = await place.history.call(tries[0])
        if not checkpoint.held or done.source == "stub":
            return None
        if call.type == "model":
            return done if done.changes == call.changes else None
        is_kept = done.response.get("writes") or checkpoint.held.is_at_breakpoint
        is_usable = done.source == "live" and done.response["ending"] != "unstorable"
        return done if is_kept and is_usable else None

    def _fits(self, started: CallStarted, call: StoredCall) -> Callable[[StoredCall], bool]:
        def fits(recording: StoredCall) -> bool:
            if call.type in ("model", "http") or recording.source == "stub":
                return True
            outcome = from_json(Outcome, recording.response)
            # Further answers may be for the node's later tool calls.
            is_prefix = call.type == "tool" and outcome.ending != "asked"
            answers = started.answers[: len(outcome.answers)] if is_prefix else started.answers
            return (
                outcome.ending != "unfinished"
                and outcome.answers == answers
                and not self.stubs.reach_into(started, outcome)
            )

        return fits

    def _code_of(self, call: StoredCall) -> str:
        graph, key = self._setting.graph, (call.name, call.type == "tool")
        if key not in self._digests:
            self._digests[key] = code_digest(*key, graph) if graph else ""
        return self._digests[key]

    # What is done.

    async def _reply_to(self, question: _Question, tries: list[CallSite]) -> CallReply:
        call = question.call
        is_stand_in = call.type == "model" and call.request["api"] == STAND_IN
        if is_stand_in and not (question.stub and question.stub.action != "send"):
            return CallReply(call.id, changes=call.changes)
        case = await self._case_of(question, tries)
        action = self._setting.policy.decide(case)
        if case.is_http and action in (Action.ASK, Action.HOLD):
            # The worker asks again, about the write of the tool or the node that sends it.
            miss = question.found if isinstance(question.found, Miss) else Miss(call)
            self._unserved_requests[f"request {call.name}"] = miss
            return CallReply(call.id)
        if action is Action.ASK:
            action = await self._ask(question)
        match action:
            case Action.SERVE:
                return self._served(question, case)
            case Action.HOLD:
                return CallReply(call.id, held=self._held(question))
            case Action.REFUSE:
                what = "model call" if call.type == "model" else f"request ({call.name})"
                mode = "--offline" if self._setting.policy.offline else "this run"
                refusal = f"{mode} has no recording of this {what}"
                return CallReply(call.id, refusal=refusal, code="no_recording")
        return await self._sent(question, case)

    async def _sent(self, question: _Question, case: Case) -> CallReply:
        call, policy = question.call, self._setting.policy
        if call.type in ("model", "http"):
            return CallReply(call.id, changes=call.changes)
        if case.access == "write" and call.node != START_UP_NODE:
            await self._intents.begin(call, self._effect_of(question), self._code_of(call))
        is_allowed = case.is_allowed or policy.allows(call.name)
        return CallReply(call.id, may_write=case.access == "write" or is_allowed)

    def _served(self, question: _Question, case: Case) -> CallReply:
        call, stub = question.call, question.stub
        self._intents.take_over(call)
        if stub and stub.action == "fail":
            return CallReply(call.id, source="stub", error=stub.value)
        if stub and stub.action == "return":
            return CallReply(call.id, stub.value, source="stub")
        assert isinstance(question.found, Match), "only a recorded call is served"
        recording, is_approximate = question.found
        self.approximate_calls += is_approximate
        policy = self._setting.policy
        # It is news only where the user has not asked for it.
        if (
            case.access == "write"
            and case.attempt != "finished"
            and policy.is_dry
            and not policy.dry_run
        ):
            self._listener.on_skipped_write(call)
        return CallReply(
            call.id,
            recording.response,
            source="recorded",
            changes=call.changes,
            is_approximate=is_approximate,
        )

    def _held(self, question: _Question) -> Held:
        call, effect, found = question.call, self._effect_of(question), question.found
        held = Held(call.node, None, effect, attempt=question.attempt)
        if call.type == "tool":
            nearest = found.nearest if isinstance(found, Miss) else question.recording
            recorded = nearest.request if nearest else None
            return replace(held, tool=call.name, request=call.request, recorded=recorded)
        if request := self._unserved_requests.get(effect):
            recorded = _http_request(request.nearest) if request.nearest else None
            return replace(held, request=_http_request(request.call), recorded=recorded)
        return held

    def _effect_of(self, question: _Question) -> str:
        """Names a call's write: the one that it is about to make, or else what is known of it."""
        outcome = question.outcome
        if question.started.effect:
            return question.started.effect
        if earlier := self._intents.earlier_try_of(question.call):
            return earlier.effect
        if outcome and outcome.ending == "unstorable":
            return f"its result was not recorded, as it can't be stored ({outcome.summary})"
        if outcome and outcome.writes:
            return short_listing(outcome.writes, _SHOWN_WRITES)
        return question.danger

    async def _ask(self, question: _Question) -> Action:
        """Has the person choose. A typed result or error becomes the question's stub."""
        started, call, outcome = question.started, question.call, question.outcome
        last = outcome.summary if outcome and _is_usable(question) else None
        choice = self._lasting.get(call.name) if question.attempt != "unsettled" else None
        if not choice or (choice.action == "recorded" and last is None):
            reason, has_result = self._reason_for(question), bool(started.fingerprint)
            repeat = Repeat(call.type, call.name, call.node, call.request, reason, last, has_result)
            choice = await self._listener.on_repeat(repeat)
        match choice.action:
            case "hold":
                return Action.HOLD
            case "run" | "recorded":
                if choice.is_lasting:
                    self._lasting[call.name] = choice
                return Action.SEND if choice.action == "run" else Action.SERVE
        only = None if choice.is_lasting else position_of(started, call.occurrence)
        value = escape(choice.value)
        question.stub = Stub(call.type, call.name, choice.action, value, only, call.step)
        self.stubs.add(question.stub)
        if choice.is_lasting:
            self.stubs.chosen.append(replace(question.stub, used_at=0))
        return Action.SERVE

    def _reason_for(self, question: _Question) -> str:
        effect, outcome = self._effect_of(question), question.outcome
        if question.attempt == "unsettled":
            return f"an earlier try began it, and may have had this effect: {effect}"
        if question.started.effect:
            return f"it is about to have this effect: {effect}"
        if outcome and outcome.writes:
            return f"it had this effect last time: {short_listing(outcome.writes, _SHOWN_WRITES)}"
        return effect


def _access_of(question: _Question) -> Access:
    started, outcome = question.started, question.outcome
    if started.type == "model":
        return "model"
    if started.type == "http":
        return "write" if is_write(f"request {started.name}") else "read"
    if started.effect or question.danger or (outcome and outcome.writes):
        return "write"
    return "read" if started.remote else "code"


def _is_usable(question: _Question) -> bool:
    if not (outcome := question.outcome):
        return question.recording is not None
    if question.started.effect and not (outcome.writes or question.danger):
        return False  # It did not write then, and its recording would hide that it does now.
    # A tool that only makes other calls runs, so that those are seen too.
    has_only_inner_calls = outcome.inner and _access_of(question) == "code"
    return outcome.ending != "unstorable" and not has_only_inner_calls


def _http_request(call: StoredCall) -> Json:
    method, _, url = call.name.partition(" ")
    return {"method": method, "url": url, **call.request}
