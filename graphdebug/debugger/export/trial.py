"""Runs a branch again, to learn which of its values a test can assert."""

import asyncio
import dataclasses
import datetime
import json
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.text import one_line
from graphdebug.core.values import Json, same
from graphdebug.debugger.export.segments import Segment, position_of, run_segments, segments_of
from graphdebug.debugger.forms import form_for, label_of
from graphdebug.debugger.playback.cassette import Cassette, recorded_call_of
from graphdebug.debugger.playback.patterns import in_common, matches, mismatches, shortened
from graphdebug.debugger.playback.playback import Playback
from graphdebug.debugger.playback.recordings import RecordedCall
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.store.history import History

_CLOCK_TICK = 1.0


@dataclass(frozen=True, slots=True)
class TestStep:
    """One move of a test, with what to assert before and after it."""

    segment: Segment
    question: Json = MISSING
    """The payload that its decision answers, as a pattern."""
    state: Json = MISSING
    """The values at its end, as a pattern, if it ends a turn."""


@dataclass(frozen=True, slots=True)
class ExportedTest:
    launch: Launch
    """Its session is "" unless the test must use the same one."""
    labels: list[str]
    test_steps: list[TestStep]
    recorded_calls: list[RecordedCall]


async def exported_test_of(
    history: History,
    branch: int,
    launch: Launch,
    variables: list[str],
    credentials: Mapping[str, str],
) -> ExportedTest:
    """Returns the test for a branch. Raises UsageError if it would not make a reliable one."""
    stored = await segments_of(history, branch)
    recorded_calls = [recorded_call_of(call) for call in await history.calls(branch)]
    shown = [[segment.end.state, segment.end.checkpoint.interrupts] for segment in stored]
    if launch.session[:8] not in repr([shown, recorded_calls]):
        launch = dataclasses.replace(launch, session="")
    first, first_requests = (
        stored,
        dict(enumerate(recorded_call.request for recorded_call in recorded_calls)),
    )
    second, requests = await _run_again(
        stored, stored, recorded_calls, launch, variables, credentials
    )
    if totals_of(stored[-1].end).versions != totals_of(second[-1].end).versions:
        # Otherwise, what the new code does differently would be taken for an id or a time.
        first, first_requests = second, requests
        second, requests = await _run_again(
            stored, first, recorded_calls, launch, variables, credentials
        )

    is_local = _local_text_detector(launch, stored)
    test_steps = [
        _test_step(index, stored, first, second, is_local) for index in range(len(stored))
    ]
    for index, recorded_call in enumerate(recorded_calls):
        request = first_requests.get(index, recorded_call.request)
        if not same(request, requests.get(index, request)) or is_local(json.dumps(request)):
            recorded_calls[index] = dataclasses.replace(recorded_call, is_loose=True)
        elif not same(request, recorded_call.request):
            raise UsageError(
                f"the code has changed since, and so has {one_line(recorded_call.node)}'s prompt"
            )
    return ExportedTest(launch, await _labels(history, stored), test_steps, recorded_calls)


async def _run_again(
    segments: list[Segment],
    last: list[Segment],
    recorded_calls: list[RecordedCall],
    launch: Launch,
    variables: list[str],
    credentials: Mapping[str, str],
) -> tuple[list[Segment], dict[int, Json]]:
    # A timestamp in whole seconds only differs between runs that are a second apart.
    await asyncio.sleep(min(last[-1].end.checkpoint.time + _CLOCK_TICK - time.time(), _CLOCK_TICK))
    cassette = Cassette(recorded_calls, "survey")
    launch = dataclasses.replace(launch, session=launch.session or str(uuid.uuid4()))
    playback = await Playback.open(launch, cassette, variables, credentials=credentials)
    try:
        return await run_segments(segments, playback), cassette.played
    finally:
        await playback.close()


def _local_text_detector(launch: Launch, segments: list[Segment]) -> Callable[[str], bool]:
    """Returns a function that detects text which holds the date or the project's folder.

    Two runs made just now agree on those, though a later run won't.
    """
    times = (segments[0].move.time, time.time())
    zones = (None, datetime.UTC)
    days = [datetime.datetime.fromtimestamp(at, zone) for at in times for zone in zones]
    marks = {day.strftime(form) for day in days for form in ("%Y-%m-%d", "%B %d, %Y")}
    marks |= {launch.folder} if launch.folder.count("/") > 1 else set()
    # A date or folder that the test itself gives as input is the same on any day.
    given = repr(
        [
            (segment.move.input, segment.move.decision and segment.move.decision.answer)
            for segment in segments
        ]
    )
    return lambda text: any(mark in text and mark not in given for mark in marks)


def _test_step(
    index: int,
    stored: list[Segment],
    first: list[Segment],
    second: list[Segment],
    is_local: Callable[[str], bool],
) -> TestStep:
    def pattern(name: str, kept: Json, one: Json, other: Json) -> Json:
        common = in_common(one, other, is_local)
        for difference in mismatches(common, kept):
            where = one_line(format_path(difference.path)) or "value"
            raise UsageError(f"the code has changed since, and so has its {name}'s {where}")
        return common

    segments = [run[index] for run in (stored, first, second)]
    question = state = MISSING
    if decisions := [segment.move.decision for segment in segments if segment.move.decision]:
        question = shortened(pattern("question", *(each.interrupt.payload for each in decisions)))
        asked, waiting = decisions[0].interrupt, stored[index - 1].end.checkpoint.interrupts
        before = waiting[: position_of(asked, waiting)]
        if any(each.path == asked.path and matches(question, each.payload) for each in before):
            raise UsageError(f"a test could not tell two questions of {one_line(asked.path)} apart")
    if segments[0].end.checkpoint.status == "done":
        states = [segment.end.state for segment in segments]
        keys = [key for key in states[0] if all(key in each for each in states)]
        common = pattern("state", *({key: each[key] for key in keys} for each in states))
        state = {key: shortened(value) for key, value in common.items()}
    return TestStep(segments[0], question, state)


async def _labels(history: History, segments: list[Segment]) -> list[str]:
    labels = []
    for move in (segment.move for segment in segments):
        if decision := move.decision:
            form = form_for(decision.interrupt, await history.graph(move.code))
            labels.append(label_of(form, decision.answer))
        elif move.changes:
            labels.append(f"set {move.changes[0].path[-1]}")
    return labels
