import json

import pytest

from tests.contract.loops.bench import APPROVE
from tests.support.controllers import edit, output_of, refused
from tests.support.mock_openai import Reply, call

pytestmark = pytest.mark.long

VISITOR = {"visitor": "ada"}
TO_THE_CASHIER = (
    *("polite", call("jam"), Reply(calls=[("stamp", "A1")]), call("transfer_to_billing")),
    *(call("ask_cashier", input="Pay"), call("pay", amount=5)),
)


async def events(controller, kind):
    return [e for _, e in await controller.history.events(controller.branch) if e.kind == kind]


async def test_handoffs_guardrails_and_sub_agents(model, project, open_controller):
    trace = project.folder / "trace"
    config = {"max_turns": 20, "model_settings": {"temperature": 0.5}}
    controller = await open_controller("office.py", context=VISITOR, config=config)
    model.script(*TO_THE_CASHIER)
    await controller.start("Pay me")
    await controller.run()
    asked, pause = controller.waiting(), controller.head.checkpoint.step
    assert (asked.path, controller.head.state["agent"]) == ("ask_cashier/pay", "billing")
    assert model.requests[-1]["temperature"] == 0.5
    assert (await events(controller, "tool"))[0].error == "OSError: paper jam"
    with refused("approve"):
        await controller.answer(asked.id, {"type": "edit", "args": {"amount": 1}})
    await controller.answer(asked.id, APPROVE)
    await controller.run()
    end = controller.head.state
    assert "5 to ada after 1 handoff" in output_of(controller)
    assert trace.read_text().split() == ["jam", "stamp", "handoff", "pay"]
    assert "polite" not in json.dumps(end["messages"])

    # Catching up runs neither the handoff nor a tool, and what the handoff counted is kept.
    sent = len(model.requests)
    await controller.seek(1, pause, fork=True)
    await controller.answer(asked.id, APPROVE)
    await controller.run()
    assert (controller.head.state, len(model.requests)) == (end, sent)
    assert trace.read_text().split()[4:] == ["pay"]

    await controller.start("Thanks")
    assert controller.head.checkpoint.next == ("billing",)

    # A tool that has written is one step, whatever it runs.
    await controller.seek(1, 0, fork=True)
    await edit(controller, "messages[0].content=File it")
    model.script("polite", call("file_and_ask", question="Pay?"), call("pay", amount=1))
    await controller.run(3)
    assert controller.head.checkpoint.finished == ("file_and_ask/cashier", "file_and_ask")
    [lost] = await events(controller, "warning")
    assert (lost.node, lost.text[:38]) == ("file_and_ask", "cashier waits for an answer about pay,")

    await controller.seek(1, 0, fork=True)
    await edit(controller, "messages[0].content=Oi")
    model.script("rude")
    await controller.run()
    assert "InputGuardrailTripwireTriggered" in controller.head.checkpoint.failure.message


@pytest.mark.wide
async def test_another_path_is_refused_with_nothing_lost(model, project, open_controller):
    controller = await open_controller("office.py:reception", context=VISITOR)
    model.script(*TO_THE_CASHIER)
    await controller.start("Pay me")
    await controller.run()
    file, pause = project.folder / "office.py", controller.head.checkpoint
    source = file.read_text()
    file.write_text(source.replace("input_guardrails=[is_polite],", ""))
    await controller.reload()
    with refused("reception's model call where it had doorman's model"):
        await controller.answer(controller.waiting().id, APPROVE)
    assert (await controller.history.load(1)).checkpoint == pause

    file.write_text(source)
    await controller.reload()
    await controller.answer(controller.waiting().id, APPROVE)
    assert (await controller.run()).reason == "done"


def test_a_missing_context_names_its_type_and_the_option(model, project):
    refusal = project.report("run", "office.py", "--input", "Hi", status=2)["error"]
    assert "context as Office" in refusal and "--context" in refusal


def test_an_untested_major_version_is_refused(model, project, monkeypatch):
    project.write("site/openai_agents-1.0.dist-info/METADATA", "Name: openai-agents\nVersion: 1.0")
    monkeypatch.setenv("PYTHONPATH", str(project.folder / "site"))
    refusal = project.report("map", "office.py", status=2)["error"]
    assert "SDK 1.0: that major version has not been tested" in refusal
