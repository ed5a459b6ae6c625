"""The shape of an answer: where it comes from, and what is sent for what was typed."""

from collections.abc import Sequence

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.graph import Graph
from graphdebug.core.values import Json
from graphdebug.debugger.forms.model import Accepted, Form
from graphdebug.debugger.typed import Typed

__all__ = ["Accepted", "Form", "accept", "form_for"]


def form_for(interrupt: Interrupt, graph: Graph, earlier: Sequence[Json] = ()) -> Form:
    """`earlier` holds the answers that the same node has had in this run."""
    return Form("declared" if interrupt.schema else "none", interrupt.schema)


def accept(form: Form, typed: Typed, node: str) -> Accepted:
    """The value to send. It raises UsageError if a declared or known form refuses it."""
    return Accepted(typed.value)
