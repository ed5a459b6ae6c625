"""A run in a test, with its moves and its assertions."""

import copy
import itertools
from collections.abc import Mapping

from graphdebug.core.checkpoints import Change, Checkpoint, Interrupt, Status
from graphdebug.core.paths import MISSING, parse_path
from graphdebug.core.references import map_text
from graphdebug.core.values import Json
from graphdebug.debugger.parsing.user_input import UserInput
from graphdebug.debugger.playback.patterns import (
    ANY,
    addition,
    matches,
    mismatches,
    unexpected_writes,
)
from graphdebug.debugger.playback.playback import Playback
from graphdebug.debugger.queries.parallel import allows, longest_start, nodes_of, route_of
from graphdebug.debugger.queries.report import output_at
from graphdebug.debugger.queries.writes import pinned, writes_in
from graphdebug.debugger.replay.cassette import TraceCassette
from graphdebug.debugger.session.conditions import Condition
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.testing import explanations
from graphdebug.testing.background import Background


class Run:
    """Each move runs the graph until it asks, ends or fails; with `steps`, for that many only."""

    def __init__(self, playback: Playback, cassette: TraceCassette, background: Background) -> None:
        self._playback, self._controller = playback, playback.controller
        self._cassette, self._wait_for = cassette, background.wait_for
        self._move_step = 0
        """The step of the last input, answer or edit."""
        self._before_turn: dict[str, Json] = {}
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

    def send(self, input: Json, *, skip_question: bool = False, steps: int | None = None) -> None:
        """Starts the next turn. Text becomes a user message, or fills the one text field."""
        __tracebackhide__ = True
        if self._controller.has_started:
            if skip_question:
                self.expect_no_failure()
            else:
                self.expect_done()
            self._before_turn = self._controller.head.state
        given = None if input is None else _stored(input)
        self._wait_for(self._controller.start(given, skip_question=skip_question))
        self._run(steps)

    def answer(
        self, value: Json, *, goto: str = "", update: Json = None, steps: int | None = None
    ) -> None:
        """Answers the question last expected, else the first. A bare value fills a form."""
        __tracebackhide__ = True
        if not self._checkpoint.interrupts:
            raise self._status_error("a question")
        interrupt = self._question or self._checkpoint.interrupts[0]
        self._wait_for(self._controller.answer(interrupt.id, _stored(value), goto, update))
        self._run(steps)

    def answer_all(self, *values: Json, steps: int | None = None) -> None:
        """Answers every waiting question in one move: all with one value, or each with its own."""
        __tracebackhide__ = True
        ids = [each.id for each in self._checkpoint.interrupts if not each.unanswerable]
        if not ids or len(values) not in (1, len(ids)):
            raise self._status_error(f"{len(values)} questions" if values[1:] else "a question")
        answers = dict(zip(ids, map(_stored, itertools.cycle(values)), strict=False))
        self._wait_for(self._controller.answer_several(answers))
        self._run(steps)

    def edit(self, values: Mapping[str, Json], *, steps: int | None = None) -> None:
        """Sets values by their paths, as in `{"order.items[0].price": 5}`."""
        __tracebackhide__ = True
        self.expect_no_failure()
        self._wait_for(self._set(values))
        self._run(steps)

    def remove(self, path: str, *, steps: int | None = None) -> None:
        """Removes an item or a key from a value in the state, as in `"messages[3]"`."""
        __tracebackhide__ = True
        self.expect_no_failure()
        self._wait_for(self._remove(path))
        self._run(steps)

    def update(
        self, values: Mapping[str, Json], *, as_node: str = "", steps: int | None = None
    ) -> None:
        """Updates the state as the framework does, so that reducers and routers run."""
        __tracebackhide__ = True
        self.expect_no_failure()
        self._wait_for(self._controller.update(dict(values), as_node, is_stored=True))
        self._run(steps)

    def expect_path(self, *nodes: str) -> None:
        """Asserts that exactly these nodes have finished since the last input, answer or edit.

        Tasks that ran side by side may be given in any order that keeps each one's own.
        """
        __tracebackhide__ = True
        history, branch = self._controller.history, self._controller.branch
        route = route_of(self._wait_for(history.checkpoints(branch, self._move_step)))
        if not allows(route, nodes):
            before = self._wait_for(history.path(branch, self._move_step - 1))
            shared, rest = list(nodes[: longest_start(route, nodes)]), nodes_of(route)
            for node in shared:
                rest.remove(node)
            raise AssertionError(
                explanations.wrong_path(
                    [*before, *nodes], before + shared + rest, self._checkpoint, self._cassette
                )
            )

    def expect_writes(self, *writes: Mapping[str, Json]) -> None:
        """Asserts that exactly these writes were made since the last input, answer or edit.

        Each is as export writes it, such as `{"sql": "DELETE FROM carts"}`. Any order will do.
        """
        __tracebackhide__ = True
        history, branch = self._controller.history, self._controller.branch
        calls = self._wait_for(history.calls(branch, first=self._move_step, models_only=False))
        made = [pinned(call.type, call.name, call.request) for call in writes_in(calls)]
        missing, others = unexpected_writes(self._masked(list(map(dict, writes))), made)
        if missing or others:
            message = explanations.other_writes(missing, others, self.path)
            raise AssertionError(
                f"{message}\n{explanations.failed(self._checkpoint, self._cassette)}".strip()
            )

    def expect_question(self, node: str, payload: Json = ANY) -> Json:
        """Asserts that `node` is waiting with this payload, and returns the actual payload.

        The next answer goes to that question.
        """
        __tracebackhide__ = True
        payload = self._masked(payload)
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

    def expect_turn(
        self, changed: Mapping[str, Json] | None = None, *, added: Mapping[str, Json] | None = None
    ) -> None:
        """Asserts that the turn is over, and what it did to the state.

        `changed` has the new values. `added` has what was put at the end of a list, a dict or a
        text. Each other key that the state had before the turn must still have its value.
        """
        __tracebackhide__ = True
        added, before, state = added or {}, self._before_turn, self._controller.head.state
        self.expect_done({k: v for k, v in before.items() if k not in added} | dict(changed or {}))
        tails = {key: addition(before.get(key), state.get(key)) for key in added}
        if rewritten := [key for key, tail in tails.items() if tail is MISSING and key in before]:
            self.expect_state({key: before[key] for key in rewritten})
        if found := list(mismatches(self._masked(dict(added)), tails)):
            heading = f"the turn added something else {explanations.after(self.path)}"
            raise AssertionError(explanations.differing(heading, found))

    def expect_state(self, state: Mapping[str, Json]) -> None:
        __tracebackhide__ = True
        actual = {key: self._controller.head.state.get(key, MISSING) for key in state}
        if found := list(mismatches(self._masked(dict(state)), actual)):
            heading = f"the state differs {explanations.after(self.path)}"
            raise AssertionError(explanations.differing(heading, found))

    def expect_true(self, condition: str) -> None:
        """Asserts a condition on the state, written as for a breakpoint or `explore --expect`."""
        __tracebackhide__ = True
        if breach := Condition(condition).breach(self._controller.head.state):
            raise AssertionError(f"the state breaks {breach}")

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

    def _masked(self, expected: Json) -> Json:
        """Lets a test spell out a credential, though the run shows only a reference to it."""
        mask = self._controller.session.supplied.mask
        return map_text(expected, lambda text, _: text if "<secret " in text else mask(text))

    def _status_error(self, wanted: str) -> AssertionError:
        return AssertionError(
            explanations.wrong_status(wanted, self.path, self._checkpoint, self._cassette)
        )

    def _run(self, steps: int | None) -> None:
        __tracebackhide__ = True
        self._question, self._expects_failure = None, False
        self._move_step = self._checkpoint.step
        stop = self._wait_for(self._playback.run(steps))
        if stop.reason == "held" and not self._controller.policy.dry_run:
            raise AssertionError(explanations.failed(self._checkpoint, self._cassette))
        if stop.reason == "limit":
            raise AssertionError(
                explanations.runaway(self.path, self._controller.options.max_steps)
            )

    def _start_from(self, start: LoadedCheckpoint, steps: int | None) -> None:
        __tracebackhide__ = True
        self._wait_for(self._controller.session.start_from(start))
        self._before_turn = start.state
        self._run(steps)

    async def _remove(self, text: str) -> None:
        scope, path = parse_path(text)
        await self._controller.edit([Change(path, None, scope, removes=True)])

    async def _set(self, values: Mapping[str, Json]) -> None:
        places = [(*parse_path(text), value) for text, value in values.items()]
        await self._controller.edit(
            [Change(path, value, scope) for scope, path, value in places], is_stored=True
        )


def _stored(value: Json) -> UserInput:
    """In a test, as in a stored run, `<secret NAME>` stands for a credential."""
    return UserInput(value, is_stored=True)
