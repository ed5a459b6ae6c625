"""The form for an interrupt of a stored run."""

from graphdebug.core.checkpoints import Checkpoint, Interrupt
from graphdebug.debugger.forms import Form, form_for
from graphdebug.store.history import History

_REMEMBERED_DECISIONS = 50


async def form_of(history: History, checkpoint: Checkpoint, interrupt: Interrupt) -> Form:
    """`checkpoint` is the one that holds `interrupt`."""
    graph = await history.graph(checkpoint.code)
    decisions = [] if interrupt.schema else await history.all_decisions(_REMEMBERED_DECISIONS)
    earlier = [each.answer for each in decisions if _is_same_call(each.interrupt, interrupt)]
    return form_for(interrupt, graph, earlier)


def _is_same_call(one: Interrupt, other: Interrupt) -> bool:
    """A node with two `interrupt()` calls asks two different things."""
    lines = [[frame.at for frame in each.stack] for each in (one, other)]
    return one.path == other.path and lines[0] == lines[1]
