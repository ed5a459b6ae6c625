"""Answers the worker about I/O: serves it as the policy says, and records what was made."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from graphdebug.core.boundary import LIBRARY_FILE, NOT_KEPT, Io, owner_in
from graphdebug.core.calls import START_UP, START_UP_NODE, Held, ReplySource, Stub
from graphdebug.core.events import Event, NoticeEvent
from graphdebug.core.protocol import CallReply, FileAsked, IoMade, IoStarted
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.debugger.queries.own_code import OwnCode
from graphdebug.debugger.queries.volatile import Supplied
from graphdebug.debugger.queries.writes import describe_request_changes, whole_request
from graphdebug.debugger.replay.cassette import Cassette, RunCassette
from graphdebug.debugger.replay.io_cassette import history_of_file, stored_io
from graphdebug.debugger.replay.lookup import Match, Miss, StepStart
from graphdebug.debugger.replay.policy import Access, Action, Case, Policy
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.session.recorder import CallRecorder
from graphdebug.debugger.session.stubs import Stubs
from graphdebug.store.model import StoredCall


@dataclass(frozen=True, slots=True)
class StepSetting:
    """The facts that all calls of one step, or of one script's start-up, share."""

    policy: Policy
    step_start: StepStart | None = None
    code: OwnCode | None = None
    """None in a start-up."""
    model: str = ""
    """The model that `--model` forces."""
    is_repeat: bool = False
    """True if the step runs a second time only because of the debugger."""

    @property
    def is_restoring(self) -> bool:
        """True if the step repeats the past, and so gets its recorded I/O.

        A start-up does not, if `--allow start-up` or `--yes` lets it really run.
        """
        policy = self.policy
        if self.code is None:
            return self.is_repeat and not (
                policy.allows(START_UP) or (policy.yes and not policy.is_dry)
            )
        return self.is_repeat and not (self.step_start and self.step_start.head.checkpoint.held)


