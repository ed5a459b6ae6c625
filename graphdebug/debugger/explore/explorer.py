"""Walks the tree of answers. A fork starts from its pause, so nothing runs twice."""

import contextlib
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Self

from graphdebug.core.checkpoints import Decision, Interrupt
from graphdebug.core.errors import Stopped, UsageError
from graphdebug.core.graph import Graph
from graphdebug.core.references import resolve
from graphdebug.core.text import one_line, plural
from graphdebug.core.values import same, to_bytes
from graphdebug.debugger.explore.extra_answers import ExtraAnswers
from graphdebug.debugger.explore.findings import Exploration, ExploredBranch, GivenAnswer
from graphdebug.debugger.forms import Offer, form_for, label_of, made_up_answer, offers_of
from graphdebug.debugger.parsing.user_input import UserInput
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.queries.descriptions import describe_stub
from graphdebug.debugger.queries.questions import form_of
from graphdebug.debugger.replay.policy import Policy
from graphdebug.debugger.replay.questions import find_counterpart
from graphdebug.debugger.replay.trace import Trace
from graphdebug.debugger.session.changed_code import QuestionChanged
from graphdebug.debugger.session.conditions import breaches
from graphdebug.debugger.session.controller import Activity, Controller
from graphdebug.store.history import History

DEFAULT_DEPTH = 20

_InterruptSite = tuple[str, tuple[int, ...]]


@dataclass(frozen=True, slots=True)
class Limits:
    loops: int = 2
    """How often a branch may come back to a question."""
    depth: int | None = None
    """Decisions on one branch. By default DEFAULT_DEPTH in a full search, and any with `vary`."""
    branches: int = 500
    vary: int | None = None
    """How many answers may differ from the base branch, or None for a full search."""


@dataclass(frozen=True, slots=True)
class _Base:
    """The stored branch whose answers are varied, from the start of exploring to its next input."""

    branch: int = 0
    last: int = 0
    decisions: tuple[Decision, ...] = ()
    by_pause: dict[int, Decision] = field(default_factory=dict)
    """Each decision that was a move of its own, by the step of the pause that it answers."""
    pauses: tuple[int, ...] = ()
    versions: frozenset[str] = frozenset()
    """The versions of the code that made those steps."""
    period: Period | None = None

    @classmethod
    async def read(cls, history: History, branch: int, start: int) -> Self:
        trace = await Trace.read(history, branch, start)
        assert trace.start
        segments = list(takewhile(lambda s: not s.move or s.move.decision, trace.segments))
        later = trace.moves[len(segments) - 1 :]
        ahead = [trace.start.checkpoint, *(c for each in segments for c in each.checkpoints)]
        return cls(
            branch=branch,
            last=later[0].step - 1 if later else await history.tip(branch),
            decisions=tuple(made for each in ahead[1:] for made in each.decisions),
            # Answers are varied one at a time, so a step that holds several is taken again.
            by_pause={c.step - 1: c.decisions[0] for c in ahead[1:] if len(c.decisions) == 1},
            pauses=tuple(each.step for each in ahead if each.interrupts),
            versions=frozenset(each.code for each in ahead),
            period=trace.period,
        )

    def stop_after(self, step: int) -> int:
        """Returns the next stored step at which the branch waits or ends."""
        return next((pause for pause in self.pauses if pause > step), self.last)


async def default_start(history: History, branch: int) -> int:
    """Returns the step of the last input or edit that led to a question, or else the last one."""
    start = found = 0
    has_asked = False
    for each in await history.landmarks(branch):
        if each.kind in ("input", "edit"):
            start = each.step
        if each.interrupts:
            found, has_asked = start, True
    return found if has_asked else start


