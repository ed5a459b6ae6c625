"""Runs a branch again, to learn which of its values a test can assert."""

import asyncio
import dataclasses
import time
import uuid
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from graphdebug.core.boundary import FRESH_CLOCK
from graphdebug.core.calls import Stub
from graphdebug.core.engine_specs import Capability
from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.text import one_line
from graphdebug.core.values import Json, same
from graphdebug.debugger.export.expectations import PatternMaker, shortened, wildcards_in
from graphdebug.debugger.export.stubs import with_stubs_of
from graphdebug.debugger.export.threads import imported_part, replay_thread, with_results_as_stubs
from graphdebug.debugger.forms import form_for, label_of
from graphdebug.debugger.options import Options, sharing_imports
from graphdebug.debugger.playback.patterns import addition, matches, mismatches, unexpected_writes
from graphdebug.debugger.playback.playback import Playback
from graphdebug.debugger.playback.recordings import needed_calls, portable_start
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.queries.differences import is_only_shown
from graphdebug.debugger.queries.volatile import Supplied, Tolerance
from graphdebug.debugger.queries.writes import pinned, writes_in
from graphdebug.debugger.replay.cassette import TraceCassette
from graphdebug.debugger.replay.divergence import write_divergences
from graphdebug.debugger.replay.replayer import Replay, Replayer
from graphdebug.debugger.replay.thread_cassette import NOT_HELD
from graphdebug.debugger.replay.trace import Segment, Trace
from graphdebug.debugger.session.conditions import Breach, breaches
from graphdebug.debugger.targets.targets import resolve_target
from graphdebug.store.history import History
from graphdebug.store.model import Ref, StoredCall
from graphdebug.store.store import Store

_CLOCK_TICK = 1.0
_SHORT_VALUE = 80


@dataclass(frozen=True, slots=True)
class TestStep:
    """One move of a test, with what to assert before and after it."""

    segment: Segment
    question: Json = MISSING
    """The payload that its decision answers, as a pattern."""
    state: Json = MISSING
    """If it ends a turn, the values as patterns: all of them, or those that the turn changed."""
    added: dict[str, Json] | None = None
    """What the turn added to the other values. None in a run's first turn."""
    writes: list[Json] = field(default_factory=list)
    """What was written after its move, as patterns."""


@dataclass(frozen=True, slots=True)
class ExportedTest:
    launch: Launch
    """Its session is "" unless the test must use the same one."""
    labels: list[str]
    test_steps: list[TestStep]
    recording: Trace
    options: Options
    """The writes that the test allows, and the stubs that its text states."""
    recorded_stubs: list[Stub]
    """The stubs for single calls, or for part of the branch. Its recording has their replies."""
    servers: list[str]
    """The servers that it connects to, though it writes nothing there."""
    broken: list[Breach] = field(default_factory=list)
    """The run's conditions that the stored branch breaks. Its test fails until that is fixed."""
    from_thread: list[str] = field(default_factory=list)
    """The tools whose results come from an imported thread, and "" if a model's replies do."""


@dataclass(frozen=True, slots=True)
class _Run:
    """One run of the branch: the stored one, or a trial on today's code."""

    segments: list[Segment]
    played: dict[int, StoredCall]
    """The call that each recorded one was played for, by its index."""
    period: Period | None
    supplied: Supplied = field(default_factory=Supplied)
    calls: list[StoredCall] = field(default_factory=list)
    files_read: set[str] = field(default_factory=set)
    servers: list[str] = field(default_factory=list)


