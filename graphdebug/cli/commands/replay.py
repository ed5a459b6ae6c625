"""Start a new branch from just before a decision, a step or a call. The old branch is kept."""

import argparse
import json

from graphdebug.cli import options, terminal
from graphdebug.cli.runner import CommandRunner, open_stored_run
from graphdebug.core.errors import UsageError
from graphdebug.core.paths import MISSING
from graphdebug.debugger.parsing.answers import AnswerQueue
from graphdebug.debugger.parsing.edits import parse_assignment
from graphdebug.debugger.parsing.user_input import read_user_input
from graphdebug.debugger.queries.replays import find_decision, reruns
from graphdebug.debugger.replay.replayer import Replayer
from graphdebug.debugger.reports import rerun_report
from graphdebug.debugger.session.what_if import CallChange

EXAMPLE = """\
graphdebug replay last --decision 1 --answer rejected
graphdebug replay 3.1 --step 2 --set balance=100
graphdebug replay 3.1 --call 4 --reply 'Out of stock' --dry-run"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ref", metavar="REF", help=options.REF_HELP)
    origin = parser.add_mutually_exclusive_group(required=True)
    origin.add_argument("--decision", metavar="N", type=int, help="make decision N again")
    origin.add_argument("--step", metavar="N", type=int, help="continue from step N")
    origin.add_argument(
        "--call", metavar="N", type=int, help="make call N again, as `calls` numbers it"
    )
    parser.add_argument("--reply", metavar="V", help="with --call: the reply that it gets")
    parser.add_argument("--system", metavar="V", help="with --call: its system prompt, or @file")
    options.add_answers(parser)
    parser.add_argument(
        "--set",
        metavar="PATH=V",
        action="append",
        default=[],
        help="first set a value in the state; may be repeated",
    )
    parser.add_argument(
        "--keep-answers",
        action="store_true",
        help="reuse an old answer where the same node asks the same question",
    )
    parser.add_argument(
        "--keep-inputs", action="store_true", help="send the later turns and their answers again"
    )
    options.add_steering(parser)
    options.add_database(parser)
    options.add_running(parser)


async def run(arguments: argparse.Namespace) -> int:
    answers = AnswerQueue(options.answers_of(arguments))
    change = _call_change(arguments)
    async with open_stored_run(arguments) as controller:
        history, branch, step = controller.history, controller.branch, arguments.step
        runner = CommandRunner(controller, arguments, answers)
        if arguments.decision is not None:
            step, old = await find_decision(history, branch, arguments.decision)
            answers.first_interrupt = old.interrupt.id
        if change is None:
            await controller.seek(branch, step, fork=True)
        else:
            await controller.try_call(arguments.call, change)
            step = controller.head.checkpoint.step
        changes = [parse_assignment(text, controller.head) for text in arguments.set]
        if changes and answers.given and (waiting := controller.head.checkpoint.interrupts):
            # A refused answer must not leave the edit behind.
            await controller.check_answer(answers.next_question(waiting), answers.given[0])
        if arguments.keep_inputs or arguments.keep_answers:
            runner.replayer = await Replayer.after(controller, branch, step)
            if not arguments.keep_inputs:
                runner.replayer.keep_only_answers()
        may_rerun = await reruns(history, branch, controller.head)
        runner.extra_keys["may_run_again"] = [
            {"node": each.node, "effects": list(each.effects), "tools": list(each.tools)}
            for each in may_rerun
        ]
        await runner.load()
        for line in rerun_report(may_rerun):
            terminal.say(*line, error=arguments.json)
        if changes:
            await controller.edit(changes)
        await runner.steer(arguments)
        return await runner.finish()


def _call_change(arguments: argparse.Namespace) -> CallChange | None:
    """Returns what `--call` changes. It takes `--model` out of `arguments`, for that call only."""
    if arguments.call is None:
        if arguments.reply is not None or arguments.system is not None:
            raise UsageError("--reply and --system change one call. Name it with --call N")
        return None
    model, arguments.model = arguments.model or "", None
    system: str | None = arguments.system
    if system and system.startswith("@"):
        given = read_user_input(system)
        system = given.value if isinstance(given.value, str) else json.dumps(given.value)
    reply = MISSING if arguments.reply is None else read_user_input(arguments.reply).value
    return CallChange(reply, model, system)
