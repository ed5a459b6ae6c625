"""One engine's controller on the contract's graph, with what the tests need to watch it."""

import asyncio
from pathlib import Path

from graphdebug.core.checkpoints import StopReason
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.session.listener import Listener
from tests.support.controllers import back_to_decision, edit

GRAPHS = Path(__file__).parent / "graphs"
YES, NO = {"verdict": "yes"}, {"verdict": "no"}


def input_of(plan: str, amount: int = 5, text: str = "Hello") -> dict:
    return {"plan": plan, "amount": amount, "messages": [{"role": "user", "content": text}]}


class Watch(Listener):
    def __init__(self) -> None:
        self.is_hanging = asyncio.Event()
        self.tokens: list[tuple[str, str]] = []

    def on_event(self, event) -> None:
        if event.kind == "token":
            self.tokens.append((event.node, event.text))
        if event.kind == "print" and "hanging" in event.text:
            self.is_hanging.set()


class Bench:
    """A framework takes seconds to import, so the tests share a worker.

    The run's first turn does nothing, and each test begins a turn from its end, on a new branch.
    """

    def __init__(self, engine: str, folder: Path, controller: Controller, watch: Watch) -> None:
        self.engine, self.folder, self.controller, self.watch = engine, folder, controller, watch

    async def begin(self, plan: str, amount: int = 5) -> None:
        if not self.controller.has_started:
            await self.controller.start(input_of(""))
            await self.controller.run()
        await self.controller.seek(1, fork=True)
        # A request that another test has made would get that test's recorded reply.
        self.question = f"Any pens in aisle {len(await self.tips())}?"
        await self.controller.start(input_of(plan, amount, self.question))
        self.first_step = self.at.step
        self.ran()

    async def run(self, plan: str, *answers: dict) -> StopReason:
        await self.begin(plan)
        halt = await self.controller.run()
        for answer in answers:
            halt = await self.answer(answer)
        return halt

    async def answer(self, value: dict) -> StopReason:
        await self.controller.answer(self.controller.waiting().id, value)
        return await self.controller.run()

    async def edit(self, *assignments: str) -> None:
        await edit(self.controller, *assignments)

    async def back_to_decision(self, number: int) -> None:
        await back_to_decision(self.controller, number, self.controller.branch)

    @property
    def at(self):
        return self.controller.head.checkpoint

    @property
    def state(self) -> dict:
        return self.controller.head.state

    async def path(self) -> list[str]:
        """The nodes that have finished in this test's turn."""
        return (await self.controller.history.path(self.controller.branch))[1:]

    async def answers(self) -> list:
        decisions = await self.controller.history.decisions(self.controller.branch)
        return [made.answer for _, made in decisions]

    async def events(self, kind: str) -> list:
        events = await self.controller.history.events(self.controller.branch)
        return [event for step, event in events if event.kind == kind and step >= self.first_step]

    async def tips(self) -> list[int]:
        run = await self.controller.store.run(self.controller.history.run)
        return [branch.tip for branch in run.branches]

    def ran(self) -> list[str]:
        """The nodes and tools that have started since this was last asked."""
        trace = self.folder / "trace"
        names = trace.read_text().split()
        trace.write_text("")
        return names

    def fault(self, text: str) -> None:
        (self.folder / "fault").write_text(text)
