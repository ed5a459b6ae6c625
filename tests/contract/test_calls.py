"""In every engine, a call can be recorded, stubbed, failed, held, edited or sent elsewhere."""

import sqlite3
from contextlib import closing

import pytest
import pytest_asyncio

from graphdebug.debugger.session.listener import Listener, WriteChoice
from tests.contract.bench import GRAPHS, NO, YES
from tests.contract.conftest import ENGINES
from tests.support.controllers import (
    add_stub,
    back_to_decision,
    controller_on,
    controller_with_database,
    listed_calls,
    try_call,
)
from tests.support.mock_openai import MockOpenAI, call
from tests.support.policies import options_with, set_policy

pytestmark = pytest.mark.asyncio(loop_scope="session")


def clerk(request):
    results = [each["content"] for each in request["messages"] if each["role"] == "tool"]
    return [call("price", item="pen"), call("pay", amount=5), f"Done: {results[-1:]}"][
        min(len(results), 2)
    ]


class Till(Listener):
    """A run whose first branch has really paid and booked. Each test replays it."""

    def __init__(self, folder, model):
        self.folder, self.model, self.asked, self.choices = folder, model, [], []

    async def on_pending_write(self, repeat):
        self.asked.append(repeat)
        return self.choices.pop(0)

    async def replay(self, stub=None, answer=YES):
        await back_to_decision(self.controller, 1)
        if stub:
            add_stub(self.controller, *stub)
        return await self.finish(answer)

    async def finish(self, answer=YES):
        controller = self.controller
        while (stop := await controller.run()).reason == "paused":
            await controller.answer(controller.waiting().id, answer)
        return stop.reason

    async def calls(self):
        return await listed_calls(self.controller)

    @property
    def at(self):
        return self.controller.head.checkpoint

    def written(self):
        with closing(sqlite3.connect(self.folder / "books.db")) as books:
            [(rows,)] = books.execute("select count(*) from sales")
        return (self.folder / "ledger").read_text().split(), rows, (self.folder / "outbox").exists()


@pytest_asyncio.fixture(scope="module", loop_scope="session", params=ENGINES)
async def shared_till(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("till")
    target = GRAPHS / f"till_on_{request.param}.py"
    with MockOpenAI() as model, pytest.MonkeyPatch.context() as patch:
        model.respond, model.models = clerk, {"named-in-the-code", "other"}
        for name, value in {**model.environment, "CONTRACT_FOLDER": str(folder)}.items():
            patch.setenv(name, value)
        till = Till(folder, model)
        async with controller_with_database(
            folder / "runs.db", target, listener=till, folder=folder
        ) as till.controller:
            await till.controller.start("One pen")
            assert await till.finish() == "done", till.at.failure
            till.first = till.controller.head.state
            yield till


@pytest.fixture
def till(shared_till):
    shared_till.model.requests.clear()
    shared_till.asked.clear()
    set_policy(shared_till.controller, dry_run=True)
    before = shared_till.written()
    yield shared_till
    assert shared_till.written() == before


async def test_a_dry_replay_runs_tools_on_their_recorded_writes(till):
    assert await till.replay() == "done"

    state = till.controller.head.state
    assert (state["row"], state["messages"]) == (1, till.first["messages"])
    assert [(each.name, each.source) for each in await till.calls() if each.type != "model"][
        :4
    ] == [
        ("price", "live"),
        *[("ledger", "recorded")] * 2,  # Written, and then read.
        ("pay", "live"),
    ]
    assert till.model.requests == []


async def test_another_answer_never_gets_the_recorded_result(till):
    assert await till.replay(answer=NO) == "held"

    held = till.at.held
    assert (till.at.status, held.node, held.tool) == ("stopped", "book", None)
    assert held.effect.endswith("books.db: insert into sales values (?)")

    add_stub(till.controller, "node", "book", "return", {"row": 7})
    assert await till.finish() == "done"
    assert till.controller.head.state["row"] == 7


async def test_a_tool_that_needed_approval_is_held_for_other_arguments(till):
    await till.controller.seek(1)
    reply = {"tool_calls": [{"name": "pay", "args": {"amount": 6}}]}
    await try_call(till.controller, 3, reply=reply)

    assert await till.finish() == "held"
    assert (till.at.held.tool, till.at.held.effect) == ("pay", "file ledger")
    assert till.model.requests == []

    add_stub(till.controller, "tool", "pay", "return", "paid in play money")
    assert await till.finish() == "done"
    assert "play money" in till.model.requests[-1]["messages"][-1]["content"]
    sources = [(each.type, each.source) for each in await till.calls()]
    assert ("tool", "stub") in sources
    assert [source for kind, source in sources if kind == "model"][-2:] == ["stub", "live"]


async def test_catching_the_hold_does_not_help(till):
    await till.controller.seek(1)
    reply = {"tool_calls": [{"name": "mail", "args": {"text": "Hi"}}]}
    await try_call(till.controller, 1, reply=reply)

    assert await till.finish() == "held"
    assert (till.at.held.tool, till.at.held.effect) == ("mail", "file outbox")
    assert "not sent" not in str(till.controller.head.state)


async def test_a_tool_or_a_node_can_be_made_to_fail(till):
    await till.replay(stub=("tool", "pay", "fail", "the bank is down"))
    failed = next(each.event for each in await till.calls() if each.name == "pay")
    assert (failed.origin, "the bank is down" in failed.error) == ("stub", True)

    assert await till.replay(stub=("node", "book", "fail", "no ink")) == "failed"
    assert str(till.at.failure) == "book: StubbedFailure: no ink"


async def test_a_call_is_sent_again_with_another_model_and_prompt(till):
    await till.controller.seek(1)
    last = [each.number for each in await till.calls() if each.type == "model"][-1]
    await try_call(till.controller, last, model="other", system="Be brief.")
    await till.finish()

    [request] = till.model.requests
    systems = [each["content"] for each in request["messages"] if each["role"] == "system"]
    assert (request["model"], systems) == ("other", ["Be brief."])
    sent = [each for each in await till.calls() if each.type == "model"][-1]
    assert sent.event.edited == ("model", "system")


async def test_a_replay_asks_before_each_effect(till):
    set_policy(till.controller, dry_run=None, can_ask=True)
    till.choices = [WriteChoice("recorded"), WriteChoice("return", {"row": 9})]

    assert await till.replay() == "done"
    assert [(each.name, each.type) for each in till.asked] == [("pay", "tool"), ("book", "node")]
    assert till.asked[0].arguments == {"amount": 5}
    assert till.asked[0].is_recorded and "5" in "".join(till.asked[0].write)
    assert till.controller.head.state["row"] == 9


@pytest.mark.sampled("native", "langgraph")
@pytest.mark.long
async def test_model_changes_every_chat_request(till):
    other = Till(till.folder, till.model)
    async with controller_on(
        till.controller.store, "1.1", options_with(dry_run=True), other, model="other"
    ) as other.controller:
        await other.replay()

    assert [each["model"] for each in till.model.requests] == ["other"] * 3
