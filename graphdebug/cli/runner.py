"""Runs a graph for a command, prompts on a terminal where it stops, and prints the outcome."""

import argparse
import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

from graphdebug.cli import options, statuses, summary, terminal
from graphdebug.cli.listener import TerminalListener
from graphdebug.cli.next_commands import NextCommands
from graphdebug.core.calls import StartUpHeld
from graphdebug.core.checkpoints import StopReason
from graphdebug.core.errors import UsageError
from graphdebug.core.references import resolve
from graphdebug.core.text import brief, listing, one_line, short_listing
from graphdebug.core.values import Json
from graphdebug.debugger.forms import Form
from graphdebug.debugger.parsing.answers import AnswerQueue
from graphdebug.debugger.parsing.inputs import check_turns
from graphdebug.debugger.parsing.user_input import UserInput, read_user_input
from graphdebug.debugger.queries.descriptions import describe_setup, describe_stub
from graphdebug.debugger.queries.questions import form_of
from graphdebug.debugger.queries.report import branch_report
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.debugger.replay.replayer import Replayer
from graphdebug.debugger.session.changed_code import QuestionChanged
from graphdebug.debugger.session.controller import Activity, Controller
from graphdebug.store.database import StoreError
from graphdebug.store.store import Store

_EXIT = "/exit"
_MAX_NAMED = 3
_NO_FORM = Form("none")
_STATUSES = {"done": statuses.OK, "failed": statuses.FAILED, "limit": statuses.FAILED}


