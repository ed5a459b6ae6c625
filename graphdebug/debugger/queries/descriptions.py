"""One-line descriptions that both the commands and the TUI show."""

import os

from graphdebug.core.chat import content_text
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import (
    CustomEvent,
    DecisionEvent,
    EditEvent,
    EffectEvent,
    Event,
    InputEvent,
    InterruptEvent,
    ModelEvent,
    NodeEvent,
    ToolEvent,
    WarningEvent,
)
from graphdebug.core.graph import Graph
from graphdebug.core.launch import Launch
from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.text import brief, listing, one_line, plural
from graphdebug.core.values import Json


def describe_event(event: Event, width: int = 200) -> str:
    """Returns an event's details as one printable line, without its kind and node."""
    match event:
        case NodeEvent():
            update = f"  {brief(event.update, width)}" if event.update else ""
            return update.lstrip() if event.ms is None else duration(event.ms) + update
        case ModelEvent():
            return _model_call(event, width)
        case ToolEvent():
            outcome = (
                short(event.result, width) if event.error is None else f"failed: {event.error}"
            )
            return one_line(f"{event.name} {brief(event.args, width)} → {outcome}", width)
        case EffectEvent():
            return one_line(f"{event.type} {event.detail}", width) + _line_of(event)
        case WarningEvent():
            return one_line(event.text, max(width, 400)) + _line_of(event)
        case DecisionEvent():
            return f"{event.number}: {brief(event.answer, width)}"
        case EditEvent():
            return f"{one_line(event.path)} = {brief(event.value, width)}"
        case InputEvent(input=value) | InterruptEvent(payload=value) | CustomEvent(value=value):
            return brief(value, width)
    return one_line(event.text, width)


def describe_status(checkpoint: Checkpoint) -> str:
    """Returns the status with its node, as in "paused at approval_gate"."""
    due = one_line(listing(dict.fromkeys(checkpoint.next)))
    if checkpoint.status == "paused":
        return (
            f"paused at {one_line(listing(dict.fromkeys(i.path for i in checkpoint.interrupts)))}"
        )
    if checkpoint.failure and checkpoint.failure.node:
        return f"failed at {one_line(checkpoint.failure.node)}"
    if checkpoint.status == "stopped" and checkpoint.next:
        return f"{'at a static pause' if checkpoint.static_pause else 'stopped'} before {due}"
    return checkpoint.status


def describe_outcome(checkpoint: Checkpoint) -> str:
    """Returns the status with its verb, as in "is paused at review" or "failed at pay"."""
    return (
        describe_status(checkpoint)
        if checkpoint.status == "failed"
        else f"is {describe_status(checkpoint)}"
    )


def describe_path(path: list[str], tip: Checkpoint) -> str:
    """Returns the finished nodes and the status as one line. A long path loses its middle."""
    shown = path if len(path) <= 30 else [*path[:10], "…", *path[-19:]]
    return f"{' → '.join(map(one_line, shown))}  ({describe_status(tip)})".strip()


def describe_move(checkpoint: Checkpoint | None, width: int = 100) -> str:
    """Describes the decision, edit or input that made a checkpoint."""
    if checkpoint is None:
        return "no decision or edit"
    if decision := checkpoint.decision:
        node = one_line(decision.interrupt.path)
        return f"decision {decision.number} at {node}: {brief(decision.answer, width)}"
    if checkpoint.changes:
        changes = (
            f"{one_line(format_path(change.path, change.scope))} = {brief(change.value, width)}"
            for change in checkpoint.changes
        )
        return f"edit: {', '.join(changes)}"
    return f"input: {brief(checkpoint.input, width)}"


def describe_setup(launch: Launch, graph: Graph) -> list[str]:
    """Names the mode, and the model and the interpreter where they are not the default."""
    named = graph.model or (launch.model if launch.model_is_pinned else "")
    model = "offline stand-in model" if graph.stand_in else named
    mode = "" if "auto" in (launch.mode, graph.mode) else launch.mode
    python = launch.python and f"in {launch.python}"
    return [one_line(part) for part in (model, mode, python) if part]


def describe_foreign_run(launch: Launch) -> str:
    """Says what a run that this user has not made or approved would start."""
    python = launch.python or "graphdebug's own interpreter"
    return one_line(
        f"this run was made elsewhere, or by an earlier release. It starts {python}"
        f" on {launch.target} in {launch.folder}",
        2_000,
    )


def short(value: Json, width: int = 200) -> str:
    return repr(value) if value is MISSING else brief(value, width)


def duration(ms: float) -> str:
    return f"{ms / 1000:.1f} s" if ms >= 1000 else f"{ms:.0f} ms" if ms >= 1 else "<1 ms"


def _model_call(event: ModelEvent, width: int) -> str:
    parts = [
        f"[{event.origin}]" if event.origin != "live" else "",
        event.model if event.origin != "stand-in" else "",
        duration(event.ms),
        plural(event.total_tokens, "token") if event.total_tokens else "",
    ]
    reply = event.reply or {}
    calls = [f"calls {call['name']}" for call in reply.get("tool_calls") or ()]
    said = content_text(reply.get("content"))[: width + 1] or ", ".join(calls)
    parts.append(said if event.error is None else f"failed: {event.error}")
    return one_line("  ".join(filter(None, parts)), width)


def _line_of(event: EffectEvent | WarningEvent) -> str:
    return f" ({one_line(os.path.basename(event.file))}:{event.line})" if event.file else ""
