"""Start a new branch from just before a decision, or from a step. The old branch is kept."""

import argparse

from graphdebug.cli import options, terminal
from graphdebug.cli.runner import CommandRunner
from graphdebug.cli.stored import open_stored_run
from graphdebug.core.text import listing, one_line
from graphdebug.debugger.parsing.edits import parse_assignment
from graphdebug.debugger.queries.replays import Rerun, find_decision, reruns
from graphdebug.debugger.session.answers import AnswerQueue

EXAMPLE = """\
graphdebug replay last --decision 1 --answer rejected
graphdebug replay 3.1 --step 2 --set balance=100"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ref", metavar="REF", help=options.REF_HELP)
    origin = parser.add_mutually_exclusive_group(required=True)
    origin.add_argument("--decision", metavar="N", type=int, help="make decision N again")
    origin.add_argument("--step", metavar="N", type=int, help="continue from step N")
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
        help="reuse an old answer where the same node asks with the same payload",
    )
    options.add_database(parser)
    options.add_running(parser)


async def run(arguments: argparse.Namespace) -> int:
    answers = AnswerQueue(options.answers_of(arguments))
    async with open_stored_run(arguments) as controller:
        history, branch, step = controller.history, controller.branch, arguments.step
        runner = CommandRunner(controller, arguments, answers)
        if arguments.decision is not None:
            step, old = await find_decision(history, branch, arguments.decision)
            answers.first_interrupt = old.interrupt.id
        await controller.seek(branch, step, fork=True)
        changes = [parse_assignment(text, controller.head) for text in arguments.set]
        if changes and answers.given and (waiting := controller.head.checkpoint.interrupts):
            # A refused answer must not leave the edit behind.
            await controller.check_answer(answers.next_question(waiting), answers.given[0])
        if arguments.keep_answers:
            answers.kept = [made for at, made in await history.decisions(branch) if at > step]
        may_rerun = await reruns(history, branch, controller.head)
        runner.extra_keys["may_run_again"] = [
            {"node": each.node, "effects": list(each.effects)} for each in may_rerun
        ]
        await runner.load()
        _say_reruns(may_rerun, as_json=arguments.json)
        if changes:
            await controller.edit(changes)
        return await runner.finish()


def _say_reruns(may_rerun: list[Rerun], *, as_json: bool) -> None:
    if may_rerun and not as_json:
        terminal.say(("May run again: ", "dim"), listing(one_line(each.node) for each in may_rerun))
    for each in may_rerun:
        for effect in each.effects:
            text = f"last time, {one_line(each.node)} had this effect: {effect}"
            terminal.say((text, "yellow"), error=as_json)
