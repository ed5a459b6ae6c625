"""Takes a session as far as its answers go, and prompts for more on a terminal."""

import asyncio
from dataclasses import dataclass, field

from graphdebug.cli import statuses, summary, terminal
from graphdebug.core.checkpoints import Decision, Interrupt
from graphdebug.core.errors import UsageError
from graphdebug.core.text import brief, listing, one_line
from graphdebug.core.values import Json
from graphdebug.debugger.forms import accept
from graphdebug.debugger.parsing.inputs import input_for
from graphdebug.debugger.parsing.user_input import UserInput, read_user_input
from graphdebug.debugger.queries.descriptions import describe_setup
from graphdebug.debugger.queries.questions import form_of
from graphdebug.debugger.queries.replays import pop_kept_answer
from graphdebug.debugger.queries.report import branch_report
from graphdebug.debugger.session.session import QuestionChanged, Session, StopReason
from graphdebug.store.database import StoreError

_EXIT = "/exit"
_STATUSES = {"done": statuses.OK, "failed": statuses.FAILED, "limit": statuses.FAILED}


@dataclass(slots=True)
class Dialogue:
    session: Session
    as_json: bool
    answers: list[UserInput]
    first_interrupt: str | None = None
    """The id of the interrupt that gets the first answer."""
    kept: list[Decision] = field(default_factory=list)
    """Old decisions to make again where the same question comes."""
    extra: dict[str, Json] = field(default_factory=dict)
    """More keys for the report."""
    _has_shown_question: bool = False

    @property
    def _prompts(self) -> bool:
        return not self.as_json and terminal.is_interactive()

    async def introduce(self) -> None:
        """Load the graph, and say what it runs with."""
        launch = self.session.launch
        setup = describe_setup(launch, await self.session.load())
        if not self.as_json:
            terminal.say((" · ".join([launch.target, *setup]), "dim"))
        elif launch.python:
            terminal.warn(f"running in {launch.python}")

    async def finish(self) -> int:
        """Go as far as possible, print the outcome, and return the exit status."""
        session = self.session
        try:
            stop = await self._go()
            status = _STATUSES.get(stop.reason, statuses.WAITING)
            if stop.detail:
                terminal.warn(stop.detail)
        except (asyncio.CancelledError, KeyboardInterrupt):
            status = statuses.INTERRUPTED
            await session.close()
        except QuestionChanged as changed:
            terminal.warn(changed.message)
            status = _STATUSES.get(session.head.checkpoint.status, statuses.WAITING)
        await session.keep_branch()
        await self._report()
        return status

    async def accepted(
        self, interrupt: Interrupt, user_input: UserInput, *, warn: bool = True
    ) -> Json:
        session = self.session
        form = await form_of(session.history, session.head.checkpoint, interrupt)
        answer = accept(form, user_input, interrupt.node)
        if answer.warning and warn:
            terminal.warn(answer.warning)
        return answer.value

    async def _go(self) -> StopReason:
        session, steps_left = self.session, self.session.options.max_steps
        while True:
            before = session.head.checkpoint.step
            stop = await session.go(steps=steps_left)
            steps_left -= session.head.checkpoint.step - before
            if stop.reason == "paused":
                goes_on = await self._answer()
            elif stop.reason == "static pause":
                goes_on = bool(self.answers or self.kept) or self._passes_static_pause()
            else:
                goes_on = stop.reason == "done" and await self._next_turn()
            if not goes_on:
                return stop

    async def _answer(self) -> bool:
        session = self.session
        waiting = session.head.checkpoint.interrupts
        interrupt = next((each for each in waiting if each.id == self.first_interrupt), waiting[0])
        self.first_interrupt = None
        if self.answers:
            await self._send_given(interrupt)
            return True
        for each in (interrupt, *waiting):
            if old := pop_kept_answer(self.kept, each):
                await session.answer(each.id, old.answer)
                return True
        return self._prompts and not interrupt.unanswerable and await self._prompt_for(interrupt)

    async def _send_given(self, interrupt: Interrupt) -> None:
        session = self.session
        try:
            await session.answer(interrupt.id, await self.accepted(interrupt, self.answers[0]))
        except (QuestionChanged, StoreError):
            raise
        except UsageError as error:
            left = (
                "Nothing was stored" if session.is_forking else f"Run {session.ref} is still paused"
            )
            raise UsageError(f"{error.message.rstrip('.')}. {left}.", error.traceback) from None
        self.answers.pop(0)
        pop_kept_answer(self.kept, interrupt)

    async def _prompt_for(self, interrupt: Interrupt) -> bool:
        session = self.session
        checkpoint = session.head.checkpoint
        form = await form_of(session.history, checkpoint, interrupt)
        summary.say_question(interrupt, form, with_id=len(checkpoint.interrupts) > 1)
        while (line := self._ask(f"{one_line(interrupt.node)}> ")) is not None:
            try:
                await session.answer(
                    interrupt.id, await self.accepted(interrupt, read_user_input(line))
                )
                return True
            except QuestionChanged as changed:
                terminal.warn(changed.message)
                return True
            except UsageError as error:
                terminal.complain(error)
        self._has_shown_question = True
        return False

    def _passes_static_pause(self) -> bool:
        if not self._prompts:
            return False
        due = one_line(listing(self.session.head.checkpoint.next))
        line = terminal.ask(f"Static pause before {due}. Enter goes on, {_EXIT} leaves> ")
        return line is not None and line.strip() != _EXIT

    async def _next_turn(self) -> bool:
        session = self.session
        if not self.as_json:
            summary.say_output(session.head)
        graph = await session.history.graph(session.head.checkpoint.code)
        if not (self._prompts and graph.takes_messages) or self.answers:
            return False
        terminal.say()
        terminal.say((f"Type the next message, or {_EXIT}.", "dim"))
        while (line := self._ask("you> ")) is not None:
            try:
                await session.start(input_for(graph, read_user_input(line)))
                return True
            except UsageError as error:
                terminal.complain(error)
        return False

    def _ask(self, prompt: str) -> str | None:
        """A line that is not blank, so that a stray Enter decides nothing."""
        while (line := terminal.ask(prompt)) is not None and not line.strip():
            continue
        return None if line is None or line.strip() == _EXIT else line

    async def _report(self) -> None:
        session = self.session
        unused = [user_input.value for user_input in self.answers]
        if unused:
            terminal.warn(f"left over, as no interrupt took it: {listing(map(brief, unused))}")
        summary.say_failure(session.head.checkpoint)
        if self.as_json:
            calls = session.model_calls
            report = await branch_report(session.history, session.branch, session.head, calls)
            terminal.say_json(report | {"unused_answers": unused} | self.extra)
        else:
            await summary.say_outcome(
                session.history, session.ref, session.head, questions=not self._has_shown_question
            )
