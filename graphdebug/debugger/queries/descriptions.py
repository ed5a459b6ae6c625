"""One-line descriptions that both the commands and the TUI show."""

import itertools
import os
from collections import Counter
from collections.abc import Callable

from graphdebug.core.boundary import Io
from graphdebug.core.calls import STAND_IN, Attempt, CallType, Held, ReplySource, Stub
from graphdebug.core.chat import content_text
from graphdebug.core.checkpoints import Checkpoint, Decision
from graphdebug.core.events import (
    CacheEvent,
    CallEvent,
    CustomEvent,
    DecisionEvent,
    DroppedEvent,
    EditEvent,
    EffectEvent,
    Event,
    HeldEvent,
    InputEvent,
    InterruptEvent,
    ModelEvent,
    NodeEvent,
    RetryEvent,
    Task,
    TaskEvent,
    ToolEvent,
    WarningEvent,
)
from graphdebug.core.graph import Graph
from graphdebug.core.launch import Launch
from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.references import resolve
from graphdebug.core.text import brief, listing, one_line, plural
from graphdebug.core.values import Json
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.debugger.queries.writes import describe_request_values
from graphdebug.store.model import Intent, LoadedCheckpoint

_MANY = 3
_WHY_HELD: dict[Attempt, str] = {
    "first": "That write was not made, as this is a re-run or a dry run.",
    "repeat": "That write was not made, as this is not the first time that its step runs.",
    "unsettled": "An earlier try began that write, so it may have happened. It was not made again.",
}


def describe_event(event: Event, width: int = 200, show: Callable[[Json, int], str] = brief) -> str:
    """Returns an event's details as one printable line, without its kind and node.

    `show` writes a value in a given width. By default that is as JSON.
    """
    match event:
        case NodeEvent():
            update = f"  {show(event.update, width)}" if event.update else ""
            return update.lstrip() if event.ms is None else duration(event.ms) + update
        case ModelEvent():
            return _model_call(event, width)
        case ToolEvent():
            if event.error is not None:
                outcome = f"failed: {event.error}"
            else:
                outcome = repr(MISSING) if event.result is MISSING else show(event.result, width)
            # In an agent loop, a tool is its own node.
            name = "" if event.name == event.node else f"{event.name} "
            call = f"{name}{show(event.args, width)}"
            return one_line(f"{_mark(event.origin)}{call} → {outcome}", width)
        case CallEvent():
            what = "did not run" if event.type == "node" else event.name
            if event.request:
                what = describe_io(event.type, event.name, event.request, width)
            summary = f" → {event.summary}" if event.summary else ""
            return one_line(f"{_mark(event.origin)}{what}{summary}", width)
        case HeldEvent():
            return one_line(f"{event.tool}: {event.effect}" if event.tool else event.effect, width)
        case EffectEvent():
            text = f"{event.type} {event.detail}"
            if event.call_type:
                text = describe_io(event.call_type, event.name, event.request, width)
            return one_line(text, width) + _line_of(event)
        case WarningEvent():
            return one_line(event.text, max(width, 400)) + _line_of(event)
        case DecisionEvent():
            return f"{event.number}: {show(event.answer, width)}"
        case EditEvent(how="remove"):
            return f"{one_line(event.path)} removed"
        case EditEvent(how="update"):
            return f"{one_line(event.path)} updated with {show(event.value, width)}"
        case EditEvent():
            return f"{one_line(event.path)} = {show(event.value, width)}"
        case RetryEvent():
            attempt = f"attempt {event.attempt} of {event.max_attempts}"
            return one_line(f"{attempt} failed: {event.error}", width)
        case CacheEvent():
            return "did not run: its update is from the cache"
        case DroppedEvent():
            return one_line(f"no effect on {event.key}: {show(event.value, width)}", width)
        case TaskEvent():
            return show(event.input, width)
        case InputEvent(input=value) | InterruptEvent(payload=value) | CustomEvent(value=value):
            return show(value, width)
    return one_line(event.text, width)


