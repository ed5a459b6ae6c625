"""Stepping, resuming in a new worker and replaying end as one straight run does."""

import asyncio
import random

import pytest

from graphdebug import Run
from graphdebug.core.moves import Answer, Start
from graphdebug.debugger.queries.replays import find_decision
from graphdebug.engines.support.plain import plain
from tests.runtime.driver import Driver
from tests.runtime.graphs import by_chance


async def straight(seed, chance, kept=()):
    """The answers and the last state of a run with no debugger. After `kept`, they are random."""
    run, answers = await Run(by_chance.build(seed)).astart(), list(kept)
    for interrupt, value in kept:
        await run.aanswer(value, interrupt)
    while run.interrupts:
        value = {"approved": chance.random() < 0.6, "note": str(chance.randrange(1000))}
        answers.append((chance.choice(run.interrupts).id, value))
        await run.aanswer(value, answers[-1][0])
    return answers, plain(run.state)


@pytest.mark.long
def test_a_new_engine_for_every_step():
    asked_side_by_side = 0
    for seed in range(40):
        answers, end = asyncio.run(straight(seed, random.Random(seed)))
        driver = Driver(by_chance.build(seed), forgetful=True)
        driver.move(Start({}))
        for answer in answers:
            asked_side_by_side += len(driver.last.interrupts) > 1
            driver.move(Answer(*answer))
        assert (driver.last.status, driver.state) == ("done", end), f"seed {seed}"
    assert asked_side_by_side > 20


@pytest.mark.sampled("2", "3")
@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 10))]
)
async def test_under_the_debugger(open_controller, monkeypatch, seed):
    monkeypatch.setenv("GRAPH_SEED", str(seed))
    chance = random.Random(seed)
    answers, end = await straight(seed, chance)

    async def finish(controller, answers, new_worker_at=()):
        answers = list(answers)
        while (checkpoint := controller.head.checkpoint).status != "done":
            assert checkpoint.failure is None
            if checkpoint.step in new_worker_at:
                await controller.close()
                controller = await open_controller(controller.ref)
            await (
                controller.answer(*answers.pop(0)) if checkpoint.interrupts else controller.run(1)
            )
        assert answers == []
        return controller

    controller = await open_controller(by_chance.__file__)
    await controller.start({})
    await finish(controller, answers)
    assert controller.head.state == end, "stepping"
    steps = range(controller.head.checkpoint.step)

    for number in chance.sample(range(len(answers)), min(len(answers), 3)):
        changed, other_end = await straight(seed, chance, answers[:number])
        step, _ = await find_decision(controller.history, 1, number + 1)
        await controller.seek(1, step, fork=True)
        await finish(controller, changed[number:])
        assert controller.head.state == other_end, f"replaying decision {number + 1}"
    assert (await controller.history.load(1)).state == end

    await controller.seek(1, 0, fork=True)
    await controller.session.store_fork()
    controller = await finish(controller, answers, chance.sample(steps, min(len(steps), 3)))
    assert controller.head.state == end, "resuming"
