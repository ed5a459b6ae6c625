"""A run in a test, with its moves and its assertions."""

import copy
from collections.abc import Mapping

from graphdebug.core.checkpoints import Change, Checkpoint, Interrupt, Status
from graphdebug.core.paths import MISSING, parse_path
from graphdebug.core.values import Json
from graphdebug.debugger.parsing.user_input import UserInput
from graphdebug.debugger.playback.cassette import Cassette
from graphdebug.debugger.playback.patterns import ANY, matches, mismatches
from graphdebug.debugger.playback.playback import Playback
from graphdebug.debugger.queries.report import output_at
from graphdebug.testing import explanations
from graphdebug.testing.background import Background


class Run:
    """Each move runs the graph until it asks, ends or fails; with `steps`, for that many only."""

    def __init__(self, playback: Playback, cassette: Cassette, background: Background) -> None:
        self._playback, self._controller = playback, playback.controller
        self._cassette, self._wait_for = cassette, background.wait_for
        self._before_move = 0
        """How long the path was before the last move."""
        self._question: Interrupt | None = None
        self._expects_failure = False

    @property
    def status(self) -> Status:
        return self._checkpoint.status

    @property
    def state(self) -> dict[str, Json]:
        return copy.deepcopy(self._controller.head.state)

    @property
    def output(self) -> str | None:
        """The graph's last reply, once it is done."""
        return output_at(self._controller.head)

    @property
    def path(self) -> list[str]:
        """The nodes that have finished, from the start of the run."""
        return self._wait_for(self._controller.history.path(self._controller.branch))

    def send(self, input: Json, *, steps: int | None = None) -> None:
        """Starts the next turn. Text becomes a user message, or fills the one text field."""
        __tracebackhide__ = True
        if self._controller.has_started:
            self.expect_done()
        self._wait_for(self._controller.start(None if input is None else _stored(input)))
        self._run(steps)

    def answer(self, value: Json, *, steps: int | None = None) -> None:
        """Answers the question last expected, else the first. A bare value fills a form."""
        __tracebackhide__ = True
        if not self._checkpoint.interrupts:
            raise self._status_error("a question")
        interrupt = self._question or self._checkpoint.interrupts[0]
        self._wait_for(self._controller.answer(interrupt.id, _stored(value)))
        self._run(steps)

    def edit(self, values: Mapping[str, Json], *, steps: int | None = None) -> None:
        """Sets values by their paths, as in `{"order.items[0].price": 5}`."""
        __tracebackhide__ = True
        self.expect_no_failure()
        self._wait_for(self._set(values))
        self._run(steps)

    def expect_path(self, *nodes: str) -> None:
        """Asserts that exactly these nodes have finished since the last input, answer or edit."""
        __tracebackhide__ = True
        path = self.path
        expected = [*path[: self._before_move], *nodes]
        if path != expected:
            raise AssertionError(
                explanations.wrong_path(expected, path, self._checkpoint, self._cassette)
            )

    def expect_question(self, node: str, payload: Json = ANY) -> Json:
        """Asserts that `node` is waiting with this payload, and returns the actual payload.

        The next answer goes to that question.
        """
        __tracebackhide__ = True
        asked = [each for each in self._checkpoint.interrupts if node in (each.path, each.node)]
        if not asked:
            raise self._status_error(f"a question from {node}")
        self._question = next((each for each in asked if matches(payload, each.payload)), None)
        if self._question is None:
            closest = min((list(mismatches(payload, each.payload)) for each in asked), key=len)
            raise AssertionError(explanations.differing(f"{node} asked something else", closest))
        return copy.deepcopy(self._question.payload)

    def expect_done(self, state: Mapping[str, Json] | None = None) -> None:
        """Asserts that the turn is over, and that the state has these values among others."""
        __tracebackhide__ = True
        if self.status != "done":
            raise self._status_error("the end")
        self.expect_state(state or {})

    def expect_state(self, state: Mapping[str, Json]) -> None:
        __tracebackhide__ = True
        actual = {key: self._controller.head.state.get(key, MISSING) for key in state}
        if found := list(mismatches(dict(state), actual)):
            heading = f"the state differs {explanations.after(self.path)}"
            raise AssertionError(explanations.differing(heading, found))

    def expect_failure(self, node: str, message: str = "") -> None:
        """Asserts that `node` failed with `message` in its error. Other failures fail the test."""
        __tracebackhide__ = True
        failure = self._checkpoint.failure
        if not (failure and failure.node == node and message in failure.message):
            raise self._status_error(f"{node} to fail" + (f" with {message!r}" if message else ""))
        self._expects_failure = True

    def expect_no_failure(self) -> None:
        __tracebackhide__ = True
        if self._checkpoint.failure and not self._expects_failure:
            raise AssertionError(explanations.failed(self._checkpoint, self._cassette))

    @property
    def _checkpoint(self) -> Checkpoint:
        return self._controller.head.checkpoint

    def _status_error(self, wanted: str) -> AssertionError:
        return AssertionError(
            explanations.wrong_status(wanted, self.path, self._checkpoint, self._cassette)
        )

    def _run(self, steps: int | None) -> None:
        __tracebackhide__ = True
        self._question, self._expects_failure = None, False
        history, step = self._controller.history, self._checkpoint.step
        self._before_move = len(self._wait_for(history.path(self._controller.branch, step - 1)))
        stop = self._wait_for(self._playback.run(steps))
        if stop.reason == "limit":
            raise AssertionError(
                explanations.runaway(self.path, self._controller.options.max_steps)
            )

    async def _set(self, values: Mapping[str, Json]) -> None:
        places = [(*parse_path(text), value) for text, value in values.items()]
        await self._controller.edit(
            [Change(path, value, scope) for scope, path, value in places], is_stored=True
        )


def _stored(value: Json) -> UserInput:
    """In a test, as in a stored run, `<secret NAME>` stands for a credential."""
    return UserInput(value, is_stored=True)
