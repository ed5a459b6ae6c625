"""One agent engine's controller on the contract's desk."""

import itertools
from pathlib import Path

from graphdebug.core.paths import value_at
from tests.contract.bench import Bench
from tests.support.controllers import output_of
from tests.support.mock_openai import Reply, call

DESKS = Path(__file__).parent / "desks"
APPROVE, REJECT = {"type": "approve"}, {"type": "reject", "message": "Too much."}

LOOK_UP = call("look_up", order="A1")
REFUND = call("refund", order="A1", amount=40)
BOTH = Reply(
    calls=[
        *call("look_up", order="B2").calls,
        *REFUND.calls,
        ("refund", {"order": "B2", "amount": 7}),
    ]
)
PAID = "Done: A1 is broken | 40 on A1 to ada after ['A1']"


class LoopBench(Bench):
    """A framework takes seconds to import, so the tests share a worker and a run."""

    async def begin(self, *replies, text: str = "") -> None:
        """Starts a turn from the end of the first, in which the model gives these replies first."""
        controller = self.controller
        if not controller.has_started:
            self.model.script("Hello.")
            self.model.numbers = itertools.count(1)
            await controller.start("Hi")
            await controller.run()
        await controller.seek(1, fork=True)
        self.model.forget()
        self.model.script(*replies)
        # A request that another test has made would get that test's recorded reply.
        await controller.start(text or f"Refund, case {len(await self.tips())}")
        self.first_step = self.at.step
        self.ran()

    async def run(self, *replies, answers=()):
        await self.begin(*replies)
        halt = await self.controller.run()
        for answer in answers:
            halt = await self.answer(answer)
        return halt

    @property
    def output(self) -> str | None:
        return output_of(self.controller)

    @property
    def context_key(self) -> str:
        return {"pydantic-ai": "deps", "genkit": "session.custom"}.get(self.engine, "context")

    @property
    def seen(self) -> list[str]:
        return value_at(self.state, [*self.context_key.split("."), "seen"])