def describe_io(type_: CallType, name: str, request: Json, width: int = 200) -> str:
    """Returns I/O with its values. A long statement loses its end, so that those still show."""
    values = describe_request_values(type_, name, request, width)
    what = " ".join(Io(type_, name, request).effect)  # type: ignore[arg-type]
    return f"{one_line(what, max(width - len(values) - 1, width // 2))} {values}".strip()


def describe_place(node: str, task: Task | None) -> str:
    """Returns a node's path, followed by its parallel task if it is in one."""
    if task and not task.label:
        return one_line(f"{node} #{task.number}")
    return one_line(f"{node} {task}" if task else node)


def describe_status(checkpoint: Checkpoint) -> str:
    """Returns the status with its node, as in "paused at approval_gate"."""
    due = one_line(listing(dict.fromkeys(checkpoint.next)))
    if checkpoint.status == "paused":
        return (
            f"paused at {one_line(listing(dict.fromkeys(i.path for i in checkpoint.interrupts)))}"
        )
    if held := checkpoint.held:
        return f"held at {one_line(held.tool or held.node or due)}"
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
    parts = compact_path(path)
    shown = parts if len(parts) <= 30 else [*parts[:10], "…", *parts[-19:]]
    return f"{' → '.join(map(one_line, shown))}  ({describe_status(tip)})".strip()


def compact_path(path: list[str]) -> list[str]:
    """Returns a path in which a node that ran many times in a row is one part, with its count."""
    parts = []
    for outer, nodes in itertools.groupby(path, lambda node: node.partition("/")[0]):
        run = list(nodes)
        counts = Counter(run)
        if counts[outer] >= _MANY:
            parts.append(f"{outer} ×{counts[outer]}")
        elif max(counts.values()) >= _MANY:
            parts.append(", ".join(f"{node} ×{count}" for node, count in counts.items()))
        else:
            parts += run
    return parts


def describe_move(checkpoint: Checkpoint, width: int = 100) -> str:
    """Describes the decision, edit or input that made a checkpoint."""
    if decision := checkpoint.decision:
        node = describe_place(decision.interrupt.path, decision.interrupt.task)
        answer = brief(decision.answer, width) + describe_extras(decision, width)
        others = len(checkpoint.more_decisions)
        more = f", and {others:,} more" if others else ""
        return f"decision {decision.number} at {node}: {answer}{more}"
    if update := checkpoint.update:
        as_node = f" as {one_line(update.as_node)}" if update.as_node else ""
        return f"update{as_node}: {brief(update.values, width)}"
    if checkpoint.changes:
        changes = (
            one_line(format_path(change.path, change.scope))
            + (" removed" if change.removes else f" = {brief(change.value, width)}")
            for change in checkpoint.changes
        )
        return f"edit: {', '.join(changes)}"
    skipping = " in place of an answer" if checkpoint.skips_question else ""
    return f"input{skipping}: {brief(checkpoint.input, width)}"


def describe_extras(decision: Decision, width: int = 100) -> str:
    """Returns what went with an answer, as words that follow it, or ""."""
    update = f", with the update {brief(decision.update, width)}" if decision.update else ""
    return update + (f", and go to {one_line(decision.goto)}" if decision.goto else "")


def describe_stub(stub: Stub, width: int = 60) -> str:
    """Returns what a stub does, as in `refund fails: the bank is down`."""
    name, value = stub.name, resolve(stub.value)
    if stub.only:
        name = f"a model call in {stub.only.node}" if stub.type == "model" else f"a call of {name}"
    if stub.action == "send":
        changes = [f"{key} {brief(new, width)}" for key, new in value.items()]
        how = f" with {' and '.join(changes)}" if changes else ""
        return one_line(f"{name} is made again{how}")
    if stub.type == "model":
        calls = [f"{call['name']} {brief(call['args'], width)}" for call in value["tool_calls"]]
        return one_line(f"{name} replies {', '.join(calls) or brief(value['content'], width)}")
    outcome = (
        f"fails: {one_line(value, width)}"
        if stub.action == "fail"
        else f"returns {brief(value, width)}"
    )
    return f"{one_line(name)} {outcome}"


