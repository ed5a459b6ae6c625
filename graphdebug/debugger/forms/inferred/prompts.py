"""The form of a script's prompt. Its answer is a line of text, and its choices are a guess."""

import re
from dataclasses import replace

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.graph import Graph
from graphdebug.debugger.forms.inferred import inferred_form
from graphdebug.debugger.forms.inferred.syntax import last_name, waiting_call
from graphdebug.debugger.forms.model import Form
from graphdebug.debugger.forms.offers import SOMETHING_ELSE
from graphdebug.debugger.forms.shapes import OPEN, TRIES

_LINE = {"type": "string", "minLength": 0}
# As in [y/N], (yes/no), [y/*] and click's (red, green).
_LISTED = re.compile(r"[\[(] ?([\w'\"-]{1,30}(?:(?: ?[/|] ?|, )[\w'\"*-]{1,30})+) ?[\])]")
_INITIALS = re.compile(r"[\[(](\w)[\])][a-z]+")
_BARE = re.compile(r"\b(y/n|yes/no)\b", re.IGNORECASE)
_NOT_CHOICES = re.compile(r"(?i)[dmy]{2,4}(/[dmy]{2,4})+|[\d/]+/\d\d+|e\.g.*")


def prompt_form(interrupt: Interrupt, graph: Graph) -> Form:
    payload = interrupt.payload
    if payload.get("password"):
        return Form("known", _LINE | {"format": "password"}, "a prompt", takes_line=True)
    if choices := payload.get("choices") or _choices_in(payload):
        schema = {"type": "string", "enum": [each for each in choices if each != "*"], OPEN: True}
        schema |= {TRIES: [SOMETHING_ELSE]} if "*" in choices else {}
        return Form("inferred", schema, "from the prompt", takes_line=True)
    # Only `input` gives the script the very text that was typed.
    call = waiting_call(interrupt.stack[0], "", None) if interrupt.stack else None
    if call and last_name(call.func) == "input":
        form = inferred_form(interrupt, graph, ())
        if form.schema and form.schema.get("type") == "string" and "enum" in form.schema:
            return replace(form, takes_line=True)
    return Form("known", _LINE, "a prompt", takes_line=True)


def _choices_in(payload: dict[str, str]) -> list[str]:
    text = payload["prompt"]
    if not re.search(r"\w", text):  # The question is just above it.
        text = "\n".join(payload["printed"].rstrip().split("\n")[-2:])
    if len(initials := _INITIALS.findall(text)) > 1:
        return [each.lower() for each in initials]
    listed = [x for x in _LISTED.findall(text) or _BARE.findall(text) if not _NOT_CHOICES.match(x)]
    words = [word.strip(" '\"") for word in re.split("[/|,]", listed[-1])] if listed else []
    # A capital among small letters only marks the default.
    marks_default = sum(word.isupper() for word in words) == 1
    return [word.lower() if marks_default else word for word in words]
