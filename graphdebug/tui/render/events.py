"""An event, a failure or a coming replay, in full."""

from collections.abc import Sequence

from rich.text import Text

from graphdebug.core.chat import message_type
from graphdebug.core.checkpoints import Failure, GraphWarning
from graphdebug.core.events import Event
from graphdebug.core.text import listing, one_line
from graphdebug.debugger.queries.descriptions import describe_event, duration
from graphdebug.debugger.queries.replays import Rerun
from graphdebug.tui.render.values import (
    heading,
    message_lines,
    place_of,
    source_lines,
    text_lines,
    value_lines,
)

_ORIGINS = {
    "live": "live",
    "recorded": "recorded: another branch got this reply, and no request was sent",
    "stand-in": "stand-in: made by rules, not by a model",
}


def event_lines(event: Event) -> list[Text]:
    data = event.data
    if event.kind == "print":
        return text_lines(data["text"])
    if event.kind != "model":
        return value_lines(data)
    tokens = data.get("tokens") or {}
    facts = {
        "model": data.get("model"),
        "origin": _ORIGINS.get(data.get("origin", "live")),
        "time": duration(data.get("ms") or 0),
        "tokens": ", ".join(f"{count} {side}" for side, count in tokens.items()),
        "url": data.get("url"),
        "error": data.get("error"),
    }
    lines = value_lines({key: fact for key, fact in facts.items() if fact})
    lines += [*heading("Conversation"), *value_lines(data.get("messages") or [])]
    if message_type(data.get("reply")):
        lines += [*heading("Reply"), *message_lines(data["reply"])]
    if isinstance(request := data.get("request"), dict):
        rest = {key: value for key, value in request.items() if key != "messages"}
        lines += [*heading("The rest of the request"), *value_lines(rest)] if rest else []
    return lines


def failure_summary(failure: Failure) -> list[Text]:
    lines = text_lines(failure.message[:2000], style="bold red")
    if failure.source:
        lines += [Text(place_of(failure.source), "dim"), *source_lines(failure.source, around=1)]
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
    """The effects come first, as they are what can do harm."""
    lines = [
        Text(f"! last time, {one_line(each.node)}: {one_line(effect)}", "yellow")
        for each in reruns
        for effect in each.effects
    ]
    if reruns:
        nodes = listing(one_line(each.node) for each in reruns)
        lines.append(Text.assemble(("may run again: ", "dim"), nodes))
    return lines


def warning_lines(warnings: Sequence[GraphWarning]) -> list[Text]:
    return [Text(f"! {describe_event(each.as_event())}", "yellow") for each in warnings]
