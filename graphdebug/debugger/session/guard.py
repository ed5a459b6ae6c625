"""Decides whether a tool or a node really runs: in a dry run by rule, in a replay by asking."""

from dataclasses import replace

from graphdebug.core.calls import Outcome, Stub, is_named
from graphdebug.core.protocol import CallReply, CallStarted
from graphdebug.core.records import from_json
from graphdebug.core.references import escape
from graphdebug.core.text import short_listing
from graphdebug.core.values import Json
from graphdebug.debugger.options import Options
from graphdebug.debugger.session.listener import Choice, Listener, Repeat
from graphdebug.debugger.session.recorded import Place
from graphdebug.debugger.session.risks import Risks
from graphdebug.debugger.session.stubs import Stubs, position_of

_SHOWN_WRITES = 3


class CallGuard:
    def __init__(self, options: Options, listener: Listener, stubs: Stubs) -> None:
        self.is_dry, self.allowed = options.dry_run, options.allowed
        self.is_exploring = False
        self.risks = Risks()
        self._is_offline, self._listener, self._stubs = options.offline, listener, stubs
        self._replays_tools = options.replays_tools
        self._keep_recorded: set[str] = set()
        self._keep_running: set[str] = set()

    def is_allowed(self, call: CallStarted) -> bool:
        return call.is_allowed or is_named(call.name, self.allowed)

    def fits(self, call: CallStarted, response: Json) -> bool:
        """Returns True if a recorded call took the answers that this one would."""
        outcome = from_json(Outcome, response)
        # Further answers may be for the node's later tool calls.
        is_prefix = call.type == "tool" and outcome.ending != "asked"
        answers = call.answers[: len(outcome.answers)] if is_prefix else call.answers
        return (
            outcome.ending != "unfinished"
            and outcome.answers == answers
            and not self._stubs.reach_into(call, outcome)
        )

    async def decide(
        self, call: CallStarted, occurrence: int, recording: Json, place: Place
    ) -> CallReply:
        """Decides about a call in a dry run, a replay or a retry. `recording` may be None."""
        if self.is_allowed(call) or (call.name in self._keep_running and not self.is_dry):
            return CallReply(occurrence, may_write=True)
        outcome = from_json(Outcome, recording) if recording else None
        danger = await self._danger_in(call, place)
        if self.is_dry:
            is_unreachable = self._is_offline and call.remote
            if outcome and (outcome.writes or danger or is_unreachable):
                if outcome.ending != "unstorable":
                    return CallReply(occurrence, recording, source="recorded")
                danger = f"its result was not recorded, as it can't be stored ({outcome.summary})"
            # A tool with inner calls is run and not replayed, so that those are checked too.
            elif (
                outcome
                and self._replays_tools
                and not outcome.inner
                and outcome.ending != "unstorable"
            ):
                return CallReply(occurrence, recording, source="recorded")
            if effect := call.effect or danger:
                return CallReply(occurrence, effect, source="held")
            return CallReply(occurrence)
        writes = (outcome and outcome.writes) or await self.risks.writes_of(place, call)
        if not (reason := _reason(call, writes, danger)):
            return CallReply(occurrence)
        last = outcome.summary if outcome and outcome.ending != "unstorable" else None
        choice = Choice("recorded")
        if last is None or call.name not in self._keep_recorded:
            repeat = Repeat(call.type, call.name, call.node, call.request, reason, last)
            choice = await self._listener.on_repeat(repeat)
        return self._follow(choice, call, occurrence, recording, place.step + 1, reason)

    async def _danger_in(self, call: CallStarted, place: Place) -> str:
        if call.remote == "writes":
            return "it is an MCP tool that is not marked read-only"
        needs_approval = call.remote != "reads" and await self.risks.needs_approval(place, call)
        return "it needed approval" if needs_approval else ""

    def _follow(
        self,
        choice: Choice,
        call: CallStarted,
        occurrence: int,
        recording: Json,
        step: int,
        why: str,
    ) -> CallReply:
        match choice.action:
            case "hold":
                return CallReply(occurrence, why, source="held")
            case "run":
                self._keep_running |= {call.name} if choice.is_lasting else set()
                return CallReply(occurrence, may_write=True)
            case "recorded":
                self._keep_recorded |= {call.name} if choice.is_lasting else set()
                return CallReply(occurrence, recording, source="recorded")
        only = None if choice.is_lasting else position_of(call, occurrence)
        stub = Stub(call.type, call.name, choice.action, escape(choice.value), only, step)
        self._stubs.add(stub)
        if choice.is_lasting and self.is_exploring:
            self._stubs.standing.append(replace(stub, used_at=0))
        return stubbed(stub, occurrence)


def stubbed(stub: Stub, occurrence: int) -> CallReply:
    if stub.action == "fail":
        return CallReply(occurrence, source="stub", error=stub.value)
    return CallReply(occurrence, stub.value, source="stub")


def _reason(call: CallStarted, writes: tuple[str, ...], danger: str) -> str:
    if call.effect:
        return f"it is about to have this effect: {call.effect}"
    if not writes:
        return danger
    return f"it had this effect last time: {short_listing(writes, _SHOWN_WRITES)}"
