"""Continue from a branch's tip: answer its interrupt, retry its failed step, or start a turn."""

import argparse

from graphdebug.cli import options
from graphdebug.cli.runner import CommandRunner, open_stored_run
from graphdebug.core.errors import UsageError
from graphdebug.debugger.parsing.answers import AnswerQueue
from graphdebug.debugger.session.controller import check_can_resume

EXAMPLE = """\
graphdebug resume last --answer approved
graphdebug resume 3.1 --input 'Transfer $20 to Bob'"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ref", metavar="REF", help=options.REF_HELP)
    options.add_answers(parser)
    parser.add_argument(
        "--interrupt", metavar="ID", help="the interrupt that gets the first answer"
    )
    options.add_input(parser, "the next turn's input")
    parser.add_argument(
        "--skip-question", action="store_true", help="send --input in place of an answer"
    )
    options.add_steering(parser)
    parser.add_argument("--step", metavar="N", type=int, help="refuse unless the tip is step N")
    options.add_database(parser)
    options.add_running(parser)


async def run(arguments: argparse.Namespace) -> int:
    turns, answers = options.turns_of(arguments), options.answers_of(arguments)
    if arguments.skip_question and not turns:
        raise UsageError("--skip-question sends a new input in place of the answer. Add --input V")
    async with open_stored_run(arguments) as controller:
        has_only_answers = bool(answers) and not (turns or arguments.as_node)
        check_can_resume(controller, tip=arguments.step, has_only_answers=has_only_answers)
        if arguments.interrupt:
            controller.waiting(arguments.interrupt)
        runner = CommandRunner(controller, arguments, AnswerQueue(answers, arguments.interrupt))
        if turns or answers or controller.head.checkpoint.status in ("stopped", "failed"):
            await runner.load()
        await runner.steer(arguments)
        if turns:
            await runner.start(turns, skip_question=arguments.skip_question)
        return await runner.finish()