@dataclass(frozen=True, slots=True)
class _Route:
    """The answers that led to a pause, and how often each question has come round."""

    answers: tuple[GivenAnswer, ...] = ()
    answered: dict[_InterruptSite, int] = field(default_factory=dict)
    """The last round in which each `interrupt()` call was answered."""
    waiting: dict[str, int] = field(default_factory=dict)
    """The round of each waiting interrupt. Questions that are asked at once are no loop."""
    is_stored: bool = False
    """True while it follows the base branch's stored steps."""
    base_left: tuple[Decision, ...] = ()
    """The base branch's decisions whose questions it has not come to yet."""
    turns_sent: int = 0
    """How many of the explorer's later turns it has had."""

    @property
    def changes(self) -> int:
        return sum(each.is_change for each in self.answers)

    def with_interrupts(self, interrupts: tuple[Interrupt, ...]) -> "_Route":
        rounds = {
            each.id: self.waiting.get(each.id, self.answered.get(each.call_site, 0) + 1)
            for each in interrupts
        }
        return replace(self, waiting=rounds)

    def with_answer(self, fork: "_Fork", *, is_stored: bool = False) -> "_Route":
        interrupt = fork.answer.interrupt
        waiting = dict(self.waiting)
        answered = self.answered | {interrupt.call_site: waiting.pop(interrupt.id)}
        left = tuple(each for each in self.base_left if each is not fork.base_decision)
        return _Route(
            (*self.answers, fork.answer), answered, waiting, is_stored, left, self.turns_sent
        )


@dataclass(frozen=True, slots=True)
class _Fork:
    """An answer that is yet to be given."""

    branch: int
    step: int
    answer: GivenAnswer
    value: UserInput
    route: _Route
    base_decision: Decision | None
    """What the base branch did at this question."""


def exploring_notice(policy: Policy) -> str:
    """Says what becomes of the writes of the branches that an exploration makes."""
    policy = replace(policy, branch="rerun")
    if policy.is_dry:
        return "This is a dry run: a branch is held where it would write, unless that is recorded."
    if policy.writes_unasked:
        return "Exploring really runs every branch, the approved ones too, with all that they do."
    return "Exploring runs every branch, the approved ones too. It asks before each write."


