"""The worker takes steps before the debugger has stored the last, and nothing else shows it."""

import asyncio
import sys
import time

import pytest

from graphdebug.core.limits import MAX_LEAD
from graphdebug.debugger.session.breakpoints import Breakpoints
from graphdebug.debugger.session.listener import Listener, WriteChoice
from tests.support.graphs import marks, wait_until
from tests.support.policies import options_with, set_policy

STEPS = 30
LOOP = """
import ctypes, logging, os, time

from pydantic import BaseModel

from {framework} import END, START, StateGraph

logging.getLogger("steps").addHandler(logging.FileHandler("begun"))  # A log is no write.
LEDGER = os.open("ledger", os.O_WRONLY | os.O_APPEND | os.O_CREAT)


class State(BaseModel):
    n: int = 0


def ask_model(n):
    from openai import OpenAI

    messages = [{{"role": "user", "content": str(n)}}]
    OpenAI().chat.completions.create(model="mock-model", messages=messages)


def pay(n):
    with open("ledger", "a") as ledger:
        print(n, file=ledger)


def pay_in_c(n):
    ctypes.CDLL(None).write(LEDGER, b"%02d\\n" % n, 3)


def work(state):
    n = state.n + 1
    logging.getLogger("steps").warning(n)
    {body}
    return {{"n": n}}


graph = StateGraph(State).add_node("work", work).add_edge(START, "work")
graph.add_conditional_edges("work", lambda s: "work" if s.n < {steps} else END, ["work", END])
"""


class Lagging(Listener):
    """Keeps the debugger at step 1 until the worker has begun step `until`, and then acts."""

    def __init__(self, project, until, act=lambda: None):
        self._file, self._until, self._act = project.folder / "begun", until, act
        self.asked = []

    def on_checkpoint(self, loaded, events):
        if loaded.checkpoint.step == 1:
            wait_until(lambda: self._until in marks(self._file))
            time.sleep(0.2)  # Time for it to go too far.
            self.seen = self._act()

    async def on_pending_write(self, repeat):
        self.asked.append(repeat)
        return WriteChoice("run" if len(self.asked) == 1 else "hold")


@pytest.fixture(params=["graphdebug", "langgraph.graph"])
def started(request, project, open_controller):
    async def start(body, listener=None, options=None):
        project.write("flow.py", LOOP.format(framework=request.param, body=body, steps=STEPS))
        controller = await open_controller("flow.py", options or options_with(), listener)
        await controller.start({})
        return controller

    return start


def begun(project):
    return marks(project.folder / "begun")


def paid(project):
    return marks(project.folder / "ledger")


async def test_its_lead_is_bounded_and_each_step_keeps_its_own_output(project, started):
    lagging = Lagging(project, 1 + MAX_LEAD, lambda: begun(project))
    controller = await started('print(n); os.write(2, b"raw %d" % n)', lagging)
    assert (await controller.run()).reason == "done"
    assert max(lagging.seen) == 1 + MAX_LEAD
    events = await controller.history.events(controller.branch)
    printed = {(step, event.text) for step, event in events if event.kind == "print"}
    assert printed == {(n, text) for n in range(1, STEPS + 1) for text in (f"{n}", f"raw {n}")}


async def test_nothing_is_paid_for_until_the_earlier_steps_are_stored(project, started, mock_model):
    lagging = Lagging(project, 4, lambda: (len(mock_model.requests), begun(project)))
    controller = await started("n in (1, 4, 5) and ask_model(n)", lagging)
    await controller.run()
    assert lagging.seen == (1, [1, 2, 3, 4])
    history = controller.history
    events = [each for each in await history.events(1) if each[1].kind == "model"]
    calls = [await history.call_of(1, step, event) for step, event in events]
    assert [call.step for call in calls] == [1, 4, 5]
    assert [call.request["messages"][0]["content"] for call in calls] == ["1", "4", "5"]


async def test_nothing_is_written_until_the_earlier_steps_are_stored(project, started):
    lagging = Lagging(project, 4, lambda: paid(project))
    controller = await started("n in (4, 6) and pay(n)", lagging)
    await controller.run()
    assert (lagging.seen, paid(project)) == ([], [4, 6])


async def test_a_stop_keeps_the_steps_that_it_has_taken_and_begins_no_other(project, started):
    controller = await started("n == 4 and pay(n)", Lagging(project, 4, lambda: controller.stop()))
    assert (await controller.run()).reason == "stopped"
    assert controller.head.state["n"] == 4 and begun(project) == [1, 2, 3, 4]
    await controller.run()
    assert begun(project) == list(range(1, STEPS + 1)) and paid(project) == [4]


async def test_a_stop_kills_a_slow_step_and_keeps_those_before_it(project, started):
    lagging = Lagging(project, 4, lambda: controller.stop())
    controller = await started("n == 4 and time.sleep(600)", lagging)
    assert (await controller.run()).reason == "stopped"
    assert controller.head.state["n"] == 3


async def test_the_steps_before_its_death_are_kept(project, started):
    controller = await started("n == 4 and os._exit(3)", Lagging(project, 4))
    assert (await controller.run()).reason == "failed"
    assert controller.head.state["n"] == 3 and begun(project) == [1, 2, 3, 4]


async def test_it_keeps_to_the_step_limit(project, started):
    controller = await started("pass", Lagging(project, 5), options_with(max_steps=5))
    assert (await controller.run()).reason == "limit"
    assert controller.head.state["n"] == max(begun(project)) == 5


async def test_a_breakpoint_that_is_set_during_a_step_stops_after_it(project, store, started):
    controller = await started('while n == 4 and not os.path.exists("go"): time.sleep(0.01)')
    controller.breakpoints = await Breakpoints.load(store, controller.launch)
    running = asyncio.create_task(controller.run())
    await asyncio.to_thread(wait_until, lambda: controller.head.state.get("n") == 3)
    await controller.breakpoints.add("condition", "n == 4")
    project.write("go", "")
    assert (await running).reason == "breakpoint"
    assert controller.head.state["n"] == max(begun(project)) == 4


async def test_a_dry_run_that_is_turned_on_holds_the_next_steps_write(project, started):
    lagging = Lagging(project, 4, lambda: set_policy(controller, dry_run=True))
    controller = await started("n >= 4 and pay(n)", lagging)
    assert (await controller.run()).reason == "held"
    assert paid(project) == [4]


@pytest.mark.skipif(sys.platform != "linux", reason="the kernel's guard needs Linux")
async def test_a_write_in_c_is_asked_about_in_its_own_step(project, started):
    lagging, options = Lagging(project, 1), options_with(branch="rerun", can_ask=True)
    # Under that guard, even a log waits for the debugger.
    controller = await started("logging.disable(); n in (4, 5) and pay_in_c(n)", lagging, options)
    assert (await controller.run()).reason == "held"
    assert controller.head.state["n"] == 4 and paid(project) == [4] and len(lagging.asked) == 2
