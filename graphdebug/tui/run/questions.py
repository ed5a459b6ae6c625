"""Builds the pane that asks for an answer or for an input."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from rich.text import Text

from graphdebug.core.chat import conversation_key
from graphdebug.core.checkpoints import Decision, Interrupt, Status
from graphdebug.core.engine_specs import Capability
from graphdebug.core.errors import UsageError
from graphdebug.core.graph import Graph
from graphdebug.core.paths import MISSING
from graphdebug.core.prompting import question_text
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import Json
from graphdebug.debugger.forms import Accepted, Form
from graphdebug.debugger.forms.accepting import accept
from graphdebug.debugger.forms.shapes import OneOf
from graphdebug.debugger.parsing.inputs import input_for, text_field
from graphdebug.debugger.parsing.user_input import UserInput
from graphdebug.debugger.queries.descriptions import describe_place
from graphdebug.debugger.queries.differences import differences, shared_length
from graphdebug.debugger.queries.questions import form_of
from graphdebug.debugger.queries.replays import reruns
from graphdebug.debugger.queries.search import places_of
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.tui.form import AnswerForm
from graphdebug.tui.render.events import rerun_lines, warning_lines
from graphdebug.tui.render.values import text_lines, value_lines
from graphdebug.tui.run.cursor import RunCursor
from graphdebug.tui.run.panes.question import QuestionPane

AS_NODE = "as node"
_MAX_TITLE = 50
_MAX_OPTION = 60
_REPEATS_THE_CALL = re.compile(r"^(Tool|Args): .*", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class QuestionCallbacks:
    send: Callable[[Json], None]
    leave: Callable[[], None]
    switch: Callable[[int], None] = lambda index: None
    send_to_all: Callable[[Json], None] | None = None


async def interrupt_question(
    cursor: RunCursor,
    index: int,
    old: Decision | None,
    asking: QuestionCallbacks,
    *,
    one_step: bool,
) -> QuestionPane:
    """Returns the pane for an interrupt. `old` is the branch's decision at the selected pause."""
    selected, history = cursor.selected, cursor.controller.history
    await cursor.conversation_step(selected)
    checkpoint = selected.checkpoint
    interrupt = checkpoint.interrupts[index]
    form = await form_of(history, checkpoint, interrupt)
    title, payload = _titled(interrupt)
    if (step := cursor.conversation.step_at(checkpoint)) and step.agents and interrupt.scope:
        title = f"{step.asker_of(interrupt)} asks"
    lines = []
    if interrupt.unanswerable:
        lines += text_lines(f"! it takes no answer: {interrupt.unanswerable}", style="yellow")
    for action, arguments in form.gist:
        # One long argument must not push the other actions out of sight.
        shown = brief(arguments, 130) if form.gist[1:] else arguments
        lines += value_lines({action: shown})
    if form.gist:
        lines += [line for text in _descriptions_in(payload) for line in text_lines(text)]
    elif form.takes_line:
        lines += text_lines(question_text(payload))
    else:
        lines += value_lines(_without_options(payload, form))
    due = [] if cursor.is_at_tip else await reruns(history, selected.branch, selected.loaded)
    where = "" if cursor.is_at_tip else "as a new branch"
    previous = old.answer if old and old.interrupt.id == interrupt.id else MISSING
    return QuestionPane(
        f"Replay decision {old.number} · {title}" if old else title,
        lines,
        AnswerForm(
            form,
            lambda user_input: accept(form, user_input, interrupt.node),
            asking.send,
            asking.leave,
            previous=previous,
        ),
        consequences=warning_lines(checkpoint.warnings) + rerun_lines(due),
        takes_goto=not (await history.graph(checkpoint.code)).lacks(Capability.GO_TO_NODE),
        send_to_all=asking.send_to_all,
        starts_at_end=form.takes_line,
        waiting=names_of(checkpoint.interrupts),
        index=index,
        switch=asking.switch,
        subtitle="one step follows" if one_step else where,
    )


