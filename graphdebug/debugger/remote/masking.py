"""Masks the credentials in what a worker sends, and restores them in what it is sent.

What can go back to the graph gets its stored form. The rest is only ever shown.
"""

from collections.abc import Callable
from dataclasses import replace

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.lines import NOTE_FIELDS, LinesRecorded
from graphdebug.core.protocol import (
    CallFinished,
    CallReply,
    CheckSnapshot,
    CopiedStep,
    DebuggerMessage,
    IoMade,
    Load,
    Loaded,
    MakeMove,
    StepFinished,
    ThreadCopied,
    WorkerMessage,
)
from graphdebug.core.records import Record, from_json, to_json
from graphdebug.core.values import Json
from graphdebug.debugger.remote.credentials import Credentials


def masked(message: WorkerMessage, credentials: Credentials) -> WorkerMessage:
    match message:
        case StepFinished():
            return _masked_step(message, credentials)
        case CallFinished():
            return replace(message, response=credentials.to_stored(message.response))
        case IoMade():
            calls = (
                replace(
                    convert(replace(each, response=None), credentials.for_display),
                    response=credentials.to_stored(each.response),
                )
                for each in message.calls
            )
            return replace(message, calls=tuple(calls))
        case Loaded(graph=graph):
            stored = credentials.to_stored(graph.default_input)
            shown = convert(graph, credentials.for_display)
            return replace(message, graph=replace(shown, default_input=stored))
        case ThreadCopied():
            steps = (
                CopiedStep(
                    convert(each.move, credentials.to_stored),
                    _masked_step(each.step, credentials),
                    each.time,
                    tuple(convert(call, credentials.to_stored) for call in each.calls),
                )
                for each in message.steps
            )
            return ThreadCopied(tuple(steps))
    return convert(message, credentials.for_display)


def masked_lines(lines: LinesRecorded, credentials: Credentials) -> LinesRecorded:
    """Masks recorded lines, and also values that only a variable's name marks as credentials."""
    own = Credentials(Launch("", "", ""), {})
    for value, name in lines.secrets.items():
        own.add(value, name, however_short=True)

    def mask(value: Json) -> Json:
        value = credentials.for_display(value)
        return own.for_display(value) if lines.secrets else value

    # Of lines and notes, only a name may have the graph's text: as a key in a write's path.
    lines.notes[3::NOTE_FIELDS] = mask(lines.notes[3::NOTE_FIELDS])
    texts = convert(replace(lines, lines=[], notes=[], secrets={}), mask)
    return replace(texts, lines=lines.lines, notes=lines.notes)


def revealed(message: DebuggerMessage, credentials: Credentials) -> DebuggerMessage:
    """Returns a message with its credentials restored. Raises UsageError if one is missing."""
    reveal = credentials.reveal
    match message:
        case Load(launch=launch):
            launch = replace(launch, config=reveal(launch.config), context=reveal(launch.context))
            script = launch.script and convert(launch.script, reveal)
            return replace(message, launch=replace(launch, script=script))
        case CheckSnapshot():
            return CheckSnapshot(reveal(message.snapshot))
        case MakeMove(values=values):
            values = values and replace(values, snapshot=reveal(values.snapshot))
            return replace(message, move=convert(message.move, reveal), values=values)
        case CallReply():
            try:
                parts = reveal([message.response, message.error, message.changes])
                return replace(message, response=parts[0], error=parts[1], changes=parts[2])
            except UsageError as error:
                return CallReply(message.id, refusal=error.message)
    return message


def convert(record: Record, change: Callable[[Json], Json]) -> Record:
    """Returns a copy of a record, with `change` applied to its JSON."""
    return from_json(type(record), change(to_json(record)))


def _masked_step(step: StepFinished, credentials: Credentials) -> StepFinished:
    patch = [
        credentials.to_stored(each)
        if each["path"][0] == "snapshot"
        else credentials.for_display(each)
        for each in step.patch
    ]
    return replace(convert(replace(step, patch=[]), credentials.for_display), patch=patch)
