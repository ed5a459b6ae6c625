"""A few words for a checkpoint, as a list of them shows it."""

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.text import brief, listing, one_line
from graphdebug.debugger.forms import form_for, label_of
from graphdebug.debugger.queries.descriptions import describe_move
from graphdebug.store.history import History


async def caption_of(history: History, checkpoint: Checkpoint) -> str:
    """Returns a checkpoint's caption, as one printable line."""
    if decision := checkpoint.decision:
        form = form_for(decision.interrupt, await history.graph(checkpoint.code))
        return one_line(label_of(form, decision.answer))
    if checkpoint.kind == "edit":
        return describe_move(checkpoint).removeprefix("edit: ")
    if checkpoint.kind == "input":
        return f"input {brief(checkpoint.input)}"
    if checkpoint.failure:
        return one_line(str(checkpoint.failure))
    nodes = [each.path for each in checkpoint.interrupts] or checkpoint.finished or checkpoint.next
    tools = f" → {listing(checkpoint.next_tools)}" if checkpoint.next_tools else ""
    return one_line(", ".join(dict.fromkeys(nodes)) + tools)