class CommandRunner:
    """Does the work that `run`, `resume` and `replay` have in common."""

    def __init__(
        self, controller: Controller, arguments: argparse.Namespace, answers: AnswerQueue
    ) -> None:
        self.extra_keys: dict[str, Json] = {}
        """Added to the JSON report."""
        self.replayer: Replayer | None = None
        """Carries over another branch's answers and turns."""
        self._controller, self._answers = controller, answers
        self._as_json, self._commands = arguments.json, NextCommands(arguments)
        self._may_prompt = options.may_prompt(arguments)
        self._turns: list[UserInput] = []
        """The turns that are still to be sent."""
        self._model = arguments.model
        self._has_shown_question = False

    async def load(self) -> None:
        """Loads the graph, and says what it runs with."""
        graph = await self._controller.load()
        controller, launch = self._controller, self._controller.launch
        setup = describe_setup(launch, graph, controller.head if controller.has_started else None)
        if controller.session.streams:
            setup.append("--stream")
        setup += controller.session.labels_for(controller.policy)
        setup += map(describe_stub, controller.session.stubs.current)
        if not self._as_json:
            terminal.say((" · ".join([launch.target, *setup]), "dim"))
        elif launch.python:
            terminal.warn(f"running in {launch.python}")

    async def start(self, turns: Sequence[UserInput], *, skip_question: bool = False) -> None:
        """Stores the first turn's input. `finish` sends each other one once the graph is done."""
        check_turns(await self._controller.load(), turns)
        await self._controller.start(turns[0] if turns else None, skip_question=skip_question)
        self._turns = list(turns[1:])

    async def steer(self, arguments: argparse.Namespace) -> None:
        """Applies `--update`, `--as-node` and `--goto`."""
        controller, answers = self._controller, self._answers
        if arguments.goto and not answers.given:
            raise UsageError("--goto goes with an answer. Add --answer V")
        answers.goto = arguments.goto or ""
        if arguments.update is None and not arguments.as_node:
            return
        values = {} if arguments.update is None else read_user_input(arguments.update).value
        if answers.given and controller.head.checkpoint.interrupts and not arguments.as_node:
            # An update of its own would start the node afresh, and lose its earlier answers.
            answers.update = values
        else:
            await controller.update(values, arguments.as_node or "")

    async def finish(self) -> int:
        """Runs as far as possible, prints the outcome, and returns the exit status."""
        controller = self._controller
        try:
            async with controller.operation(Activity.RUNNING):
                stop = await self._run()
                while await self._goes_on_from(stop):
                    stop = await self._run()
            status = _STATUSES.get(stop.reason, statuses.WAITING)
            if stop.reason == "limit":
                terminal.warn(f"{stop.detail}. Resume, or raise --max-steps")
            elif stop.reason in ("misfit", "paused") and stop.detail:
                terminal.warn(stop.detail)
        except (asyncio.CancelledError, KeyboardInterrupt):
            status = statuses.INTERRUPTED
            await controller.close()
        except QuestionChanged as changed:
            if controller.head.checkpoint.status == "done":
                # Exit 0 would tell a script that its answer was followed.
                raise UsageError(f"{changed.message}, and {controller.ref} is done") from None
            terminal.warn(changed.message)
            status = _STATUSES.get(controller.head.checkpoint.status, statuses.WAITING)
        await controller.session.store_fork()
        await self._report()
        return status

    async def _run(self) -> StopReason:
        controller = self._controller
        try:
            if self.replayer:
                return await self.replayer.carry_over(answers=self._answers)
            return await controller.run(answers=self._answers)
        except (QuestionChanged, StartUpHeld, StoreError):
            raise
        except UsageError as error:
            if error.code or controller.head.checkpoint.status != "paused":
                raise
            is_stored = not controller.session.is_forking
            outcome = f"Run {controller.ref} is still paused" if is_stored else "Nothing was stored"
            raise UsageError(f"{error.message.rstrip('.')}. {outcome}.", error.traceback) from None

    async def _goes_on_from(self, stop: StopReason) -> bool:
        """Sends the next turn, or prompts for what the graph needs. Returns True to run on."""
        # A script has printed its own output.
        if stop.reason == "done" and not (self._as_json or self._controller.launch.is_whole_script):
            summary.say_output(self._controller.head)
        if stop.reason == "done" and self._turns:
            if not self._as_json:
                terminal.say()
            await self._controller.start(self._turns[0], runs_on=not self.replayer)
            del self._turns[0]
            return True
        if not self._may_prompt:
            return False
        if stop.reason == "paused":
            if stop.detail:
                terminal.warn(stop.detail)
            return await self._prompt_for_answer()
        if stop.reason == "static pause":
            next_nodes = one_line(listing(self._controller.head.checkpoint.next))
            line = terminal.ask(
                f"Static pause before {next_nodes}. Enter continues, {_EXIT} leaves> "
            )
            return line is not None and line.strip() != _EXIT
        return stop.reason == "done" and await self._prompt_for_next_turn()

    async def _prompt_for_answer(self) -> bool:
        controller = self._controller
        checkpoint = controller.head.checkpoint
        interrupt = self._answers.next_question(checkpoint.interrupts)
        if interrupt.unanswerable:
            return False
        form = await form_of(controller.history, checkpoint, interrupt)
        summary.say_question(interrupt, form, with_id=len(checkpoint.interrupts) > 1)
        try:
            is_sent = await self._prompt(
                f"{one_line(interrupt.node)}> ",
                lambda line: controller.answer(interrupt.id, line),
                form,
            )
        except QuestionChanged as changed:
            if controller.head.checkpoint.status != "paused":
                raise
            terminal.warn(changed.message)
            return True
        if is_sent:
            self._answers.mark_answered()
        self._has_shown_question = not is_sent
        return is_sent

    async def _prompt_for_next_turn(self) -> bool:
        controller = self._controller
        graph = await controller.history.graph(controller.head.checkpoint.code)
        if self._answers.given or not graph.takes_messages:
            return False
        terminal.say()
        terminal.say((f"Type the next message, or {_EXIT}.", "dim"))
        return await self._prompt("you> ", controller.start)

    async def _prompt(
        self, prompt: str, send: Callable[[UserInput], Awaitable[object]], form: Form = _NO_FORM
    ) -> bool:
        """Reads lines until `send` accepts one. Returns False if the user leaves instead."""
        while (line := terminal.ask(prompt, is_password=form.is_password)) is not None:
            if line.strip() == _EXIT:
                break
            # A stray Enter must decide nothing, though a script's free text may be empty.
            if not line.strip() and not (form.takes_line and "enum" not in form.schema):
                continue
            try:
                await send(UserInput(line, line) if form.takes_line else read_user_input(line))
                return True
            except QuestionChanged:
                raise
            except UsageError as error:
                terminal.complain(self._commands.explain(error), error.traceback)
        return False

    async def _report(self) -> None:
        controller = self._controller
        history, head = controller.history, controller.head
        unused = [each.value for each in self._answers.given]
        if unused:
            terminal.warn(f"left over, as no interrupt took it: {listing(map(brief, unused))}")
        if unsent := [each.value for each in self._turns]:
            named = short_listing([brief(each, 40) for each in unsent], _MAX_NAMED)
            terminal.warn(f"not sent, as the turn before has not finished: {named}")
        if self.replayer:
            unsent = [resolve(each.input) for each in self.replayer.inputs_left]
        is_over = head.checkpoint.status in ("done", "failed")
        for stub in (each for each in controller.session.stubs.current if not each.used_at):
            unused_stub = "was never used" if is_over else "has not been used yet"
            terminal.warn(f"a stub {unused_stub}: {describe_stub(stub)}")
        if is_over and self._model and self._model not in totals_of(head).models:
            terminal.warn(f"--model {self._model} was not used: no chat request went to it")
        summary.say_failure(head.checkpoint)
        if self._as_json:
            report = await branch_report(
                history, controller.branch, head, controller.session.recorder.model_calls
            )
            if unsent:
                report["unsent_inputs"] = unsent
            if head.checkpoint.held:
                await summary.say_outcome(history, controller.ref, head, self._commands, error=True)
            terminal.say_json(report | {"unused_answers": unused} | self.extra_keys)
        else:
            await summary.say_outcome(
                history,
                controller.ref,
                head,
                self._commands,
                questions=not self._has_shown_question,
            )


@contextlib.asynccontextmanager
async def open_stored_run(arguments: argparse.Namespace) -> AsyncIterator[Controller]:
    """Yields a controller whose head is the branch's tip."""
    overrides = options.overrides_of(arguments)
    async with await Store.open(options.database_of(arguments), create=False) as store:
        ref = await store.resolve(arguments.ref)
        progress = TerminalListener(quiet=arguments.json)
        async with await Controller.open(
            store, ref, options.options_of(arguments), progress, overrides
        ) as controller:
            yield controller
