"""Finds the answer form for an interrupt of a stored run."""

from graphdebug.core.checkpoints import Checkpoint, Interrupt
from graphdebug.debugger.forms import Form, form_for
from graphdebug.store.history import History

_REMEMBERED_DECISIONS = 50


async def form_of(history: History, checkpoint: Checkpoint, interrupt: Interrupt) -> Form:
    """Returns the form for `interrupt`, which `checkpoint` holds."""
    graph = await history.graph(checkpoint.code)
    decisions = [] if interrupt.schema else await history.all_decisions(_REMEMBERED_DECISIONS)
    earlier = [each.answer for each in decisions if each.interrupt.call_site == interrupt.call_site]
    return form_for(interrupt, graph, earlier)
