"""Forms: the shape of the answer that an interrupt wants, and the value sent for what is typed.

This package works from stored data. It never imports or runs the user's code.
"""

from collections.abc import Sequence

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.engine_specs import SCRIPT
from graphdebug.core.graph import Graph
from graphdebug.core.values import Json
from graphdebug.debugger.forms.checking import hint
from graphdebug.debugger.forms.known import known_form
from graphdebug.debugger.forms.model import Accepted, Form, takes_only_objects
from graphdebug.debugger.forms.offers import Offer, label_of, made_up_answer, offers_of

__all__ = [
    "Accepted",
    "Form",
    "Offer",
    "binding_form",
    "form_for",
    "hint",
    "label_of",
    "made_up_answer",
    "offers_of",
]


def binding_form(interrupt: Interrupt, graph: Graph) -> Form | None:
    """Returns the form if it can refuse or fill in an answer. Other forms only give advice."""
    if form := _stated_form(interrupt, graph):
        return form
    return form_for(interrupt, graph) if takes_only_objects(graph) else None


def form_for(interrupt: Interrupt, graph: Graph, earlier: Sequence[Json] = ()) -> Form:
    """Returns the interrupt's form. `earlier` holds the same node's other answers in this run."""
    if graph.engine == SCRIPT:
        from graphdebug.debugger.forms.inferred.prompts import (
            prompt_form,  # As for `inferred` below.
        )

        return prompt_form(interrupt, graph)
    if form := _stated_form(interrupt, graph):
        return form
    from graphdebug.debugger.forms.inferred import inferred_form  # Most commands never need it.

    return inferred_form(interrupt, graph, earlier)


def _stated_form(interrupt: Interrupt, graph: Graph) -> Form | None:
    if known := known_form(interrupt, graph):
        return known
    if interrupt.schema:
        return Form("declared", interrupt.schema, "the interrupt's schema")
    return None