async def exported_test_of(
    copy: Store,
    ref: Ref,
    launch: Launch,
    variables: list[str],
    from_step: int | None,
    options: Options,
) -> ExportedTest:
    """Returns the test for a branch. Raises UsageError if it would not make a reliable one.

    `copy` has the run in memory, and may get another branch.
    """
    history, branch = copy.history(ref.run), ref.branch
    recording = await (await Trace.read(history, branch, from_step)).with_details(history, branch)
    recording = await _with_requests(recording, copy, ref, options)
    if recording.start:
        recording = dataclasses.replace(recording, start=portable_start(recording.start))
    segments, start = recording.segments, recording.start
    graph = await history.graph(segments[-1].end.code)
    if start and (cause := graph.lacks(Capability.START_MIDWAY)):
        raise UsageError(f"{cause}. Leave out --from-step")
    shown = [[segment.state, segment.end.interrupts] for segment in segments]
    if launch.session[:8] not in repr([shown, start, recording.calls]):
        launch = dataclasses.replace(launch, session="")
    from_thread = list(dict.fromkeys(c.name for c in recording.calls if c.source == "thread"))
    options, recorded_stubs = with_stubs_of(recording, options)
    options, results = with_results_as_stubs(recording, graph, options)
    stored = first = _Run(segments, dict(enumerate(recording.calls)), recording.period)
    second = await _run_again(recording, stored, launch, variables, options)
    if _versions_in(segments) != _versions_in(second.segments):
        # Otherwise, what the new code does differently would be taken for an id or a time.
        # Forks of one template would agree on the order of a set, so this run has another.
        with sharing_imports(group=2):
            first, second = second, await _run_again(recording, second, launch, variables, options)

    periods = tuple(run.period for run in (stored, first, second) if run.period)
    patterns = _pattern_maker(periods, recording.calls, second.supplied, launch)
    runs = [[_result_of(s, graph.engine) for s in run.segments] for run in (stored, first, second)]
    last = segments[-1]
    broken = [] if last.end.failure else breaches(launch.conditions, last.state)
    test_steps = [
        _test_step(index, runs, recording, patterns, is_wrong=bool(broken) and each is last)
        for index, each in enumerate(segments)
    ]
    for index, step in enumerate(test_steps):
        writes = _written([run[index] for run in runs], patterns, recording, second)
        test_steps[index] = dataclasses.replace(step, writes=[] if broken else writes)
    if any(step.writes for step in test_steps):
        # The test's own text then checks each write, so editing that text is enough.
        policy = dataclasses.replace(options.policy, pretend=True)
        options = dataclasses.replace(options, policy=policy)
    labels = await _labels(history, segments)
    calls = _with_loose_calls(recording, first, second)
    calls = needed_calls(calls, second.calls, {*options.stubs, *options.fails}, second.files_read)
    recording = dataclasses.replace(recording, calls=calls)
    return ExportedTest(
        launch=launch,
        labels=labels,
        test_steps=test_steps,
        recording=recording,
        options=options,
        recorded_stubs=[*recorded_stubs, *results],
        servers=second.servers,
        broken=broken,
        from_thread=from_thread,
    )


def project_folder(launch: Launch) -> Path:
    """Returns the folder that a test's target and paths are relative to."""
    folder = Path(launch.folder)
    target = resolve_target(launch.target, folder)
    where = target.location
    is_outside = where.file and not (target.is_sample or Path(where.file).is_relative_to(folder))
    return Path(where.root) if is_outside else folder


def holds_for(test: ExportedTest, segments: list[Segment]) -> bool:
    """Returns True if all that a test expects is also true of another branch's segments."""
    if len(segments) != len(test.test_steps):
        return False
    last, end = test.test_steps[-1], segments[-1].state
    # Most branches end with other values, which is the quickest to see.
    is_whole = last.state is not MISSING and last.added is None
    if is_whole and not all(matches(last.state[key], end.get(key, MISSING)) for key in last.state):
        return False
    if test.broken or breaches(test.launch.conditions, end):
        return False
    before = test.recording.start.state if test.recording.start else {}
    for step, segment in zip(test.test_steps, segments, strict=True):
        decision, state = segment.move and segment.move.decision, segment.state
        if not step.segment.goes_like(segment):
            return False
        if decision and not matches(step.question, decision.interrupt.payload):
            return False
        if test.options.policy.pretend and any(unexpected_writes(step.writes, _pins(segment))):
            return False
        if step.state is not MISSING:
            added = {key: addition(before.get(key), state.get(key)) for key in step.added or ()}
            kept = {k: v for k, v in before.items() if k not in added}
            expected = step.state if step.added is None else kept | step.state
            actual = {key: state.get(key, MISSING) for key in expected}
            if not matches([expected, step.added or {}], [actual, added]):
                return False
            before = state
    return True


async def _with_requests(recording: Trace, copy: Store, ref: Ref, options: Options) -> Trace:
    """Adds the requests that an imported thread lacks, since a test matches calls by them."""
    own = [call for call in recording.calls if not call.thread_point]
    if len(own) == len(recording.calls):
        return recording
    imported = imported_part(recording)
    replay, calls = await replay_thread(copy, ref, imported, options)
    _check_goes_alike(imported, replay)
    return dataclasses.replace(recording, calls=[*calls, *own])