class Explorer:
    """Explores from a controller's head, and checks the run's conditions at each branch's end.

    The head's branch is the base. Where it has no answer, the base is the form's first choice.
    `result` holds what has been found, however `run` ends.
    """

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
        self.later_turns: Sequence[UserInput] = ()
        """The inputs that each branch gets, one whenever the graph is done."""
        self._controller, self._limits = controller, limits or Limits()
        self._extra_answers = extra_answers or ExtraAnswers((), graph)
        self._on_found = on_found
        self._forks: deque[_Fork] = deque()
        self._base = _Base()
        self._started = time.time()
        self._widths: list[int] = []
        """The number of answers to each question of the first branch."""

    @property
    def answers_left(self) -> int:
        """The number of answers known to be untried. Each may lead to more."""
        return len(self._forks)

    async def run(self) -> Exploration:
        """Explores until no answer is left, a limit is reached, or the controller is stopped.

        Raises UsageError if a form refuses one of the user's extra answers.
        """
        self.result.conditions = self._controller.launch.conditions
        async with self._controller.operation(Activity.EXPLORING):
            try:
                with contextlib.suppress(Stopped):
                    await self._follow(await self._start())
                    while self._forks and self._may_continue():
                        await self._take(self._forks.pop())
            except BaseException:
                self._mark_incomplete("it was stopped")
                raise
            if self._controller.is_stopping:
                self._mark_incomplete("it was stopped")
        self.result.warnings += self._extra_answers.warnings()
        stubs = [stub for each in self.result.found for stub in each.tip.checkpoint.stubs]
        unused = dict.fromkeys(describe_stub(stub) for stub in stubs if not stub.only)
        used = {describe_stub(stub) for stub in stubs if stub.used_at}
        self.result.warnings += [f"a stub was never used: {s}" for s in unused if s not in used]
        return self.result

    async def _start(self) -> _Route:
        """Reads the base, and moves the head along the steps of it that need not run again."""
        controller, step = self._controller, self._controller.head.checkpoint.step
        self._base = base = await _Base.read(controller.history, controller.branch, step)
        is_current = base.versions == {await controller.session.code_version()}
        is_current = is_current and not (controller.options.stubs or controller.options.fails)
        if base.pauses or is_current:
            await controller.seek(base.branch, base.stop_after(step - 1))
        return _Route(is_stored=is_current, base_left=base.decisions)

    async def _leave_live_branch(self) -> None:
        """Has the next move start a new branch, as exploring must not continue a live one."""
        controller = self._controller
        if controller.policy.branch == "live":
            await controller.seek(controller.branch, controller.head.checkpoint.step, fork=True)

    def _may_continue(self) -> bool:
        if len(self.result.found) >= self._limits.branches:
            limit = plural(self._limits.branches, "branch", "branches")
            self._mark_cut(f"it reached the limit of {limit}", "--max-branches")
            return False
        return not (self._controller.is_stopping or self.result.hit_step_limit)

    async def _take(self, fork: _Fork) -> None:
        controller, base = self._controller, self._base
        if fork.route.is_stored and fork.step in base.by_pause and not fork.answer.is_change:
            await controller.seek(base.branch, base.stop_after(fork.step))
            await self._follow(fork.route.with_answer(fork, is_stored=True))
            return
        await controller.seek(fork.branch, fork.step)
        await self._leave_live_branch()
        try:
            made = fork.base_decision if fork.value.is_stored else None
            goto, update = (made.goto, made.update) if made else ("", None)
            await controller.answer(fork.answer.interrupt.id, fork.value, goto, update)
        except QuestionChanged:
            # The planned answers were for the old code's question, so plan them again.
            place = fork.branch, fork.step
            self._forks = deque(f for f in self._forks if (f.branch, f.step) != place)
            await self._follow(replace(fork.route, is_stored=False))
            return
        self.answers_sent += 1
        await self._follow(fork.route.with_answer(fork))

    async def _follow(self, route: _Route) -> None:
        """Runs to the next question and plans its answers, or to the branch's end."""
        controller = self._controller
        has_failed_before = route.is_stored and route.answers and controller.head.checkpoint.failure
        stop = None
        if controller.head.checkpoint.status in ("stopped", "failed") and not has_failed_before:
            await self._leave_live_branch()
            stop = await controller.run(pass_static_pauses=True)
        while controller.head.checkpoint.status == "done" and self.later_turns[route.turns_sent :]:
            await controller.start(self.later_turns[route.turns_sent])
            # A question that the next turn asks again is no loop.
            route = _Route(route.answers, turns_sent=route.turns_sent + 1)
            stop = await controller.run(pass_static_pauses=True)
        checkpoint = controller.head.checkpoint
        if checkpoint.status == "paused" and not controller.is_stopping:
            route = replace(route, is_stored=route.is_stored and checkpoint.step <= self._base.last)
            if await self._plan(route.with_interrupts(checkpoint.interrupts)):
                return
        elif held := checkpoint.held:
            name = one_line(held.tool or held.node)
            way_out = "Give --pretend" if controller.launch.is_whole_script else "Give it a --stub"
            self._mark_incomplete(f"{name} was held. {way_out}, or --allow it")
        elif stop and stop.reason == "limit":
            self.result.hit_step_limit = True
            limit = plural(controller.options.max_steps, "step")
            self._mark_cut(f"it reached the limit of {limit}", "--max-steps")
        await self._add_branch(route)

    async def _add_branch(self, route: _Route) -> None:
        controller, result = self._controller, self.result
        await controller.session.store_fork()
        tip = controller.head
        is_variation = self._limits.vary is not None
        path = await controller.history.path(controller.branch, tip.checkpoint.step)
        broken = breaches(result.conditions, tip.state) if tip.checkpoint.status == "done" else []
        found = ExploredBranch(controller.ref, tip, route.answers, path, broken, is_variation)
        result.found.append(found)
        if not is_variation and (size := math.prod(self._widths)) > self._limits.branches:
            singles = 1 + sum(width - 1 for width in self._widths)
            if singles < size:
                result.advice = (
                    f"a full search takes about {size:,} branches, and the limit is"
                    f" {self._limits.branches:,}. --vary 1 takes about {singles:,}"
                )
        self._on_found(found)

    async def _plan(self, route: _Route) -> bool:
        """Plans the answers to one of the head's questions. Returns False if there are none."""
        controller, vary = self._controller, self._limits.vary
        checkpoint = controller.head.checkpoint
        interrupt = self._next_question(route)
        made = await self._base_decision(interrupt, route)
        stored = made and await self._base_answer(interrupt, made)
        offers = [stored] if stored else []
        if self._may_answer(interrupt, route, is_base=bool(stored)):
            others = await self._answers_to(interrupt, has_one=bool(stored))
            offers += [o for o in others if not (stored and same(o.value, resolve(stored.value)))]
        if offers and not self.result.found:
            self._widths.append(len(offers))
        forks = [
            _Fork(
                controller.branch,
                checkpoint.step,
                GivenAnswer(interrupt, offer.label, is_change=offer is not offers[0]),
                UserInput(offer.value, is_stored=offer is stored),
                route,
                made,
            )
            for offer in offers
        ]
        if vary is None:
            self._forks += reversed(forks)
            return bool(forks)
        # Changes wait at the back, so that the branches with fewer of them come first.
        self._forks += forks[:1]
        if route.changes < vary:
            self._forks.extendleft(forks[1:])
        elif forks[1:]:
            most = plural(vary, "answer")
            self._mark_incomplete(f"no branch changes more than {most}. Raise --vary")
        return bool(forks)

    def _next_question(self, route: _Route) -> Interrupt:
        checkpoint = self._controller.head.checkpoint
        made = self._base.by_pause.get(checkpoint.step) if route.is_stored else None
        if made:
            return self._controller.waiting(made.interrupt.id)
        return min(checkpoint.interrupts, key=lambda each: bool(each.unanswerable))

    async def _base_decision(self, interrupt: Interrupt, route: _Route) -> Decision | None:
        """Returns the base's decision at this question, even if the payload is different now."""
        # A node may ask several things. Lines tell them apart only while the code is the same.
        is_same_code = self._base.versions == {self._controller.head.checkpoint.code}
        left = [
            each
            for each in route.base_left
            if not is_same_code or each.interrupt.call_site == interrupt.call_site
        ]
        if not left or interrupt.unanswerable:
            return None
        now = Period(self._started, time.time())
        tolerance = await self._controller.session.tolerance(now, self._base.period or now)
        asked = find_counterpart(interrupt, [each.interrupt for each in left], tolerance)
        return next((each for each in left if each.interrupt is asked), None)

    async def _base_answer(self, interrupt: Interrupt, made: Decision) -> Offer | None:
        """Returns the base's answer, if the question's form still takes it."""
        try:
            await self._controller.check_answer(interrupt, UserInput(made.answer, is_stored=True))
        except UsageError:
            return None
        form = form_for(interrupt, self.result.graph)
        return Offer(label_of(form, resolve(made.answer)), made.answer)

    def _may_answer(self, interrupt: Interrupt, route: _Route, *, is_base: bool) -> bool:
        """Returns False at a limit. With `vary`, the base's own questions have no limits."""
        node, limits = one_line(interrupt.path), self._limits
        depth = limits.depth or (DEFAULT_DEPTH if limits.vary is None else math.inf)
        if is_base and limits.vary is not None:
            return True
        if interrupt.unanswerable:
            self._mark_incomplete(f"{node} takes no answer: {interrupt.unanswerable}")
        elif route.waiting[interrupt.id] > limits.loops:
            times = plural(limits.loops, "time")
            self._mark_incomplete(
                f"the loop back to {node} was followed {times}. Raise --max-loops"
            )
        elif len(route.answers) >= depth:
            limit = plural(int(depth), "decision")
            self._mark_cut(f"a branch reached the limit of {limit}", "--max-depth")
        else:
            return True
        return False

    async def _answers_to(self, interrupt: Interrupt, *, has_one: bool) -> list[Offer]:
        controller, node = self._controller, one_line(interrupt.path)
        form = form_for(interrupt, self.result.graph)
        offers = [*offers_of(form), *self._extra_answers.offers(interrupt, form)]
        if not offers:
            # Earlier answers are a last resort, as they include this exploration's own.
            offers = offers_of(
                await form_of(controller.history, controller.head.checkpoint, interrupt)
            )
        if not offers:
            self._mark_incomplete(f"{node} has no answer to try. Give one with --try {node}=V")
            offers = [made_up_answer(form)] if form.precedes_choice and not has_one else []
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

    def _mark_cut(self, cause: str, option: str) -> None:
        """Notes that a limit has cut the search short, and suggests `--vary` if that may help."""
        if self._limits.vary is None and len(self._widths) > 1:
            self._mark_incomplete(f"{cause}. Try --vary 1, or raise {option}")
        else:
            self._mark_incomplete(f"{cause}. Raise {option}")
