"""An event, a failure or a coming replay, in full."""

from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from graphdebug.core.chat import message_type
from graphdebug.core.checkpoints import Failure, GraphWarning
from graphdebug.core.events import Event, ModelEvent, PrintEvent
from graphdebug.core.records import to_json
from graphdebug.core.text import listing, one_line
from graphdebug.core.values import Json, to_bytes
from graphdebug.debugger.queries.descriptions import describe_event, duration
from graphdebug.debugger.queries.replays import Rerun
from graphdebug.debugger.reports import rerun_report
from graphdebug.tui.render.values import (
    heading,
    location_of,
    message_lines,
    source_lines,
    styled_lines,
    text_lines,
    value_lines,
)

_ORIGINS = {
    "live": "live",
    "recorded": "recorded: another branch got this reply, and no request was sent",
    "stub": "stub: you gave this reply, and no request was sent",
    "thread": "thread: the imported thread holds this reply, but not the request that got it",
    "stand-in": "stand-in: made by rules, not by a model",
}


def event_lines(event: Event, previous: ModelEvent | None = None) -> list[Text]:
    """Returns an event in full. A prompt's messages that `previous` also sent come last."""
    if isinstance(event, PrintEvent):
        return text_lines(event.text)
    if not isinstance(event, ModelEvent):
        return value_lines(fields_of(event))
    facts = {
        "model": event.model,
        "origin": _ORIGINS[event.origin],
        "edited": listing(event.edited) if event.edited else "",
        "time": duration(event.ms) if event.origin != "thread" else "",
        "tokens": ", ".join(f"{count} {side}" for side, count in (event.tokens or {}).items()),
        "url": event.url,
        "error": event.error,
    }
    lines = value_lines({key: fact for key, fact in facts.items() if fact})
    if message_type(event.reply):
        lines += [*heading("Reply"), *message_lines(event.reply)]
    known = Counter(map(to_bytes, previous.messages if previous else ()))
    new: list[Json] = []
    repeated: list[Json] = []
    for message in event.messages:
        key = to_bytes(message)
        known[key] -= 1
        if known[key] < 0:
            new.append(message)
        else:
            repeated.append(message)
    if new:
        lines += [*heading("New in the prompt" if repeated else "Conversation"), *value_lines(new)]
    if repeated:
        lines += [*heading("Sent in the call before too"), *value_lines(repeated)]
    if isinstance(event.request, dict):
        rest = {key: value for key, value in event.request.items() if key != "messages"}
        lines += [*heading("The rest of the request"), *value_lines(rest)] if rest else []
    return lines


def fields_of(event: Event) -> dict[str, Json]:
    """Returns what an event holds besides its kind and its node."""
    return {name: value for name, value in to_json(event).items() if name != "node"}


def failure_summary(failure: Failure) -> list[Text]:
    lines = text_lines(failure.message[:2000], style="bold red")
    if failure.source:
        lines += [Text(location_of(failure.source), "dim"), *source_lines(failure.source, around=1)]
    return lines + _locals(failure, 80)


def failure_lines(failure: Failure) -> list[Text]:
    lines = text_lines(failure.message, style="bold red")
    if source := failure.source:
        lines += [*heading(f"{source.file}:{source.at}"), *source_lines(source)]
    if failure.locals:
        lines += [*heading("Locals"), *_locals(failure, 2_000)]
    if failure.traceback:
        lines += [*heading("Traceback"), *text_lines(failure.traceback)]
    return lines


def _locals(failure: Failure, width: int) -> list[Text]:
    return [
        Text.assemble((one_line(name), "cyan"), " = ", one_line(shown, width))
        for name, shown in failure.locals.items()
    ]


def rerun_lines(reruns: Sequence[Rerun]) -> list[Text]:
    return styled_lines(rerun_report(reruns))


def warning_lines(warnings: Sequence[GraphWarning]) -> list[Text]:
    return [Text(f"! {describe_event(each.as_event())}", "yellow") for each in warnings]
