import pytest

from tests.agents.test_openai_agents import events
from tests.contract.loops.bench import APPROVE, REJECT
from tests.contract.loops.model import results_in
from tests.support.controllers import output_of, refused
from tests.support.mock_openai import Reply, call
from tests.support.policies import set_policy
from tests.support.screen import using

pytestmark = pytest.mark.long


async def test_each_kind_of_answer(model, project, open_controller):
    controller = await open_controller("files.py", config={"model_settings": {"seed": 7}})
    calls = [(name, {"path": "a"}) for name in ("update", "delete", "scan")]
    model.script(call("update", path="?"), Reply(calls=calls))
    await controller.start("Clean up")
    await controller.run()
    pause = controller.head.checkpoint
    assert model.requests[0]["seed"] == 7
    asked = {each.node: each for each in pause.interrupts}
    assert asked["update"].payload["metadata"] == {"reason": "protected"}
    for node, answer in [("scan", APPROVE), ("delete", {"type": "edit", "args": {"path": 1}})]:
        with refused(node):
            await controller.answer(asked[node].id, answer)

    async def told_after(**answers):
        await controller.seek(1, pause.step, fork=True)
        for node, answer in answers.items():
            await controller.answer(asked[node].id, answer)
            await controller.run()
        return controller.head.state["messages"][-4:-1]

    def contents(messages):
        return {each["name"]: each["content"] for each in messages}

    edit = {"type": "edit", "args": {"path": "b"}}
    told = await told_after(update=APPROVE, delete=edit, scan={"type": "respond", "result": [1]})
    assert contents(told) == {"update": "updated a", "delete": "deleted b", "scan": [1]}
    assert "Name a file." in results_in(model.requests[-1])[0]
    assert (project.folder / "trace").read_text().split() == ["update"] * 3

    supplied, retry = {"type": "respond", "result": "kept"}, {"type": "retry", "message": "Later."}
    told = await told_after(update=REJECT, delete=supplied, scan=retry)
    assert contents(told) == {"update": "Too much.", "delete": "kept", "scan": "Later."}

    # A tool that asks for itself asks again in a dry run, and then gets its recording.
    set_policy(controller, dry_run=True)
    await controller.seek(1, 0, fork=True)
    assert (await controller.run()).reason == "paused"
    assert contents(await told_after(update=APPROVE, delete=REJECT, scan=retry))["update"]
    assert (project.folder / "updates").read_text() == "a\n"
    set_policy(controller, dry_run=None)

    model.script(call("tidy"), call("delete", path="c"), call("final_result", changed=2))
    await controller.start("Tidy")
    await controller.run()
    [lost] = await events(controller, "warning")
    assert (lost.node, lost.text[:40]) == ("tidy", "janitor waits for an answer about delete")
    assert controller.head.state["output"] == {"changed": 2}
    assert output_of(controller) == '{"changed":2}'


async def test_the_screen_names_what_waits_and_offers_no_goto(model, project, monkeypatch):
    monkeypatch.chdir(project.folder)
    model.script(Reply(calls=[("delete", {"path": name}) for name in "ab"]), "Done.")
    async with using("files.py", input="Clean up", size=(140, 45)) as user:
        await user.see("stopped before")
        await user.do("c", "◆ delete ×2 ", "nothing chosen yet", "send to all", gone=["go to"])
        await user.do("1 ctrl+o", "1.1 · done", "approve ×2")
        await user.see("tool      delete path: b, force: false")
