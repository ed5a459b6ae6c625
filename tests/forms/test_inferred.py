import asyncio
from pathlib import Path

import pytest

from graphdebug.debugger.forms import form_for, hint, offers_of
from graphdebug.debugger.forms.accepting import accept
from graphdebug.debugger.parsing.user_input import parse_user_input
from tests.forms.gates import GATES, PLANS
from tests.support.controllers import controller_with_database

ELSE = "<anything else>"
OFFERS = {
    "by_key": [
        {"action": "approve"},
        {"action": "edit", "text": "<placeholder>"},
        {"action": ELSE},
    ],
    "in_a_tuple": ["y", "yes", ELSE],
    "in_a_constant": ["y", "yes", ELSE],
    "by_truth": [True, False],
    "silence_is_yes": [{"approved": True}, {"approved": False}],
    "with_a_default": [{"action": "approve"}, {"action": "reject"}],
    "by_match": ["ship", "hold", ELSE],
    "by_table": ["small", "large"],
    "by_enum": ["slow", "fast"],
    "by_amount": [100, 101],
    "in_a_helper": [{"decision": "ok"}, {"decision": ELSE}],
    "asked_by_a_helper": ["go", ELSE],
    "in_a_later_node": ["publish", ELSE],
    "in_a_router": ["retry", ELSE],
    "listed_under_any_name": ["oak", "ash"],
    "listed_as_objects": [{"choice": "send"}, {"choice": "bin"}],
    "listed_in_prose": ["yes", "no"],
    "listed_but_read_as_truth": [True, False],
    "picks_an_object": PLANS,
    "picks_under_a_key": [{"plan": plan} for plan in PLANS],
    "picks_a_pair": [["basic", 5], ["pro", 20]],
    "edits_an_object": [],
    "only_rejects": ["approve", "reject"],
    "only_objects": [{"action": "APPROVED"}, {"action": "DENIED"}, {"action": "EDIT"}],
    "by_a_refusing_flag": [{"rejected": False}, {"rejected": True}],
    "used_as_text": [],
    "unread": [],
}


@pytest.fixture(scope="module")
def form_at(tmp_path_factory):
    """Each gate's form, from what a real run stored."""

    async def ask_each():
        database, folder = tmp_path_factory.mktemp("forms") / "runs.db", Path(__file__).parent
        async with controller_with_database(database, "gates.py", folder=folder) as controller:
            await controller.start({})
            await controller.run()
            step, asked = controller.head.checkpoint.step, {}
            for gate in GATES:
                await controller.seek(1, step)
                await controller.answer(controller.waiting().id, gate.__name__)
                await controller.run()
                asked[gate.__name__] = controller.waiting()
            return asked, await controller.history.graph(controller.head.checkpoint.code)

    asked, graph = asyncio.run(ask_each())
    return lambda gate, earlier=(): form_for(asked[gate], graph, earlier)


@pytest.mark.parametrize("gate", [gate.__name__ for gate in GATES])
def test_the_choices_of_a_gate(gate, form_at):
    assert [offer.value for offer in offers_of(form_at(gate))] == OFFERS[gate]


def test_a_form_says_that_it_is_a_guess_and_from_what(form_at):
    form = form_at("in_a_router")
    assert (form.source, form.origin) == ("inferred", "from the source")
    [line] = form.evidence
    assert 'state.routed == "retry"' in line.text
    assert Path(line.file).read_text().splitlines()[line.line - 1].strip() == line.text
    assert hint(form) == '"retry" | anything else (a guess)'
    assert form_at("listed_under_any_name").origin == "from the payload"
    assert (form_at("unread").source, hint(form_at("unread"))) == ("none", "text or JSON")


def test_earlier_answers_only_fill_in_what_nothing_else_shows(form_at):
    form = form_at("unread", [{"name": "Ada"}])
    assert form.origin == "from earlier answers"
    assert [offer.value for offer in offers_of(form)] == [{"name": "Ada"}]
    assert form_at("in_a_tuple", ["ys"]) == form_at("in_a_tuple")


@pytest.mark.parametrize(
    ("gate", "typed", "sent", "warning"),
    [
        ("in_a_tuple", "yes", "yes", ""),
        ("in_a_tuple", "yse", "yse", "it is sent as typed"),
        ("by_truth", "no", "no", "counts as true"),
        ("by_truth", "false", False, ""),
        ("by_key", "approve", "approve", 'Did you mean {"action": "approve"}?'),
        ("silence_is_yes", '{"aproved": false}', {"aproved": False}, "aproved"),
        ("used_as_text", "1234", "1234", ""),
        ("unread", "1234", 1234, ""),
    ],
)
def test_a_guess_warns_but_never_changes_an_answer(gate, typed, sent, warning, form_at):
    accepted = accept(form_at(gate), parse_user_input(typed), gate)
    assert (accepted.value, type(accepted.value)) == (sent, type(sent))
    assert warning in accepted.warning and bool(warning) == bool(accepted.warning)
