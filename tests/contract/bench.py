"""One engine's session on the contract's graph, with what the tests need to watch it."""

import asyncio
from pathlib import Path

from graphdebug.debugger.parsing.edits import parse_assignment
from graphdebug.debugger.queries.replays import find_decision
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.session.session import Session, StopReason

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
            self.tokens.append((event.node, event.data["text"]))
        if event.kind == "print" and "hanging" in event.data["text"]:
            self.is_hanging.set()


class Bench:
    """A framework takes seconds to import, so the tests share a worker.

    The run's first turn does nothing, and each test begins a turn from its end, on a new branch.
    """

    def __init__(self, engine: str, folder: Path, session: Session, watch: Watch) -> None:
        self.engine, self.folder, self.session, self.watch = engine, folder, session, watch

    async def begin(self, plan: str, amount: int = 5) -> None:
        if not self.session.has_started:
            await self.session.start(input_of(""))
            await self.session.go()
        await self.session.seek(1, fork=True)
        # A request that another test has made would get that test's recorded reply.
        self.question = f"Any pens in aisle {len(await self.tips())}?"
        await self.session.start(input_of(plan, amount, self.question))
        self.first_step = self.at.step
        self.ran()

    async def run(self, plan: str, *answers: dict) -> StopReason:
        await self.begin(plan)
        halt = await self.session.go()
        for answer in answers:
            halt = await self.answer(answer)
        return halt

    async def answer(self, value: dict) -> StopReason:
        await self.session.answer(self.session.waiting().id, value)
        return await self.session.go()

    async def edit(self, *assignments: str) -> None:
        await self.session.edit([parse_assignment(text, self.session.head) for text in assignments])

    async def back_to_decision(self, number: int) -> None:
        session = self.session
        step, _ = await find_decision(session.history, session.branch, number)
        await session.seek(session.branch, step, fork=True)

    @property
    def at(self):
        return self.session.head.checkpoint

    @property
    def state(self) -> dict:
        return self.session.head.state

    async def path(self) -> list[str]:
        """The nodes that have finished in this test's turn."""
        return (await self.session.history.path(self.session.branch))[1:]

    async def answers(self) -> list:
        decisions = await self.session.history.decisions(self.session.branch)
        return [made.answer for _, made in decisions]

    async def events(self, kind: str) -> list:
        events = await self.session.history.events(self.session.branch)
        return [event for step, event in events if event.kind == kind and step >= self.first_step]

    async def tips(self) -> list[int]:
        run = await self.session.store.run(self.session.history.run)
        return [branch.tip for branch in run.branches]

    def ran(self) -> list[str]:
        """The nodes and tools that have started since this was last asked."""
        trace = self.folder / "trace"
        names = trace.read_text().split()
        trace.write_text("")
        return names

    def fault(self, text: str) -> None:
        (self.folder / "fault").write_text(text)
