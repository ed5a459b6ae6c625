"""Answers the worker about each model call, tool and node: gathers facts, and asks the policy."""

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
    ReplySource,
    StartUpHeld,
    Stub,
)
from graphdebug.core.engine_specs import SCRIPT
from graphdebug.core.graph import innermost
from graphdebug.core.protocol import CallFinished, CallReply, CallStarted, Guard
from graphdebug.core.records import from_json
from graphdebug.core.references import escape
from graphdebug.core.text import short_listing
from graphdebug.debugger.queries.descriptions import describe_held
from graphdebug.debugger.replay.cassette import Cassette
from graphdebug.debugger.replay.lookup import Match, Miss
from graphdebug.debugger.replay.policy import Access, Action, Case, Policy
from graphdebug.debugger.session.intents import Intents
from graphdebug.debugger.session.io_serving import IoServer, StepSetting
from graphdebug.debugger.session.listener import Listener, PendingWrite, WriteChoice
from graphdebug.debugger.session.recorder import CallRecorder
from graphdebug.debugger.session.stubs import position_of
from graphdebug.store.model import CallSite, StoredCall

# `--model` is for chats. These calls are for another job, or have no model to change.
_APIS_OF_OTHER_MODELS = ("embeddings", "completions", "bedrock-invoke", STAND_IN)
_SHOWN_WRITES = 3
_CODE_CHANGED = "Last time's result can't stand in for it, as code that it may run has changed"