class IoServer:
    def __init__(
        self,
        recorder: CallRecorder,
        cassette: Cassette,
        own: RunCassette,
        supplied: Supplied,
        add_event: Callable[[Event], None],
        listener: Listener,
    ) -> None:
        """`own` holds this run's own calls. In a test, `cassette` holds the test's instead."""
        self.stubs = Stubs()
        self._recorder, self._cassette, self._own = recorder, cassette, own
        self.supplied, self._add_event, self._listener = supplied, add_event, listener
        self._setting = StepSetting(Policy())
        self._found: dict[str, Match | Miss] = {}
        """For each write of this step, by its id, as it may be asked about more than once."""
        self._restored: set[str] = set()

    def begin(self, setting: StepSetting) -> None:
        self._setting, self._found = setting, {}

    async def serve(self, started: IoStarted) -> CallReply:
        io, policy = started.io, self._setting.policy
        call = self._call_for(io)
        if started.choice:
            policy = replace(policy, dry_run=True, pretend=started.choice == "pretend")
        stub = await self._stub_for(call)
        if stub and stub.action == "return":
            return CallReply(io.id, _as_response(stub.value), source="stub")
        if past := await self._in_own_past(call, started):
            self._restored.add(io.id)
            return _served(io, past)
        is_allowed = started.is_allowed or (io.node == START_UP_NODE and policy.allows(START_UP))
        access: Access = "write" if io.writes else "read"
        case = Case(access, is_http=io.type == "http", is_allowed=is_allowed, is_minor=io.is_minor)
        # `replay --call` asks for that call to be made again.
        is_new_try = stub and stub.only and not stub.only.occurrence
        may_serve = policy.decide(replace(case, is_recorded=True)) is Action.SERVE
        found = await self._find(call) if may_serve and not is_new_try else Miss(call)
        likely = _likely_reply(io, found)
        case = replace(case, is_recorded=_is_kept(found), can_pretend=likely is not None)
        match policy.decide(case):
            case Action.SERVE if isinstance(found, Match):
                self._recorder.approximate_calls += found.is_approximate
                if io.writes and not io.name.startswith(LIBRARY_FILE):
                    self.note_skipped(owner_in(io.slot))
                return _served(io, found.recording)
            case Action.PRETEND:
                for change in () if io.is_minor else _changes_in(found):
                    self._add_event(NoticeEvent(io.node, f"pretending a changed write: {change}"))
                return CallReply(io.id, likely, source="pretended")
            case Action.REFUSE:
                self._recorder.begun.append(call)
                refusal = f"this run has no recording of this request ({io.name})"
                return CallReply(io.id, refusal=refusal, code="no_recording")
        return CallReply(io.id)

    async def file_history(self, asked: FileAsked) -> CallReply:
        recorded = self._cassette.io
        first = await recorded.first_content(asked.path) if recorded else {}
        unstored = (
            c for c in self._recorder.unstored_io if (c.type, c.name) == ("file", asked.path)
        )
        changes = (*await self._own.made_so_far(asked.path), *unstored)
        return CallReply("", history_of_file(first, changes))

    def record(self, made: IoMade) -> None:
        self._recorder.servers |= dict.fromkeys(made.servers)
        self.supplied.add_files(made.files_read)
        for generated in made.ids:
            self.supplied.add_generated(generated)
        for io in made.calls:
            # The branch has it already, from the first time.
            call = self._call_for(io, discarded=io.id in self._restored)
            self._restored.discard(io.id)
            self._recorder.add_io(call)
            if io.type == "chance":
                self.supplied.add_draw(call)
            elif not (call.discarded and made.is_catching_up):
                self._add_event(io.as_event())

    async def is_recorded(self, io: Io) -> bool:
        return _is_kept(await self._find(self._call_for(io)))

    async def with_write(self, held: Held, io: Io) -> Held:
        """Returns `held` with the write's request, and how the nearest recording differs."""
        found = await self._find(self._call_for(io))
        nearest = found.recording if isinstance(found, Match) else found.nearest
        return replace(
            held,
            request=whole_request(io.type, io.name, io.request),
            recorded=nearest and whole_request(nearest.type, nearest.name, nearest.request),
            changes=tuple(_changes_in(found)),
            can_pretend=_likely_reply(io, found) is not None,
            type=io.type,
        )

    def note_held(self, io: Io) -> None:
        self._recorder.begun.append(self._call_for(io))

    def note_skipped(self, name: str) -> None:
        """Reports a write that got its recording, unless the user has asked for a dry run."""
        if self._setting.policy.is_dry and not self._setting.policy.dry_run:
            self._listener.on_skipped_write(name)

    def _call_for(self, io: Io, *, discarded: bool = False) -> StoredCall:
        step_start = self._setting.step_start
        return stored_io(io, step_start.step + 1 if step_start else 0, discarded=discarded)

    async def _find(self, call: StoredCall) -> Match | Miss:
        if call.id in self._found:
            return self._found[call.id]
        found = await self._cassette.io.find(call) if self._cassette.io else Miss(call)
        if call.writes:
            self._found[call.id] = found
        if isinstance(found, Miss) and call.type == "http":
            self._cassette.misses.append(found)
        return found

    async def _in_own_past(self, call: StoredCall, started: IoStarted) -> StoredCall | None:
        if not (self._setting.is_restoring or started.is_catching_up) or started.choice:
            return None
        past = await self._own.past(is_catching_up=started.is_catching_up)
        found = await past.find(call) if past else None
        if isinstance(found, Miss) and call.writes and not self._setting.policy.is_dry:
            self._found[call.id] = found  # So that it is shown beside the first time's.
        return found.recording if isinstance(found, Match) and _is_kept(found) else None

    async def _stub_for(self, call: StoredCall) -> Stub | None:
        if not (self.stubs.has_any_for_io and (step_start := self._setting.step_start)):
            return None
        key = (call.slot, call.fingerprint)
        earlier = sum(not site.discarded for site in (await step_start.sites_of(call))[0])
        earlier += sum((each.slot, each.fingerprint) == key for each in self._recorder.unstored_io)
        return self.stubs.take(call, earlier + 1, call.step)


def _is_kept(found: Match | Miss) -> bool:
    return isinstance(found, Match) and NOT_KEPT not in found.recording.response


def _served(io: Io, recording: StoredCall) -> CallReply:
    source: ReplySource = "pretended" if recording.source == "pretended" else "recorded"
    return CallReply(io.id, recording.response, source=source)


def _likely_reply(io: Io, found: Match | Miss) -> Json:
    """Returns the reply of the nearest write of the same name, an empty success, or None."""
    nearest = found.nearest if isinstance(found, Miss) else None
    if (
        nearest
        and nearest.name == io.name
        and nearest.response.keys().isdisjoint(("error", NOT_KEPT))
    ):
        return nearest.response
    return io.empty


def _changes_in(found: Match | Miss) -> list[str]:
    if not (isinstance(found, Miss) and found.nearest and found.tolerance):
        return []
    old, new = (whole_request(c.type, c.name, c.request) for c in (found.nearest, found.call))
    changes = describe_request_changes(old, found.tolerance.differences(old, new))
    return changes or [one_line(f"{found.nearest.name} → {found.call.name}")]


def _as_response(value: Json) -> Json:
    """Returns a stub's value as the body of an HTTP reply."""
    is_text = isinstance(value, str)
    headers = {"content-type": "text/plain" if is_text else "application/json"}
    return {"status": 200, "headers": headers, "text": value if is_text else json.dumps(value)}
