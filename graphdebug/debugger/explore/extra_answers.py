"""The answers that the user adds to an exploration, as in `--try NODE=V`."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.errors import UsageError
from graphdebug.core.graph import Graph, Node
from graphdebug.core.text import listing, one_line
from graphdebug.debugger.forms import Form, Offer, label_of
from graphdebug.debugger.forms.accepting import accept
from graphdebug.debugger.forms.inferred import foreseen_forms
from graphdebug.debugger.parsing.user_input import UserInput, read_user_input

_MAX_NODES_LISTED = 30


@dataclass(slots=True)
class _ExtraAnswer:
    text: str
    nodes: list[Node]
    user_input: UserInput
    was_sent: bool = False
    remark: str = ""


class ExtraAnswers:
    def __init__(self, texts: Sequence[str], graph: Graph) -> None:
        """Parses each `NODE=V`. Raises UsageError for any fault that shows without a run."""
        self._extra_answers = [_parse(text, graph) for text in texts]
        for each in self._extra_answers:
            forms = [form for node in each.nodes for form in foreseen_forms(node) or [Form("none")]]
            refusals = [_refusal(form, each) for form in forms]
            if all(refusals):
                raise UsageError(refusals[0])

    def offers(self, interrupt: Interrupt, form: Form) -> list[Offer]:
        """Returns the extra answers that fit this interrupt.

        Raises UsageError if the form refuses one that can't be meant for another question.
        """
        offers = []
        for each in self._extra_answers:
            if not any(node.path == interrupt.path for node in each.nodes):
                continue
            if refusal := _refusal(form, each):
                if not (each.was_sent or _has_several_questions(each.nodes)):
                    raise UsageError(refusal)
                if not each.was_sent:
                    each.remark = refusal
                continue
            accepted = accept(form, each.user_input, interrupt.node)
            each.was_sent = True
            each.remark = f"--try {each.text}: {accepted.warning}" if accepted.warning else ""
            offers.append(Offer(label_of(form, accepted.value), accepted.value))
        return offers

    def warnings(self) -> list[str]:
        unasked = "--try {} was not sent: that node asked nothing"
        return [
            each.remark or unasked.format(each.text)
            for each in self._extra_answers
            if each.remark or not each.was_sent
        ]


def _parse(text: str, graph: Graph) -> _ExtraAnswer:
    shown = one_line(text, 60)
    if "=" not in text:
        raise UsageError(f"--try {shown} has no answer. Write it as in --try review=approved")
    # Both a node's name and an answer may hold "=".
    for split in (index for index, character in enumerate(text) if character == "="):
        name = text[:split]
        nodes = [node for node in graph.nodes if node.path == name]
        nodes = nodes or [node for node in graph.nodes if name in (node.name, *node.tools)]
        if nodes:
            return _ExtraAnswer(shown, nodes, read_user_input(text[split + 1 :]))
    paths = [one_line(node.path, 60) for node in graph.nodes]
    if len(paths) > _MAX_NODES_LISTED:
        paths[_MAX_NODES_LISTED:] = ["more"]
    raise UsageError(f"--try {shown} names no node of {graph.name}. It has {listing(paths)}")


def _refusal(form: Form, each: _ExtraAnswer) -> str:
    try:
        accept(form, each.user_input, each.nodes[0].name)
    except UsageError as error:
        return f"--try {each.text}: {error.message}"
    return ""


def _has_several_questions(nodes: list[Node]) -> bool:
    return len(nodes) > 1 or len(foreseen_forms(nodes[0])) > 1