async def _run_again(
    stored: Trace, last: _Run, launch: Launch, variables: list[str], options: Options
) -> _Run:
    # A timestamp in whole seconds only differs between runs that are a second apart.
    await asyncio.sleep(min(last.segments[-1].end.time + _CLOCK_TICK - time.time(), _CLOCK_TICK))
    # Any prompt gets its node's next reply, as it is not yet known which of them vary.
    loose = [dataclasses.replace(call, is_loose=call.type == "model") for call in stored.calls]
    cassette = TraceCassette(dataclasses.replace(stored, calls=loose))
    launch = dataclasses.replace(launch, session=launch.session or str(uuid.uuid4()))
    playback = await Playback.open(launch, cassette, variables, options)
    controller = playback.controller
    try:
        if stored.start:
            await controller.session.start_from(stored.start)
        replay = await Replayer(controller, stored).repeat()
        _check_goes_alike(stored, replay)
        calls = await controller.history.calls(controller.branch, models_only=False)
        again = replay.trace
        return _Run(
            segments=again.segments,
            played=cassette.played,
            period=again.period,
            supplied=controller.session.supplied,
            calls=calls,
            files_read=cassette.io.files_read,
            servers=list(controller.session.recorder.servers),
        )
    finally:
        await playback.close()


def _result_of(segment: Segment, engine: str) -> Segment:
    kept = {key: part for key, part in segment.state.items() if not is_only_shown((key,), engine)}
    return dataclasses.replace(segment, state=kept)


def _pattern_maker(
    periods: tuple[Period, ...], calls: list[StoredCall], supplied: Supplied, launch: Launch
) -> PatternMaker:
    supplied.add([call.response for call in calls if call.type not in ("chance", "tool", "node")])
    readings = (c for c in calls if c.type == "chance" and c.name.startswith("time.time"))
    return PatternMaker(
        periods,
        steady=supplied.given,
        has_fresh_clock=supplied.is_generated(FRESH_CLOCK),
        seconds_read={str(call.response["value"])[:10] for call in readings},
        folder=str(project_folder(launch)),
    )


def _check_goes_alike(stored: Trace, replay: Replay) -> None:
    for old, new in zip(stored.segments, replay.trace.segments, strict=False):
        if (held := new.end.held) and held.recorded is not None and held.type:
            raise UsageError(
                f"the code has changed since, and so has the write of {one_line(held.name)}"
                f" ({', '.join(held.changes)})."
                f" {_how_to_renew(stored.segments, replay.trace.segments)}"
            )
        if held:
            raise UsageError(
                f"run again, it is held ({held}), with no recording."
                f" To let it really write, in each test run too, add --allow {held.name}"
            )
        if (failure := new.end.failure) and not old.end.failure:
            if failure.code == "no_recording" and imported_part(stored).segments:
                raise UsageError(
                    f"a call of {one_line(failure.node)} has no recording: {NOT_HELD}."
                    " Replay with --live, and export that branch"
                )
            raise UsageError(f"run again, it fails at {one_line(str(failure), 400)}")
        if not old.goes_like(new):
            raise UsageError(f"run again, it goes {new.describe()}, where it went {old.describe()}")
    if replay.stop.reason == "misfit":
        raise UsageError(f"run again, {replay.stop.detail}")


def _how_to_renew(stored: list[Segment], again: list[Segment]) -> str:
    """Advises a replay from early enough: a fix may be in a step before the branch's own start."""
    pairs = zip(stored, again, strict=False)
    differing = (old for old, new in pairs if new.end.held or not same(old.state, new.state))
    first = next(differing, stored[0])
    step = first.move.step if first.move else first.end.step - len(first.checkpoints)
    ref = Ref(stored[-1].end.run, stored[-1].end.branch)
    return (
        f"Replay it from step {step}, pretending its writes, and export that branch:"
        f" graphdebug replay {ref} --step {step} --pretend --keep-inputs"
    )


def _versions_in(segments: list[Segment]) -> set[str]:
    return {checkpoint.code for segment in segments for checkpoint in segment.checkpoints}


def _with_loose_calls(recording: Trace, first: _Run, second: _Run) -> list[StoredCall]:
    """Marks each call whose prompt varies by more than the clock and generated ids."""
    assert second.period, "a run made just now has one"
    between_runs = Tolerance(first.period, second.period, second.supplied)
    since_recording = Tolerance(recording.period, second.period, second.supplied)
    calls = list(recording.calls)
    for index, call in second.played.items():
        if call.type != "model" or since_recording.matches(calls[index].request, call.request):
            continue
        if between_runs.matches(first.played.get(index, call).request, call.request):
            node = one_line(calls[index].node)
            raise UsageError(f"the code has changed since, and so has {node}'s prompt")
        calls[index] = dataclasses.replace(calls[index], is_loose=True)
    return calls


