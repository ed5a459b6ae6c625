"""The shape of an answer: where it comes from, and what is sent for what was typed.

All of it works from stored data. It never imports or runs the user's code.
"""

from collections.abc import Sequence

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.graph import Graph
from graphdebug.core.values import Json
from graphdebug.debugger.forms.hints import hint
from graphdebug.debugger.forms.known import known_form
from graphdebug.debugger.forms.model import Accepted, Form
from graphdebug.debugger.forms.offers import Offer, choices, label_of, made_up_answer

__all__ = [
    "Accepted",
    "Form",
    "Offer",
    "binding_form",
    "choices",
    "form_for",
    "hint",
    "label_of",
    "made_up_answer",
]


def binding_form(interrupt: Interrupt) -> Form | None:
    """Returns the known or declared form, if there is one. Only these can refuse an answer."""
    if known := known_form(interrupt):
        return known
    return (
        Form("declared", interrupt.schema, "the interrupt's schema") if interrupt.schema else None
    )


def form_for(interrupt: Interrupt, graph: Graph, earlier: Sequence[Json] = ()) -> Form:
    """`earlier` holds the answers that the same node has had in this run."""
    if form := binding_form(interrupt):
        return form
    from graphdebug.debugger.forms.inferred import inferred_form  # Most commands never need it.

    return inferred_form(interrupt, graph, earlier)
