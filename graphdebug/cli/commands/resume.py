"""Go on from a branch's tip: answer its interrupt, retry its failed step, or start a turn."""

import argparse

from graphdebug.cli import options
from graphdebug.cli.dialogue import Dialogue
from graphdebug.cli.stored import stored_session
from graphdebug.core.errors import UsageError
from graphdebug.debugger.parsing.inputs import input_for
from graphdebug.debugger.session.session import Session

EXAMPLE = """\
graphdebug resume last --answer approved
graphdebug resume 3.1 --input 'Transfer $20 to Bob'"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ref", metavar="REF", help=options.REF_HELP)
    options.add_answers(parser)
    parser.add_argument("--interrupt", metavar="ID", help="the one that gets the first answer")
    options.add_input(parser, "the next turn's input")
    parser.add_argument("--step", metavar="N", type=int, help="refuse unless the tip is step N")
    options.add_database(parser)
    options.add_running(parser)


async def run(arguments: argparse.Namespace) -> int:
    user_input, answers = options.input_of(arguments), options.answers_of(arguments)
    async with stored_session(arguments) as session:
        _check(session, arguments)
        dialogue = Dialogue(session, arguments.json, answers, arguments.interrupt)
        if user_input or answers or session.head.checkpoint.status in ("stopped", "failed"):
            await dialogue.introduce()
        if user_input:
            await session.start(input_for(await session.load(), user_input))
        return await dialogue.finish()


def _check(session: Session, arguments: argparse.Namespace) -> None:
    ref, tip = session.ref, session.head.checkpoint
    if arguments.step not in (None, tip.step):
        raise UsageError(
            f"the tip of {ref} is step {tip.step}, not step {arguments.step}."
            f" See what has happened: graphdebug show {ref}"
        )
    if arguments.interrupt:
        session.waiting(arguments.interrupt)
    if tip.status == "done" and arguments.answer and arguments.input is None:
        raise UsageError(
            f"{ref} is done, so that answer is left over. To change a decision:"
            f" graphdebug replay {ref} --decision N --answer V"
        )