@dataclass(slots=True)
class _CallFacts:
    """One message about a call, and what has been found out about that call."""

    started: CallStarted
    call: StoredCall
    stub: Stub | None = None
    attempt: Attempt = "first"
    found: Match | Miss | None = None
    is_usable: bool = False
    """True if the recording that was found may take the call's place."""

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
        self,
        recorder: CallRecorder,
        cassette: Cassette,
        io: IoServer,
        intents: Intents,
        listener: Listener,
    ) -> None:
        self.io, self.stubs = io, io.stubs
        self.stops_before: set[tuple[str, str]] = set()
        """The tools to hold for their breakpoints, each after its node."""
        self._recorder, self._cassette = recorder, cassette
        self._intents, self._listener = intents, listener
        self._setting = StepSetting(Policy())
        self._stopped: set[tuple[str, str, int]] = set()
        """The calls of the unfinished step that have been held for their breakpoints."""
        self._held_node: str | None = None
        """The node that was held, until it finishes. Its writes never go out unasked."""
        self._may_have_tries = False
        """True if a held step may have left a model call's reply, for that call's next try."""
        self._lasting: dict[str, WriteChoice] = {}
        """The choices that hold for the rest of this run, by the name of the tool or node."""

    def begin(self, setting: StepSetting) -> None:
        self._setting = setting
        self.io.begin(setting)
        if not (head := setting.step_start and setting.step_start.head.checkpoint):
            return
        if head.is_unfinished:
            self._recorder.running.clear()
        else:
            self._stopped.clear()
        if head.held or head.interrupts or head.status == "done":
            self._may_have_tries = bool(head.held)
        if head.held and not head.held.is_at_breakpoint:
            self._held_node = head.held.node
        elif self._held_node in head.finished or head.interrupts or head.status == "done":
            self._held_node = None

    def forget(self) -> None:
        """Call it when the head moves to another checkpoint."""
        self._held_node, self._may_have_tries = None, True

    @property
    def is_waiting_for_a_reply(self) -> bool:
        """True while a model call or a real write is under way, which a kill would waste."""
        running = self._recorder.running.values()
        return any(call.type == "model" or self._intents.has_begun(call) for call in running)

    async def guard(self) -> Guard:
        """Returns what the worker must know for the step that has begun."""
        policy, io = self._setting.policy, self._cassette.io
        nodes = [*self.stubs.nodes(), *policy.allowed, *self._intents.nodes()]
        if self._may_use_recording(Case("write")):
            nodes += await self._cassette.recorded_nodes()
        guard = policy.guard()
        return replace(
            guard,
            nodes=tuple(dict.fromkeys(nodes)),
            is_restoring=self._setting.is_restoring,
            serves_http=guard.serves_http or self.stubs.has_any_for_io,
            files=tuple(await io.files()) if io and guard.holds_writes else (),
            sends_models=self._sends_models(),
        )

    async def serve(self, started: CallStarted) -> CallReply:
        """Raises StartUpHeld to hold a script's start-up, which can't be continued."""
        tries: list[CallSite] = []
        if not (call := self._recorder.running.get(started.id)):
            call, tries = await self._recorder.begin(started, self._setting.step_start)
        if started.is_sent:
            self._recorder.running[call.id] = call
            return CallReply(call.id)
        facts = _CallFacts(started, call)
        if not started.id and started.fingerprint:
            facts.stub = self.stubs.take(call, call.occurrence, call.step)
        if call.type == "model":
            facts.call = call = replace(call, changes=self._changes_to(call, facts.stub))
        if not (tries or started.id or facts.stub) and self._stops_at_breakpoint(call):
            reply = CallReply(call.id, held=Held(call.node, call.name, AT_BREAKPOINT))
        else:
            reply = await self._reply_to(facts, tries)
        if reply.held and call.node == START_UP_NODE:
            raise StartUpHeld(replace(reply.held, node=START_UP))
        if started.fingerprint and not reply.refusal:
            self._recorder.running[call.id] = replace(
                call, source=reply.source, is_approximate=reply.is_approximate
            )
        return reply

    async def finish(self, finished: CallFinished) -> None:
        if call := self._recorder.running.get(finished.id):
            self._recorder.finish(finished, self._code_to_record(call, finished))
            await self._intents.finish(call, finished)

    # The facts.

    def _sends_models(self) -> bool:
        """Returns True if no model call of this step could be served, changed or refused."""
        setting = self._setting
        if setting.model or self.stubs.current or self._may_use_recording(Case("model")):
            return False
        is_in_script = setting.code and setting.code.graph.engine == SCRIPT
        return not (is_in_script or setting.is_repeat or self._may_have_tries or self._intents)

    def _changes_to(self, call: StoredCall, stub: Stub | None) -> dict[str, str]:
        model, request = self._setting.model, call.request
        has_model = request.get("model") or request.get("prompt")  # A stored prompt has its own.
        is_chat = request["api"] not in _APIS_OF_OTHER_MODELS and has_model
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

    async def _case_of(self, facts: _CallFacts, tries: list[CallSite]) -> Case:
        started, call, stub = facts.started, facts.call, facts.stub
        is_function = call.type != "model"
        case = Case(
            "write" if is_function else "model",
            name=call.name if is_function else "",
            is_allowed=started.is_allowed or self._is_let_through(call),
            can_pretend=call.writes,
            can_send=started.can_send,
        )
        if stub and stub.action != "send":
            return replace(case, is_stubbed=True)
        await self._find_earlier_try(facts, tries)
        case = replace(case, attempt=facts.attempt)
        # `replay --call` asks for that call to be made again.
        is_new_try = stub and stub.only and not stub.only.occurrence
        has_no_recording = is_new_try or not started.fingerprint
        if not (facts.found or has_no_recording) and self._may_use_recording(case):
            facts.found = await self._cassette.find(call, self._fits(started, call))
        if is_function and facts.recording and facts.recording.source == "stub":
            facts.stub = Stub(call.type, call.name, *facts.recording.response["value"])
            return replace(case, is_stubbed=True)
        facts.is_usable = self._is_usable(facts)
        return replace(case, access=_access_of(facts), is_recorded=facts.is_usable)

    def _is_usable(self, facts: _CallFacts) -> bool:
        """Returns True if the recording may take the call's place.

        A tool's or a node's result does so only if its I/O could not be recorded, and its code has
        not changed.
        """
        recording, outcome, code = facts.recording, facts.outcome, self._setting.code
        if not (recording and outcome):
            return recording is not None and not self._quotes_an_old_id(recording)
        if outcome.ending == "unstorable" or facts.started.remote:
            return outcome.ending != "unstorable"
        if self._setting.policy.records_lines and not facts.started.effect:
            return False
        if recording.source == "thread":
            return True
        if facts.started.effect and not outcome.writes:
            return False  # It did not write then, and its recording would hide that it does now.
        is_tool = recording.type == "tool"
        is_needed = outcome.unrecorded and (outcome.writes or not outcome.inner)
        return bool(
            is_needed
            and code
            and code.is_unchanged(recording.code, recording.name, is_tool=is_tool)
        )

    def _quotes_an_old_id(self, recording: StoredCall) -> bool:
        """True if writes may be real, and the reply quotes an id that is different this time."""
        if self._setting.policy.is_dry or not (pairs := self.io.supplied.matched_ids):
            return False
        # A stream has each token on a line of its own.
        text = "".join(map(str, recording.response.get("lines", [recording.response])))
        return any(old in text for old, _ in pairs)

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

    async def _find_earlier_try(self, facts: _CallFacts, tries: list[CallSite]) -> None:
        """Sets `facts.attempt`. For a call that finished last time, it sets `facts.found` too."""
        started, call = facts.started, facts.call
        fits, earlier = self._fits(started, call), self._intents.earlier_try_of(call)
        done = await self._done_in_held_step(call, tries)
        if not done and earlier and earlier.has_result and earlier.code == self._code_of(call):
            done = replace(call, response=earlier.response)
        if done and fits(done):
            facts.attempt, facts.found = "finished", Match(done)
        elif earlier or (tries and call.type == "model"):
            facts.attempt = "unsettled"
        elif (
            self._setting.is_repeat
            or started.is_catching_up
            or call.node == self._held_node
            or self._intents.earlier_at(call)
        ):
            facts.attempt = "repeat"

    async def _done_in_held_step(
        self, call: StoredCall, tries: list[CallSite]
    ) -> StoredCall | None:
        """Returns the call's earlier try, if it ran beside a held call and must not run twice."""
        if not (tries and (step_start := self._setting.step_start)):
            return None
        [checkpoint] = await step_start.history.checkpoints(
            step_start.branch, tries[0].step, tries[0].step
        )
        done = await step_start.history.call(tries[0])
        if not checkpoint.held or done.source == "stub":
            return None
        if call.type == "model":
            return done if done.changes == call.changes else None
        is_kept = done.response.get("writes") or checkpoint.held.is_at_breakpoint
        is_usable = done.source == "live" and done.response["ending"] != "unstorable"
        return done if is_kept and is_usable else None

    def _fits(self, started: CallStarted, call: StoredCall) -> Callable[[StoredCall], bool]:
        def fits(recording: StoredCall) -> bool:
            if call.type == "model" or recording.source == "stub":
                return True
            outcome = from_json(Outcome, recording.response)
            # Further answers may be for the node's later tool calls.
            is_prefix = call.type == "tool" and outcome.ending != "asked"
            answers = started.answers[: len(outcome.answers)] if is_prefix else started.answers
            return (
                outcome.ending != "unfinished"
                and outcome.answers == answers
                and not self.stubs.reach_into(call, outcome)
            )

        return fits

    def _code_of(self, call: StoredCall) -> str:
        code = self._setting.code
        return code.digest(call.name, is_tool=call.type == "tool") if code else ""

    def _code_to_record(self, call: StoredCall, finished: CallFinished) -> str:
        """Returns the code version to store with a result.

        A digest of the function's own code takes a scan of the source, so only a result that may
        stand in for its call gets one.
        """
        if call.type not in ("tool", "node") or not (self._setting.code and finished.response):
            return ""
        is_needed = finished.response.get("unrecorded")
        return self._code_of(call) if is_needed else self._setting.code.version

    # What is done.

    async def _reply_to(self, facts: _CallFacts, tries: list[CallSite]) -> CallReply:
        call = facts.call
        is_stand_in = call.type == "model" and call.request["api"] == STAND_IN
        if is_stand_in and not (facts.stub and facts.stub.action != "send"):
            return CallReply(call.id, changes=call.changes)
        case = await self._case_of(facts, tries)
        action = self._setting.policy.decide(case)
        miss = facts.found if call.type == "model" else None
        if isinstance(miss, Miss) and miss.reason and (miss.is_fatal or action is Action.REFUSE):
            refusal = f"no recording: {miss.reason}. To ask the model, replay with --live"
            return CallReply(call.id, refusal=refusal, code="not_in_thread")
        if action is Action.ASK:
            if isinstance(chosen := await self._ask(facts), CallReply):
                return chosen
            action = chosen
        match action:
            case Action.SERVE:
                return self._served(facts, case)
            case Action.PRETEND:
                return self._pretended(facts)
            case Action.HOLD:
                if facts.started.io:
                    self.io.note_held(facts.started.io)
                return CallReply(call.id, held=await self._held(facts))
            case Action.REFUSE:
                mode = "--offline" if self._setting.policy.offline else "this run"
                refusal = f"{mode} has no recording of this model call"
                return CallReply(call.id, refusal=refusal, code="no_recording")
        return await self._sent(facts, case)

    async def _sent(self, facts: _CallFacts, case: Case) -> CallReply:
        call, policy = facts.call, self._setting.policy
        if call.type == "model":
            return CallReply(call.id, changes=call.changes)
        if case.access == "write" and call.node != START_UP_NODE:
            await self._intents.begin(call, self._effect_of(facts), self._code_of(call))
        is_allowed = case.is_allowed or policy.allows(call.name)
        return CallReply(call.id, may_write=case.access == "write" or is_allowed)

    def _served(self, facts: _CallFacts, case: Case) -> CallReply:
        call, stub = facts.call, facts.stub
        self._intents.take_over(call)
        if stub and stub.action == "fail":
            return CallReply(call.id, source="stub", error=stub.value)
        if stub and stub.action == "return":
            return CallReply(call.id, stub.value, source="stub")
        assert isinstance(facts.found, Match), "only a recorded call is served"
        recording, is_approximate = facts.found
        self._recorder.approximate_calls += is_approximate
        response = recording.response
        if case.attempt == "finished" and call.type != "model" and response.get("writes"):
            response = response | {"unrecorded": True}  # Its I/O went with the earlier try.
        elif case.access == "write":
            self.io.note_skipped(call.name)
        if recording.source == "thread" and call.type == "tool":
            # So that a test still runs the tool up to its question.
            response = response | {"answers": list(facts.started.answers)}
        source: ReplySource = (
            recording.source if recording.source in ("pretended", "thread") else "recorded"
        )
        return CallReply(
            call.id, response, source=source, changes=call.changes, is_approximate=is_approximate
        )

    def _pretended(self, facts: _CallFacts) -> CallReply:
        """Gives an MCP tool the result of its nearest recorded call, or else an empty one."""
        nearest = facts.found.nearest if isinstance(facts.found, Miss) else None
        is_usable = nearest and nearest.response["ending"] == "returned"
        response = nearest.response | {"answers": []} if nearest and is_usable else ""
        return CallReply(facts.call.id, response, source="pretended")

    async def _held(self, facts: _CallFacts) -> Held:
        started, call, found = facts.started, facts.call, facts.found
        tool = call.name if call.type == "tool" else None
        held = Held(call.node, tool, self._effect_of(facts), attempt=facts.attempt)
        if not (started.can_unwind or call.node):
            held = self._with_running_call(held)
        if started.io:
            return await self.io.with_write(held, started.io)
        if (outcome := facts.outcome) and outcome.unrecorded and not facts.is_usable:
            held = replace(held, changes=() if outcome.ending == "unstorable" else (_CODE_CHANGED,))
        if not tool:
            return held
        nearest = found.nearest if isinstance(found, Miss) else facts.recording
        recorded = nearest.request if nearest else None
        return replace(held, request=call.request, recorded=recorded, can_pretend=call.writes)

    def _with_running_call(self, held: Held) -> Held:
        """Names the one tool or node that is running, for a write that came from no node."""
        tools = [call for call in self._recorder.running.values() if call.type == "tool"]
        if len(tools) == 1:
            return replace(held, node=tools[0].node, tool=tools[0].name)
        start = self._setting.step_start
        due = innermost(start.head.checkpoint.next) if start else []
        return replace(held, node=due[0]) if len(due) == 1 else held

    def _effect_of(self, facts: _CallFacts) -> str:
        """Describes the write that a call is about to make, or else the one it made before."""
        outcome = facts.outcome
        if facts.started.effect:
            return facts.started.effect
        if earlier := self._intents.earlier_try_of(facts.call):
            return earlier.effect
        if outcome and outcome.ending == "unstorable":
            return f"its result was not recorded, as it can't be stored ({outcome.summary})"
        if outcome and outcome.writes:
            return short_listing(outcome.writes, _SHOWN_WRITES)
        return "it is an MCP tool that is not marked read-only" if facts.call.writes else ""

    async def _ask(self, facts: _CallFacts) -> Action | CallReply:
        """Has the person choose. A typed result or error becomes the call's stub."""
        started, call = facts.started, facts.call
        pending = await self._pending_write(facts)
        choice = self._lasting.get(call.name) if facts.attempt != "unsettled" else None
        if not choice or all(choice.action != action for action, _ in pending.choices().values()):
            choice = await self._listener.on_pending_write(pending)
        if choice.is_lasting and choice.action in ("run", "recorded", "pretend"):
            self._lasting[call.name] = choice
        match choice.action:
            case "hold":
                return Action.HOLD
            case "run":
                return Action.SEND
            case "recorded":
                return (
                    CallReply(call.id, choice="recorded") if pending.is_recorded else Action.SERVE
                )
            case "pretend":
                return CallReply(call.id, choice="pretend") if started.io else Action.PRETEND
        only = None if choice.is_lasting else position_of(call, call.occurrence)
        value = escape(choice.value)
        facts.stub = Stub(call.type, call.name, choice.action, value, only, call.step)
        self.stubs.add(facts.stub)
        if choice.is_lasting:
            self.stubs.chosen.append(replace(facts.stub, used_at=0))
        return Action.SERVE

    async def _pending_write(self, facts: _CallFacts) -> PendingWrite:
        started, call, outcome = facts.started, facts.call, facts.outcome
        held = await self._held(facts)
        return PendingWrite(
            call.type,
            call.name or held.name,
            call.node,
            call.request,
            self._reason_for(facts),
            outcome.summary if outcome and facts.is_usable else None,
            has_result=bool(started.fingerprint),
            write=tuple(describe_held(held)[0][1:]) if started.io else held.changes,
            is_recorded=bool(started.io and await self.io.is_recorded(started.io))
            and not facts.is_usable,
            can_pretend=held.can_pretend,
            can_send=started.can_send,
            is_in_script=bool(self._setting.code and self._setting.code.graph.engine == SCRIPT),
        )

    def _reason_for(self, facts: _CallFacts) -> str:
        effect, outcome = self._effect_of(facts), facts.outcome
        if facts.attempt == "unsettled":
            return f"an earlier try began it, and may have had this effect: {effect}"
        if facts.started.effect:
            return f"it is about to have this effect: {effect}"
        if outcome and outcome.writes:
            return f"it had this effect last time: {short_listing(outcome.writes, _SHOWN_WRITES)}"
        return effect


def _access_of(facts: _CallFacts) -> Access:
    started, outcome = facts.started, facts.outcome
    if started.type == "model":
        return "model"
    if started.effect or facts.call.writes or (facts.is_usable and outcome and outcome.writes):
        return "write"
    return "read" if started.remote or facts.is_usable else "code"