def input_question(graph: Graph, asking: QuestionCallbacks, status: Status | None) -> QuestionPane:
    """`status` is that of the selected checkpoint, or None before the first input."""
    is_first = status is None
    title = "Next turn, in place of an answer" if status == "paused" else "Next turn"
    schema = graph.input_schema or {}
    fields = schema.get("properties", {})
    if graph.takes_messages or not fields or [text_field(graph)] == list(fields):
        keys = f", or an object with {', '.join(fields)}" if fields else ", or JSON"
        form = Form("none", origin=f"text{keys}")
    else:
        form = Form("declared", schema, "the graph's input")
    return QuestionPane(
        f"Input for {graph.name}" if is_first else title,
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


def update_question(
    graph: Graph, loaded: LoadedCheckpoint, asking: QuestionCallbacks
) -> QuestionPane:
    """Returns the pane for an update of the state. Its value may name a node under `AS_NODE`."""
    declared = (graph.input_schema or {}).get("properties", {})
    fields: dict[str, Json] = {
        key: {"description": f"now {brief(loaded.state[key], 60)}"} if key in loaded.state else {}
        for key in (*loaded.state, *declared)
    }
    texts = [key for key in fields if isinstance(loaded.state.get(key), str)]
    fields |= {key: fields[key] | {"type": "string"} for key in texts}
    if chat := conversation_key(loaded.state):
        fields[chat] = {"description": "a user's text to add, or JSON"}
    schema = {"type": "object", "properties": fields | {AS_NODE: {"enum": graph.root_names}}}

    def as_update(user_input: UserInput) -> Accepted:
        values = user_input.value
        if not (isinstance(values, dict) and values):
            raise UsageError("fill in a key, or pick a node")
        if chat and isinstance(values.get(chat), str):
            values = {**values, chat: [{"role": "user", "content": values[chat]}]}
        return Accepted(values)

    form = Form("declared", schema, "the state's keys. Reducers and routers run")
    return QuestionPane(
        "Update the state", [], AnswerForm(form, as_update, asking.send, asking.leave)
    )


def _descriptions_in(payload: Json) -> list[str]:
    """Returns a payload's descriptions of its actions, without lines that repeat the actions."""
    texts = (text for path, text in places_of("description", payload) if "args" not in path)
    found = (_REPEATS_THE_CALL.sub("", text).strip() for text in texts)
    return list(dict.fromkeys(filter(None, found)))


def _without_options(payload: Json, form: Form) -> Json:
    """Leaves out a payload's list of options, if the form shows each of them in full."""
    shape = form.shape
    if not (isinstance(shape, OneOf) and isinstance(payload, dict)):
        return payload
    labels = [each.label for each in shape.options if len(each.label) <= _MAX_OPTION]
    repeated = [
        key
        for key, value in payload.items()
        if value and isinstance(value, list) and all(each in labels for each in value)
    ]
    return {key: value for key, value in payload.items() if key not in repeated} or payload


def _titled(interrupt: Interrupt) -> tuple[str, Json]:
    """Returns the frame's title, from the payload if it has a short one, and the rest to show."""
    payload, place = interrupt.payload, describe_place(interrupt.path, interrupt.task)
    title = payload.get("title") if isinstance(payload, dict) else None
    if isinstance(title, str) and 0 < len(title) <= _MAX_TITLE and len(payload) > 1:
        rest = {key: value for key, value in payload.items() if key != "title"}
        return f"{title} · {place}", rest
    return f"{place} asks", payload


def names_of(interrupts: tuple[Interrupt, ...]) -> list[str]:
    """Returns a name for each interrupt. Those of one node include how their payloads differ."""
    names = []
    for each in interrupts:
        if each.task and each.task.label:
            names.append(str(each.task))
            continue
        others = [other for other in interrupts if other.path == each.path and other is not each]
        found = (d for other in others for d in differences(each.payload, other.payload))
        own = next((_own_part(d.left, d.right) for d in found if d.left is not MISSING), "")
        names.append(one_line(f"{each.path} {own}".strip()))
    return names


def _own_part(value: Json, other: Json) -> str:
    if not (isinstance(value, str) and isinstance(other, str)):
        return brief(value, 24)
    start = value.rfind(" ", 0, shared_length(value, other)) + 1
    rest = one_line(value[start:], 24)
    return f"…{rest}" if start else rest
