"""Walks the tree of answers, depth first. A fork starts from its pause, so nothing runs twice."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.errors import Stopped, UsageError
from graphdebug.core.graph import Graph
from graphdebug.core.text import one_line, plural
from graphdebug.core.values import to_bytes
from graphdebug.debugger.explore.extra_answers import ExtraAnswers
from graphdebug.debugger.explore.findings import Exploration, ExploredBranch
from graphdebug.debugger.forms import Offer, choices, form_for, made_up_answer
from graphdebug.debugger.queries.questions import form_of
from graphdebug.debugger.session.controller import Activity, Controller, QuestionChanged

NOTICE = "Exploring really runs every branch, the approved ones too, with all that they do."

_InterruptSite = tuple[str, tuple[int, ...]]


@dataclass(frozen=True, slots=True)
class Limits:
    loops: int = 2
    """How often a branch may come back to a question."""
    depth: int = 20
    """Decisions on one branch."""
    branches: int = 500


@dataclass(frozen=True, slots=True)
class _Route:
    """The answers that led to a pause, and how often each question has come round."""

    labels: tuple[str, ...] = ()
    answered: dict[_InterruptSite, int] = field(default_factory=dict)
    """The last round in which each `interrupt()` call was answered."""
    waiting: dict[str, int] = field(default_factory=dict)
    """The round of each waiting interrupt. Questions that are asked at once are no loop."""

    def with_interrupts(self, interrupts: tuple[Interrupt, ...]) -> "_Route":
        rounds = {
            each.id: self.waiting.get(each.id, self.answered.get(each.call_site, 0) + 1)
            for each in interrupts
        }
        return _Route(self.labels, self.answered, rounds)

    def with_answer(self, interrupt: Interrupt, label: str) -> "_Route":
        waiting = dict(self.waiting)
        answered = self.answered | {interrupt.call_site: waiting.pop(interrupt.id)}
        return _Route((*self.labels, label), answered, waiting)


@dataclass(frozen=True, slots=True)
class _Fork:
    """An answer that is yet to be given."""

    branch: int
    step: int
    interrupt: Interrupt
    offer: Offer
    route: _Route


class Explorer:
    """Explores from a controller's head. `result` holds what it has found, however `run` ends."""

    def __init__(
        self,
        controller: Controller,
        graph: Graph,
        limits: Limits | None = None,
        extra_answers: ExtraAnswers | None = None,
        on_found: Callable[[ExploredBranch], None] = lambda branch: None,
    ) -> None:
        """`graph` is what `controller.load()` returned."""
        self.result = Exploration(graph)
        self.answers_sent = 0
        self._controller, self._limits = controller, limits or Limits()
        self._extra_answers = extra_answers or ExtraAnswers((), graph)
        self._on_found = on_found
        self._forks: list[_Fork] = []

    @property
    def answers_left(self) -> int:
        """The number of answers known to be untried. Each may lead to more."""
        return len(self._forks)

    async def run(self) -> Exploration:
        """Explores until no answer is left, a limit is reached, or the controller is stopped.

        Raises UsageError if a form refuses one of the user's extra answers.
        """
        async with self._controller.operation(Activity.EXPLORING):
            try:
                with contextlib.suppress(Stopped):
                    await self._skip_what_is_stored()
                    await self._follow(_Route())
                    while self._forks and self._may_continue():
                        await self._take(self._forks.pop())
            except BaseException:
                self._mark_incomplete("it was stopped")
                raise
            if self._controller.is_stopping:
                self._mark_incomplete("it was stopped")
        self.result.warnings += self._extra_answers.warnings()
        return self.result

    async def _skip_what_is_stored(self) -> None:
        """Moves the head to the next question, if the steps up to it are already stored."""
        controller = self._controller
        ahead = await controller.history.landmarks(
            controller.branch, controller.head.checkpoint.step
        )
        question = next((each for each in ahead if each.interrupts), None)
        if question and not any(e.kind == "edit" for e in ahead[1:] if e.step <= question.step):
            await controller.seek(controller.branch, question.step)

    def _may_continue(self) -> bool:
        if len(self.result.found) >= self._limits.branches:
            limit = plural(self._limits.branches, "branch", "branches")
            self._mark_incomplete(f"it reached the limit of {limit}. Raise --max-branches")
            return False
        return not (self._controller.is_stopping or self.result.hit_step_limit)

    async def _take(self, fork: _Fork) -> None:
        await self._controller.seek(fork.branch, fork.step)
        try:
            await self._controller.answer(fork.interrupt.id, fork.offer.value)
        except QuestionChanged:
            # The planned answers were for the old code's question, so plan them again.
            self._forks = [f for f in self._forks if (f.branch, f.step) != (fork.branch, fork.step)]
            await self._follow(fork.route)
            return
        self.answers_sent += 1
        await self._follow(fork.route.with_answer(fork.interrupt, fork.offer.label))

    async def _follow(self, route: _Route) -> None:
        """Runs to the next question and plans its answers, or to the branch's end."""
        controller = self._controller
        stop = await controller.run(pass_static_pauses=True)
        checkpoint = controller.head.checkpoint
        if stop.reason == "paused" and not self._controller.is_stopping:
            route = route.with_interrupts(checkpoint.interrupts)
            interrupt = min(checkpoint.interrupts, key=lambda each: bool(each.unanswerable))
            offers = await self._offers(interrupt, route)
            forks = [_Fork(controller.branch, checkpoint.step, interrupt, o, route) for o in offers]
            self._forks += reversed(forks)
            if forks:
                return
        elif stop.reason == "limit":
            self.result.hit_step_limit = True
            limit = plural(controller.options.max_steps, "step")
            self._mark_incomplete(f"it reached the limit of {limit}. Raise --max-steps")
        path = await controller.history.path(controller.branch, checkpoint.step)
        self.result.found.append(
            ExploredBranch(controller.ref, controller.head, route.labels, path)
        )
        self._on_found(self.result.found[-1])

    async def _offers(self, interrupt: Interrupt, route: _Route) -> list[Offer]:
        node, limits = one_line(interrupt.path), self._limits
        if interrupt.unanswerable:
            self._mark_incomplete(f"{node} takes no answer: {interrupt.unanswerable}")
        elif route.waiting[interrupt.id] > limits.loops:
            times = plural(limits.loops, "time")
            self._mark_incomplete(
                f"the loop back to {node} was followed {times}. Raise --max-loops"
            )
        elif len(route.labels) >= limits.depth:
            limit = plural(limits.depth, "decision")
            self._mark_incomplete(f"a branch reached the limit of {limit}. Raise --max-depth")
        else:
            return await self._answers_to(interrupt)
        return []

    async def _answers_to(self, interrupt: Interrupt) -> list[Offer]:
        controller, node = self._controller, one_line(interrupt.path)
        form = form_for(interrupt, self.result.graph)
        offers = [*choices(form), *self._extra_answers.offers(interrupt, form)]
        if not offers:
            # Earlier answers are a last resort, as they include this exploration's own.
            offers = choices(
                await form_of(controller.history, controller.head.checkpoint, interrupt)
            )
        if not offers:
            self._mark_incomplete(f"{node} has no answer to try. Give one with --try {node}=V")
            offers = [made_up_answer(form)] if form.precedes_choice else []
        distinct = {to_bytes(offer.value): offer for offer in offers}.values()
        return [offer for offer in distinct if await self._is_accepted(interrupt, offer)]

    async def _is_accepted(self, interrupt: Interrupt, offer: Offer) -> bool:
        """Returns False if the form refuses the offer, whose other fields are placeholders."""
        try:
            await self._controller.check_answer(interrupt, offer.value)
        except UsageError as error:
            node = one_line(interrupt.path)
            self._mark_incomplete(
                f"{offer.label} was not tried: {error.message}. Give it with --try {node}=V"
            )
            return False
        return True

    def _mark_incomplete(self, reason: str) -> None:
        if reason not in self.result.reasons:
            self.result.reasons.append(reason)
