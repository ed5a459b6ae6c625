"""Gives a script that runs again the past of its branch, and finds the first difference."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn, Self

from graphdebug.core.boundary import NOT_KEPT
from graphdebug.core.checkpoints import Checkpoint, Decision
from graphdebug.core.errors import UsageError
from graphdebug.core.protocol import (
    CallReply,
    CallStarted,
    CatchingUpEnded,
    FileAsked,
    IoStarted,
    PromptRepeated,
)
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.queries.differences import describe_difference
from graphdebug.debugger.queries.volatile import Supplied
from graphdebug.debugger.replay.cassette import TraceCassette
from graphdebug.debugger.replay.divergence import Divergence
from graphdebug.debugger.replay.io_cassette import history_of_file, stored_io
from graphdebug.debugger.replay.lookup import Match, Miss, StepStart
from graphdebug.debugger.replay.trace import Trace
from graphdebug.store.model import Ref, StoredCall


class ScriptPast:
    """Answers a script's calls and prompts from its branch while it catches up.

    Whatever the options, only reads go out. Anything else that the branch lacks raises UsageError.
    """

    def __init__(
        self,
        step_start: StepStart,
        cassette: TraceCassette,
        questions: list[tuple[Checkpoint, Decision]],
    ) -> None:
        self.is_over = False
        self.model_calls = sum(call.type == "model" for call in cassette.trace.calls)
        self.may_print_otherwise = ""
        """In a dry run, today's code version. Other versions may have printed other text."""
        self._step_start, self._cassette = step_start, cassette
        self._questions = questions[::-1]
        """The questions still to be asked, last first, each with the checkpoint of its answer."""
        self._step = 1
        """The stored step that the script has got to."""

    @classmethod
    async def read(cls, step_start: StepStart, supplied: Supplied, *, is_answering: bool) -> Self:
        """With `is_answering`, the head's own question must come again too."""
        history, branch, head = step_start.history, step_start.branch, step_start.head.checkpoint
        marks = await history.landmarks(branch, 0, step_start.step)
        questions = [(each, each.decision) for each in marks if each.decision]
        if is_answering:
            questions.append((replace(head, step=head.step + 1), Decision(0, head.interrupts[0])))
        calls = await history.calls(branch, step_start.step, models_only=False)
        cassette = TraceCassette(Trace(period=Period(marks[0].time, head.time), calls=calls))
        cassette.supplied = supplied
        supplied.add([*os.environ.values(), *(decision.answer for _, decision in questions)])
        supplied.add([call.response for call in calls if call.type == "model"])
        return cls(step_start, cassette, questions)

    async def model_call(self, started: CallStarted) -> CallReply | None:
        """Returns None for a call that belongs after the checkpoint, and has only come early."""
        call = StoredCall(
            started.node,
            started.slot,
            started.fingerprint,
            0,
            started.request,
            id=f"past {len(self._cassette.played)}",
        )
        found = await self._cassette.find(call, lambda _: True)
        if isinstance(found, Match):
            self._step = found.recording.step
            return CallReply("", found.recording.response, source="recorded")
        if started.may_be_early:
            return None
        raise self._refusal_of(found, f"{started.node} makes a model call that it did not make")

    async def io(self, started: IoStarted) -> CallReply:
        io = started.io
        found = await self._cassette.io.find(stored_io(io, self._step))
        if isinstance(found, Match) and NOT_KEPT not in found.recording.response:
            if io.type == "chance":
                self._cassette.supplied.add_draw(found.recording)
            return CallReply(io.id, found.recording.response, source="recorded")
        if io.is_minor:
            return CallReply(io.id, io.empty, source="pretended")
        if not io.writes:
            return CallReply(io.id)
        if isinstance(found, Match):
            why = found.recording.response[NOT_KEPT]
            raise self._refusal(
                f"{io.node} would repeat {io.name}, whose reply was not kept, as {why}"
            )
        raise self._refusal_of(found, f"{io.node} makes a write that it did not make: {io.name}")

    def write(self, started: CallStarted) -> NoReturn:
        """Refuses a write that no adapter records."""
        raise self._refusal(
            f"{started.node or 'it'} has an effect with no recording: {started.effect}"
        )

    def file_history(self, asked: FileAsked, first: Json) -> CallReply:
        """`first` is the reply of the run's first write to that file."""
        calls, taken = self._cassette.trace.calls, self._cassette.io.taken
        own = [i for i, call in enumerate(calls) if (call.type, call.name) == ("file", asked.path)]
        made = next((count for count, i in enumerate(own) if i not in taken), None)
        return CallReply("", history_of_file(first, [calls[i] for i in own], made))

    def answer(self, repeated: PromptRepeated) -> CallReply:
        """Returns the stored answer to a prompt. The head's own question gets an empty reply."""
        if not self._questions:
            return CallReply("")
        answered, decision = self._questions.pop()
        is_lenient = self.may_print_otherwise not in ("", answered.code)
        old, new = decision.interrupt.payload, repeated.payload
        if old != new:
            self._step = answered.step - 1
            self._compare(repeated.node, old, new, ["prompt"] if is_lenient else [*(old | new)])
        self._step = answered.step + 1
        return CallReply("", decision.answer)

    def end(self, ended: CatchingUpEnded) -> CallReply:
        played, calls = self._cassette.played, self._cassette.trace.calls
        if ended.instead:
            raise self._refusal(ended.instead)
        for index, call in enumerate(calls):
            if call.type == "model" and index not in played:
                self._step = call.step
                raise self._refusal(f"{call.node} no longer makes its model call")
        self.is_over = True
        return CallReply("")

    def _compare(self, node: str, old: Json, new: Json, keys: Sequence[str]) -> None:
        """Raises UsageError if a prompt differs. Printed lines may come in any order."""
        tolerance = replace(self._cassette.tolerance(), knows_all_inputs=True)
        for key in keys:
            then, now = (side.get(key) for side in (old, new))
            if key == "printed" and tolerance.matches(_sorted_lines(then), _sorted_lines(now)):
                continue
            for difference in tolerance.differences({key: then}, {key: now}):
                raise self._refusal(
                    f"{node} asks something else: {describe_difference(difference)}"
                )

    def _refusal_of(self, miss: Miss, otherwise: str) -> UsageError:
        if not (miss.nearest and miss.tolerance):
            return self._refusal(otherwise)
        self._step = miss.nearest.step
        divergence = Divergence.of_call(miss.nearest, miss.call, miss.tolerance)
        return self._refusal(f"it differs in {divergence}")

    def _refusal(self, difference: str) -> UsageError:
        step_start = self._step_start
        step = min(self._step, step_start.step)
        failure = f"the script can't get back to step {step_start.step}"
        return UsageError(
            one_line(f"{failure}. At step {step}, {difference}", 900),
            code="past_differs",
            ref=str(Ref(step_start.history.run, step_start.branch)),
            step=max(step - 1, 0),
        )


def _sorted_lines(text: str) -> list[str]:
    return sorted(text.split("\n"))
