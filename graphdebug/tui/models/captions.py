"""A few words for a checkpoint, as a list of them shows it."""

from collections.abc import Sequence

from graphdebug.core.chat import calls_in, content_text, message_type
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import Task
from graphdebug.core.text import brief, listing, one_line
from graphdebug.debugger.forms import form_for, label_of
from graphdebug.debugger.queries.descriptions import describe_move
from graphdebug.store.history import History
from graphdebug.tui.models.conversation import ChatStep, Entry

_MAX_TASKS = 3


def chat_caption_of(step: ChatStep) -> str | None:
    """Returns what was said at a step of a conversation, or None if its usual caption fits."""
    checkpoint = step.checkpoint
    if checkpoint.kind == "input":
        said = _said(step.said[-1]) if step.said else brief(checkpoint.input)
        return f"{step.turn}: {said}"
    if checkpoint.interrupts:
        return one_line(", ".join(dict.fromkeys(map(step.asker_of, checkpoint.interrupts))))
    if checkpoint.kind == "edit" and len(step.said) == 1 and not checkpoint.update:
        return _said(step.said[0])
    if checkpoint.kind != "step":
        return None
    if step.said:
        return ", ".join(map(_said, step.said[-3:]))
    names = {agent.scope.partition("#")[0]: agent.name for agent in step.agents.values()}
    nodes = (path.rpartition("/") for path in checkpoint.finished or checkpoint.next[-1:])
    labels = (
        f"{names[at]}› {node}" if at in names else at + slash + node for at, slash, node in nodes
    )
    return one_line(", ".join(dict.fromkeys(labels)))


def _said(entry: Entry) -> str:
    message = entry.message
    if not message_type(message):
        return brief(message)
    text = " ".join(content_text(message["content"])[:300].replace("**", "").split())
    if message_type(message) == "tool":
        name = (entry.call or message).get("name") or "tool"
        text = f"{name} rejected: {text}" if entry.is_rejected else f"{name}: {text}"
    elif calls := calls_in(message):
        text = f"→ {', '.join(str(call.get('name')) for call in calls)}"
    agent = entry.agent
    return one_line(f"{agent.name}› {text}" if agent else text or "(no text)")


async def caption_of(history: History, checkpoint: Checkpoint) -> str:
    """Returns a checkpoint's caption, as one printable line."""
    if decision := checkpoint.decision:
        form = form_for(decision.interrupt, await history.graph(checkpoint.code))
        task = decision.interrupt.task
        label = label_of(form, decision.answer)
        if checkpoint.more_decisions:
            return one_line(f"{label} ×{len(checkpoint.decisions):,}")
        return one_line(f"{task}: {label}" if task else label)
    if checkpoint.kind == "edit":
        return describe_move(checkpoint).removeprefix("edit: ")
    if checkpoint.kind == "input":
        return f"input {brief(checkpoint.input)}"
    if checkpoint.failure:
        failure = checkpoint.failure
        return one_line(f"{failure.task} {failure}" if failure.task else str(failure))
    if checkpoint.held:
        return f"held {checkpoint.held}"
    nodes = [each.path for each in checkpoint.interrupts] or checkpoint.finished or checkpoint.next
    tools = f" → {listing(checkpoint.next_tools)}" if checkpoint.next_tools else ""
    tasks = [each.task for each in checkpoint.interrupts if each.task] or checkpoint.tasks
    names = ", ".join(dict.fromkeys(nodes))
    if tasks and len(set(nodes)) > 1:  # The names would push the tasks out of sight.
        return one_line(f"{_named(tasks).lstrip()}: {names}{tools}")
    return one_line(names + _named(tasks) + tools)


def _named(tasks: Sequence[Task]) -> str:
    if len(tasks) > _MAX_TASKS:
        return f" ×{len(tasks):,}"
    return ",".join(f" #{task.number} {task.label}".rstrip() for task in tasks)
