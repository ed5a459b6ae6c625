"""Builds the pane that asks for an answer or for an input."""

from collections.abc import Callable
from dataclasses import dataclass

from rich.text import Text

from graphdebug.core.checkpoints import Decision, Interrupt
from graphdebug.core.graph import Graph
from graphdebug.core.paths import MISSING
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import Json
from graphdebug.debugger.forms import Accepted, Form
from graphdebug.debugger.parsing.inputs import input_for, text_field
from graphdebug.debugger.queries.differences import differences, shared_length
from graphdebug.debugger.queries.questions import form_of
from graphdebug.debugger.queries.replays import reruns
from graphdebug.tui.form import AnswerForm
from graphdebug.tui.render.events import rerun_lines, warning_lines
from graphdebug.tui.render.values import heading, text_lines, value_lines
from graphdebug.tui.run.cursor import RunCursor
from graphdebug.tui.run.panes.question import Question

_MAX_TITLE = 50


@dataclass(frozen=True, slots=True)
class QuestionCallbacks:
    send: Callable[[Json], None]
    leave: Callable[[], None]
    switch: Callable[[int], None] = lambda index: None


async def interrupt_question(
    cursor: RunCursor,
    index: int,
    old: Decision | None,
    asking: QuestionCallbacks,
    *,
    one_step: bool,
) -> Question:
    """Returns the pane for an interrupt. `old` is the branch's decision at the selected pause."""
    selected, history = cursor.selected, cursor.controller.history
    checkpoint = selected.checkpoint
    interrupt = checkpoint.interrupts[index]
    form = await form_of(history, checkpoint, interrupt)
    title, payload = _titled(interrupt)
    lines = warning_lines(checkpoint.warnings)
    if interrupt.unanswerable:
        lines += text_lines(f"! it takes no answer: {interrupt.unanswerable}", style="yellow")
    for action, arguments in form.gist:
        # One long argument must not push the other actions out of sight.
        shown = brief(arguments, 130) if form.gist[1:] else arguments
        lines += value_lines({action: shown})
    lines += heading("The whole payload") if form.gist else []
    due = [] if cursor.is_at_tip else await reruns(history, selected.branch, selected.loaded)
    previous = old.answer if old and old.interrupt.id == interrupt.id else MISSING
    return Question(
        f"Replay decision {old.number} · {title}" if old else title,
        lines + value_lines(payload),
        AnswerForm(
            form,
            lambda user_input: cursor.controller.preview_answer(form, interrupt, user_input),
            asking.send,
            asking.leave,
            previous=previous,
        ),
        consequences=rerun_lines(due),
        waiting=_names(checkpoint.interrupts),
        index=index,
        switch=asking.switch,
        subtitle="one step follows" if one_step else "" if cursor.is_at_tip else "as a new branch",
    )


def input_question(graph: Graph, asking: QuestionCallbacks, *, is_first: bool) -> Question:
    schema = graph.input_schema or {}
    fields = schema.get("properties", {})
    if graph.takes_messages or not fields or [text_field(graph)] == list(fields):
        keys = f", or an object with {', '.join(fields)}" if fields else ", or JSON"
        form = Form("none", origin=f"text{keys}")
    else:
        form = Form("declared", schema, "the graph's input")
    return Question(
        f"Input for {graph.name}" if is_first else "Next turn",
        list[Text](),
        AnswerForm(
            form,
            lambda user_input: Accepted(input_for(graph, user_input)),
            asking.send,
            asking.leave,
            noun="message" if graph.takes_messages else "input",
            blank=Accepted({}) if is_first and not graph.takes_messages else None,
        ),
    )


def _titled(interrupt: Interrupt) -> tuple[str, Json]:
    """Returns the frame's title, from the payload if it has a short one, and the rest to show."""
    payload = interrupt.payload
    title = payload.get("title") if isinstance(payload, dict) else None
    if isinstance(title, str) and 0 < len(title) <= _MAX_TITLE and len(payload) > 1:
        rest = {key: value for key, value in payload.items() if key != "title"}
        return f"{title} · {interrupt.path}", rest
    return f"{interrupt.path} asks", payload


def _names(interrupts: tuple[Interrupt, ...]) -> list[str]:
    """Returns a name for each interrupt. Those of one node include how their payloads differ."""
    names = []
    for each in interrupts:
        others = [other for other in interrupts if other.path == each.path and other is not each]
        found = (d for other in others for d in differences(each.payload, other.payload))
        own = next((_own_part(d.left, d.right) for d in found if d.left is not MISSING), "")
        names.append(one_line(f"{each.path} {own}".strip()))
    return names


def _own_part(value: Json, other: Json) -> str:
    if not (isinstance(value, str) and isinstance(other, str)):
        return brief(value, 24)
    start = value.rfind(" ", 0, shared_length(value, other)) + 1
    return "…" * bool(start) + one_line(value[start:], 24)