def _test_step(
    index: int,
    runs: list[list[Segment]],
    recording: Trace,
    patterns: PatternMaker,
    *,
    is_wrong: bool,
) -> TestStep:
    """Returns what to assert for one segment.

    `runs` has the stored segments, and then those of two runs of today's code. With `is_wrong`, the
    state at the end is known to be a fault, so it is not expected.
    """

    def pattern(name: str, kept: Json, one: Json, other: Json) -> Json:
        common = patterns.in_common(one, other)
        for difference in mismatches(common, kept):
            where = one_line(format_path(difference.path)) or "value"
            raise UsageError(
                f"run again, dry and on today's code, its {name}'s {where} differs."
                f" {_how_to_renew(runs[0], runs[-1])}"
            )
        return common

    def members(values: list[dict[str, Json]]) -> dict[str, Json]:
        common = {
            key: pattern("state", *({key: each[key]} for each in values)) for key in values[0]
        }
        return {k: shortened(v[k] if isinstance(v, dict) else v) for k, v in common.items()}

    segments = [run[index] for run in runs]
    # A run of today's code knows which of its steps ran side by side, and an older one may not.
    segment = dataclasses.replace(segments[0], checkpoints=segments[-1].checkpoints)
    question = MISSING
    if decisions := [each.move.decision for each in segments if each.move and each.move.decision]:
        question = shortened(pattern("question", *(each.interrupt.payload for each in decisions)))
        asked, waiting = decisions[0].interrupt, runs[0][index - 1].end.interrupts
        earlier = takewhile(lambda each: each.id != asked.id, waiting)
        if any(each.path == asked.path and matches(question, each.payload) for each in earlier):
            raise UsageError(f"a test could not tell two questions of {one_line(asked.path)} apart")
    if is_wrong or segment.end.status != "done" or not segment.checkpoints:
        return TestStep(segment, question)
    states = [each.state for each in segments]
    keys = [key for key in states[0] if all(key in each for each in states)]
    befores = [_state_before_turn(run[:index], recording) for run in runs]
    if befores[0] is None:
        return TestStep(segment, question, members([{k: s[k] for k in keys} for s in states]))
    changed: list[dict[str, Json]] = [{} for _ in runs]
    added: list[dict[str, Json]] = [{} for _ in runs]
    for key in keys:
        olds = [(before or {}).get(key, MISSING) for before in befores]
        news = [state[key] for state in states]
        is_short = len(repr(olds[0])) < _SHORT_VALUE and not isinstance(olds[0], list)
        if all(map(same, olds, news)):
            # A date that stayed may change in a run that passes midnight.
            may_change = is_short and any(wildcards_in(patterns.in_common(news[1], news[2])))
            if not may_change:
                continue
        tails = list(map(addition, olds, news))
        is_addition = not is_short and all(tail is not MISSING for tail in tails)
        for number in range(len(runs)):
            if is_addition:
                added[number][key] = tails[number]
            else:
                changed[number][key] = news[number]
    return TestStep(segment, question, members(changed), members(added))


def _pins(segment: Segment) -> list[Json]:
    return [pinned(call.type, call.name, call.request) for call in _writes_by_place(segment)]


def _writes_by_place(segment: Segment) -> list[StoredCall]:
    """Returns a segment's writes, with those of parallel work in an order that every run shares."""
    nodes, calls = list(dict.fromkeys(segment.path)), writes_in(segment.calls)
    return sorted(calls, key=lambda c: (nodes.index(c.node) if c.node in nodes else -1, c.task))


def _written(
    segments: list[Segment], patterns: PatternMaker, recording: Trace, second: _Run
) -> list[Json]:
    """Returns the writes to expect, from one segment as it was stored and in two trials."""
    stored, first, last = segments
    assert second.period, "a run made just now has one"
    tolerance = Tolerance(recording.period, second.period, second.supplied)
    for divergence in write_divergences(stored, last, tolerance):
        if not divergence.differences:  # A write with other values was allowed, and may vary.
            raise UsageError(f"run again, it differs in {divergence}")
    ones, others = _pins(first), _pins(last)
    if len(ones) != len(others) or not any(unexpected_writes(ones, others)):
        ones = others
    return [shortened(patterns.in_common(*pair)) for pair in zip(ones, others, strict=True)]


def _state_before_turn(earlier: list[Segment], recording: Trace) -> dict[str, Json] | None:
    end = next((each for each in reversed(earlier) if each.end.status == "done"), recording.start)
    return end.state if end else None


async def _labels(history: History, segments: list[Segment]) -> list[str]:
    labels = []
    for move in (segment.move for segment in segments if segment.move):
        if decision := move.decision:
            form = form_for(decision.interrupt, await history.graph(move.code))
            labels.append(label_of(form, decision.answer))
        elif move.changes:
            first = move.changes[0]
            labels.append(f"{'remove' if first.removes else 'set'} {first.path[-1]}")
        elif move.update:
            labels.append(f"update {' '.join(move.update.values)}")
    return labels
