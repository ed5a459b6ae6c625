import pytest

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.errors import UsageError
from graphdebug.core.graph import Graph
from graphdebug.debugger.forms import form_for, offers_of
from graphdebug.debugger.forms.accepting import accept
from graphdebug.debugger.parsing.user_input import parse_user_input
from graphdebug.debugger.queries.questions import form_of
from tests.langgraph_engine.cases import EXPECTED, case_file

MIDDLEWARE = {
    "action_requests": [{"name": "refund", "args": {"amount": 80}}, {"name": "ask", "args": {}}],
    "review_configs": [
        {"action_name": "refund", "allowed_decisions": ["approve", "edit", "reject"]},
        {"action_name": "ask", "allowed_decisions": ["reject", "respond"]},
    ],
}
INBOX = {
    "action_request": {"action": "send", "args": {"to": "ada"}},
    "config": {
        "allow_accept": True,
        "allow_edit": True,
        "allow_respond": False,
        "allow_ignore": True,
    },
}


def form_with(payload, schema=None):
    return form_for(Interrupt("id", "gate", payload, schema=schema), Graph("langgraph", "graph"))


def sent(form, text):
    return accept(form, parse_user_input(text), "gate").value


def test_the_middleware_offers_each_action_exactly_its_own_decisions():
    form = form_with(MIDDLEWARE)
    assert (form.source, form.origin) == ("known", "HumanInTheLoopMiddleware")
    offers = {offer.label: offer.value["decisions"] for offer in offers_of(form)}
    firsts, seconds = ("approve", "edit", "reject"), ("reject", "respond")
    assert list(offers) == [f"{first}, {second}" for first in firsts for second in seconds]
    assert offers["edit, respond"] == [
        {"type": "edit", "edited_action": {"name": "refund", "args": {"amount": 80}}},
        {"type": "respond", "message": "<placeholder>"},
    ]
    assert sent(form, "reject") == {"decisions": [{"type": "reject"}, {"type": "reject"}]}
    reasoned = '{"decisions": [{"type": "reject", "message": "Too much"}, {"type": "reject"}]}'
    assert sent(form, reasoned)["decisions"][0]["message"] == "Too much"


@pytest.mark.parametrize(
    "typed",
    [
        "approve",
        '{"decisions": [{"type": "approve"}]}',
        '{"decisions": [{"type": "approve"}, {"type": "respond"}]}',
        '{"decisions": [{"type": "edit"}, {"type": "reject"}]}',
        '[{"type": "approve"}, {"type": "reject"}]',
    ],
)
def test_the_middleware_refuses_what_the_payload_does_not_allow(typed):
    with pytest.raises(UsageError, match=r"^gate "):
        sent(form_with(MIDDLEWARE), typed)


@pytest.mark.parametrize("payload", [INBOX, [INBOX]])
def test_agent_inbox(payload):
    form = form_with(payload)
    assert {offer.label: offer.value for offer in offers_of(form)} == {
        "accept": [{"type": "accept", "args": None}],
        "edit": [{"type": "edit", "args": {"action": "send", "args": {"to": "ada"}}}],
        "ignore": [{"type": "ignore", "args": None}],
    }
    assert sent(form, "reject") == [{"type": "ignore", "args": None}]
    with pytest.raises(UsageError, match="response"):
        sent(form, '[{"type": "response", "args": "No"}]')


def test_ask_user():
    question = {"question": "Colour?", "choices": [{"value": "red"}]}
    form = form_with({"type": "ask_user", "tool_call_id": "1", "questions": [question]})
    values = [offer.value for offer in offers_of(form)]
    assert {"answers": ["red"]} in values and {"status": "cancelled"} in values
    assert sent(form, '{"answers": ["teal"]}') == {"answers": ["teal"]}


@pytest.mark.parametrize(
    "payload",
    [
        {"action_requests": [], "review_configs": []},
        {"action_requests": "x", "review_configs": None},
        {"action_requests": [{"name": "a"}], "review_configs": [{"action_name": "b"}]},
        {"action_request": {}, "config": {}},
        [INBOX, 7],
        {"type": "tool_approval", "args": {}},
        None,
    ],
)
def test_a_lookalike_is_not_taken_for_a_convention(payload):
    assert form_with(payload).source == "none"


def test_a_declared_schema_comes_before_a_convention():
    form = form_with(INBOX, {"type": "string"})
    assert (form.source, sent(form, "1234")) == ("declared", "1234")


@pytest.mark.long
async def test_the_real_middleware_takes_what_its_form_sends(open_controller):
    controller = await open_controller(case_file("agent_middleware"))
    await controller.start(EXPECTED["agent_middleware"]["input"])
    await controller.run()
    form = await form_of(controller.history, controller.head.checkpoint, controller.waiting())
    edit = next(offer.value for offer in offers_of(form) if offer.label == "edit")
    edit["decisions"][0]["edited_action"]["args"]["amount"] = 30
    await controller.answer(controller.waiting().id, edit)
    await controller.run()
    assert controller.head.state["messages"][2]["content"] == "refunded 30"
