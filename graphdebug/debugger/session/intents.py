"""Stores each write before it goes out, so that a retry after any kill knows of it."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace

from graphdebug.core.protocol import CallFinished
from graphdebug.debugger.session.recorder import StepEnd
from graphdebug.store.model import Intent, StoredCall
from graphdebug.store.writer import Writer


class Intents:
    """The writes that the running branch has begun, and that no checkpoint covers yet.

    Each call that writes takes an intent. An intent that no call has taken is left from an earlier
    try of the step.
    """

    def __init__(self, destination: Callable[[], Awaitable[tuple[Writer, int]]]) -> None:
        """`destination` gives the run's writer and the branch, which it stores first if need be."""
        self._destination = destination
        self._by_number: dict[int, Intent] = {}
        self._taken: dict[str, int] = {}
        """The number of each call's intent, by the call's id."""

    def __bool__(self) -> bool:
        return bool(self._by_number)

    def load(self, stored: list[Intent]) -> None:
        self._by_number = {each.number: each for each in stored}
        self._taken = {call: n for call, n in self._taken.items() if n in self._by_number}

    def begin_try(self) -> None:
        """Starts a new try. Call it when the engine restores a checkpoint."""
        self._taken.clear()

    def nodes(self) -> list[str]:
        """Returns the nodes that have written in their own code."""
        return [each.node for each in self._by_number.values() if not each.tool]

    def earlier_at(self, call: StoredCall) -> list[Intent]:
        """Returns the intents in a call's node and task that are left from earlier tries."""
        taken = set(self._taken.values())
        return [
            each
            for each in self._by_number.values()
            if (each.node, each.task) == (call.node, call.task) and each.number not in taken
        ]

    def earlier_try_of(self, call: StoredCall) -> Intent | None:
        return next((e for e in self.earlier_at(call) if e.fingerprint == call.fingerprint), None)

    def has_begun(self, call: StoredCall) -> bool:
        return call.id in self._taken

    def take_over(self, call: StoredCall) -> None:
        """Gives a call the intent of its earlier try, if there is one."""
        if call.id not in self._taken and (earlier := self.earlier_try_of(call)):
            self._taken[call.id] = earlier.number

    async def begin(self, call: StoredCall, effect: str, code: str) -> None:
        """Returns once it is on disk that a call is about to write."""
        writer, branch = await self._destination()
        self.take_over(call)
        number = self._taken.setdefault(call.id, max(self._by_number, default=0) + 1)
        tool = call.name if call.type == "tool" else None
        intent = Intent(number, call.node, call.task, tool, call.fingerprint, effect, code)
        self._by_number[number] = intent
        await writer.save_intent(branch, intent)

    async def finish(self, call: StoredCall, finished: CallFinished) -> None:
        """Stores the outcome of a call that really ran."""
        if call.source != "live" or (number := self._taken.get(call.id)) is None:
            return
        writer, branch = await self._destination()
        if finished.response is None:  # It was cut short, or asked, before any write.
            await writer.delete_intent(branch, self._by_number.pop(self._taken.pop(call.id)))
            return
        self._by_number[number] = replace(self._by_number[number], response=finished.response)
        await writer.save_intent(branch, self._by_number[number])

    def settle(self, end: StepEnd, running: Collection[str]) -> list[int]:
        """Forgets the intents that a checkpoint covers, and returns their numbers."""
        takers = {number: call for call, number in self._taken.items()}

        def is_covered(intent: Intent) -> bool:
            if end.report.status == "done":
                return True
            if (call := takers.get(intent.number)) is None:
                return end.has_result_of(intent.node, intent.task)
            return call not in running and end.holds_work_of(intent.node, intent.task)

        settled = [number for number, intent in self._by_number.items() if is_covered(intent)]
        for number in settled:
            del self._by_number[number]
            self._taken.pop(takers.get(number, ""), None)
        return settled
