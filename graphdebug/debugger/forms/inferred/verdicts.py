"""Tells the words that let a graph go on from those that turn it down."""

import re

from graphdebug.core.values import Json

_OPPOSITES = {
    "reject": "approve",
    "rejected": "approved",
    "deny": "approve",
    "denied": "approved",
    "refuse": "accept",
    "refused": "accepted",
    "decline": "accept",
    "declined": "accepted",
    "cancel": "continue",
    "canceled": "confirmed",
    "cancelled": "confirmed",
    "abort": "continue",
    "stop": "continue",
    "no": "yes",
    "n": "y",
}
_APPROVALS = {*_OPPOSITES.values(), "allow", "confirm", "ok", "proceed"}
_REVISIONS = {"edit", "modify", "retry", "revise"}
NAMED_AS_APPROVAL = re.compile(r"approv|confirm|accept|proceed|allow|^ok$", re.I)
NAMED_AS_REFUSAL = re.compile(r"reject|den(y|ied)|refus|declin|cancel|abort", re.I)


def approval_among(choices: list[Json]) -> str | None:
    return next((each for each in choices if str(each).lower() in _APPROVALS), None)


def is_refusal(choice: Json) -> bool:
    return str(choice).lower() in _OPPOSITES


def word_for_else(choices: list[Json]) -> str | None:
    """Names the `else` of a gate that looks only for objections: `approve` beside `reject`."""
    refusals = [each for each in choices if is_refusal(each)]
    others = {str(each).lower() for each in choices if not is_refusal(each)}
    if not refusals or others - _REVISIONS:
        return None
    word = _OPPOSITES[refusals[0].lower()]
    if refusals[0].isupper():
        return word.upper()
    return word.title() if refusals[0].istitle() else word