def describe_held(held: Held, width: int = 600) -> tuple[list[str], str]:
    """Returns the lines that show a held write, and a sentence on why it is held."""
    lines = [one_line(held.effect, width), *held.changes]
    if held.request is not None:
        label = "request:" if held.type else one_line(held.tool or "request:")
        lines.append(f"{label} {brief(held.request, width)}")
    if held.recorded is not None and held.recorded != held.request:
        lines.append(f"recorded: {brief(held.recorded, width)}")
    return lines, "" if held.is_at_breakpoint else _WHY_HELD[held.attempt]


def describe_intent(intent: Intent) -> str:
    """Returns a sentence on a write that was let through in a step which did not finish."""
    name = intent.tool or intent.node or "Code outside any node"
    if intent.has_result:
        what = "has finished its write, and a retry will not repeat it"
    elif intent.response:
        what = "did not finish, and may have written"
    else:
        what = "began a write, which may or may not have happened"
    return one_line(f"{name} {what}: {intent.effect}", 600)


def describe_setup(launch: Launch, graph: Graph, at: LoadedCheckpoint | None) -> list[str]:
    """Names the mode, and the model and the interpreter where they are not the default.

    Where only `--model` names the model, it must have been used by the checkpoint `at`.
    """
    is_used = launch.model_is_pinned and at and launch.model in totals_of(at).models
    named = graph.model or (launch.model if is_used else "")
    model = "offline stand-in model" if graph.stand_in else named
    mode = "" if "auto" in (launch.mode, graph.mode) else launch.mode
    python = launch.python and f"in {launch.python}"
    live = graph.not_rewound and f"live {listing(graph.not_rewound)}, not rewound"
    main = "as a script" if launch.is_whole_script else launch.script and "as __main__"
    env = f"--env-file {listing(launch.env_files)}" if launch.env_files else ""
    return [
        one_line(part) for part in (main, model, mode, python, env, live, graph.left_out) if part
    ]


def describe_foreign_run(launch: Launch) -> str:
    """Says what a run that this user has not made or approved would start."""
    python = launch.python or "graphdebug's own interpreter"
    words = [launch.target]
    if launch.context_from:
        words += ["--context-from", launch.context_from]
    words += [f"--env-file {file}" for file in launch.env_files]
    if script := launch.script:
        words.append(script.option)
        if script.arguments:
            words += ["--", *script.arguments]
    target = " ".join(words)
    return one_line(
        f"this run was made elsewhere. It starts {python} on {target} in {launch.folder}",
        2_000,
    )


def short(value: Json, width: int = 200) -> str:
    return repr(value) if value is MISSING else brief(value, width)


def duration(ms: float) -> str:
    if ms >= 1000:
        return f"{ms / 1000:.1f} s"
    return f"{ms:.0f} ms" if ms >= 1 else "<1 ms"


def _model_call(event: ModelEvent, width: int) -> str:
    parts = [
        f"[{event.origin}]" if event.origin != "live" else "",
        "[other time or id]" if event.approximate else "",
        f"[edited {listing(event.edited)}]" if "system" in event.edited else "",
        event.model if event.model != STAND_IN else "",
        duration(event.ms) if event.origin != "thread" else "",
        plural(event.total_tokens, "token") if event.total_tokens else "",
    ]
    reply = event.reply or {}
    calls = [f"calls {call['name']}" for call in reply.get("tool_calls") or ()]
    said = content_text(reply.get("content"))[: width + 1] or ", ".join(calls)
    parts.append(said if event.error is None else f"failed: {event.error}")
    return one_line("  ".join(filter(None, parts)), width)


def _mark(source: ReplySource) -> str:
    return "" if source == "live" else f"[{source}]  "


def _line_of(event: EffectEvent | WarningEvent) -> str:
    return f" ({one_line(os.path.basename(event.file))}:{event.line})" if event.file else ""
