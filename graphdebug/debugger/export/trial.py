"""Runs a branch again, to learn what a test of it can count on."""

import asyncio
import dataclasses
import datetime
import json
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.text import one_line
from graphdebug.core.values import Json, same
from graphdebug.debugger.export.segments import Leg, perform, position_of, script_of
from graphdebug.debugger.forms import form_for, label_of
from graphdebug.debugger.playback.cassette import Tape, take_of
from graphdebug.debugger.playback.patterns import in_common, matches, mismatches, shortened
from graphdebug.debugger.playback.playback import Playback
from graphdebug.debugger.playback.recordings import Take
from graphdebug.debugger.queries.totals import tally_of
from graphdebug.store.history import History

_CLOCK_TICK = 1.0


@dataclass(frozen=True, slots=True)
class Act:
    """One leg of a test."""

    leg: Leg
    question: Json = MISSING
    """The payload that its decision answers, as a pattern."""
    state: Json = MISSING
    """The values at its end, as a pattern, if it ends a turn."""


@dataclass(frozen=True, slots=True)
class Case:
    launch: Launch
    """Its session is "" unless the test must use the same one."""
    labels: list[str]
    acts: list[Act]
    takes: list[Take]


async def case_of(history: History, branch: int, launch: Launch, variables: list[str]) -> Case:
    """It raises UsageError, with the reason, for a branch that would not make a sound test."""
    stored = await script_of(history, branch)
    takes = [take_of(call) for call in await history.calls(branch)]
    shown = [[leg.end.state, leg.end.checkpoint.interrupts] for leg in stored]
    if launch.session[:8] not in repr([shown, takes]):
        launch = dataclasses.replace(launch, session="")
    first, first_requests = stored, dict(enumerate(take.request for take in takes))
    second, requests = await _run_again(stored, stored, takes, launch, variables)
    if tally_of(stored[-1].end).versions != tally_of(second[-1].end).versions:
        # What the new code does differently must not pass for an id or a time.
        first, first_requests = second, requests
        second, requests = await _run_again(stored, first, takes, launch, variables)

    is_local = _local_test(launch, stored)
    acts = [_act(index, stored, first, second, is_local) for index in range(len(stored))]
    for index, take in enumerate(takes):
        request = first_requests.get(index, take.request)
        if not same(request, requests.get(index, request)) or is_local(json.dumps(request)):
            takes[index] = dataclasses.replace(take, is_loose=True)
        elif not same(request, take.request):
            raise UsageError(
                f"the code has changed since, and so has {one_line(take.node)}'s prompt"
            )
    return Case(launch, await _labels(history, stored), acts, takes)


async def _run_again(
    script: list[Leg], last: list[Leg], takes: list[Take], launch: Launch, variables: list[str]
) -> tuple[list[Leg], dict[int, Json]]:
    # A time in whole seconds only shows as one if the clock has moved on.
    await asyncio.sleep(min(last[-1].end.checkpoint.time + _CLOCK_TICK - time.time(), _CLOCK_TICK))
    tape = Tape(takes, "survey")
    launch = dataclasses.replace(launch, session=launch.session or str(uuid.uuid4()))
    playback = await Playback.open(launch, tape, variables)
    try:
        return await perform(script, playback), tape.heard
    finally:
        await playback.close()


def _local_test(launch: Launch, script: list[Leg]) -> Callable[[str], bool]:
    """Two runs a moment apart agree on the date and the folder, though a later one won't."""
    moments = (script[0].move.time, time.time())
    zones = (None, datetime.UTC)
    days = [datetime.datetime.fromtimestamp(at, zone) for at in moments for zone in zones]
    marks = {day.strftime(form) for day in days for form in ("%Y-%m-%d", "%B %d, %Y")}
    marks |= {launch.folder} if launch.folder.count("/") > 1 else set()
    # One that the test itself states is the same on any day.
    told = repr(
        [(leg.move.input, leg.move.decision and leg.move.decision.answer) for leg in script]
    )
    return lambda text: any(mark in text and mark not in told for mark in marks)


def _act(
    index: int,
    stored: list[Leg],
    first: list[Leg],
    second: list[Leg],
    is_local: Callable[[str], bool],
) -> Act:
    def pattern(name: str, kept: Json, one: Json, other: Json) -> Json:
        common = in_common(one, other, is_local)
        for difference in mismatches(common, kept):
            where = one_line(format_path(difference.path)) or "value"
            raise UsageError(f"the code has changed since, and so has its {name}'s {where}")
        return common

    legs = [run[index] for run in (stored, first, second)]
    question = state = MISSING
    if decisions := [leg.move.decision for leg in legs if leg.move.decision]:
        question = shortened(pattern("question", *(each.interrupt.payload for each in decisions)))
        asked, waiting = decisions[0].interrupt, stored[index - 1].end.checkpoint.interrupts
        before = waiting[: position_of(asked, waiting)]
        if any(each.path == asked.path and matches(question, each.payload) for each in before):
            raise UsageError(f"a test could not tell two questions of {one_line(asked.path)} apart")
    if legs[0].end.checkpoint.status == "done":
        states = [leg.end.state for leg in legs]
        keys = [key for key in states[0] if all(key in each for each in states)]
        common = pattern("state", *({key: each[key] for key in keys} for each in states))
        state = {key: shortened(value) for key, value in common.items()}
    return Act(legs[0], question, state)


async def _labels(history: History, script: list[Leg]) -> list[str]:
    labels = []
    for move in (leg.move for leg in script):
        if decision := move.decision:
            form = form_for(decision.interrupt, await history.graph(move.code))
            labels.append(label_of(form, decision.answer))
        elif move.changes:
            labels.append(f"set {move.changes[0].path[-1]}")
    return labels
