"""The arguments that several commands share."""

import argparse
from pathlib import Path

from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Mode
from graphdebug.core.limits import MAX_STEPS
from graphdebug.core.references import escape
from graphdebug.core.values import Json
from graphdebug.debugger.options import Options, Overrides
from graphdebug.debugger.parsing.user_input import UserInput, read_user_input
from graphdebug.store.location import database_path

TARGET_HELP = "a sample, file.py[:name], package.module[:name], or a project's folder or manifest"
REF_HELP = "a branch: 3.2, 3 (that run's newest), last, or a branch's name"


def add_database(parser: argparse.ArgumentParser, *, json: bool = True) -> None:
    parser.add_argument(
        "--db", metavar="FILE", help="the database (GRAPHDEBUG_DB, else .graphdebug/runs.db)"
    )
    if json:
        parser.add_argument("--json", action="store_true", help="print one JSON document")


def add_input(parser: argparse.ArgumentParser, purpose: str = "the graph's input") -> None:
    parser.add_argument("--input", metavar="V", help=f"{purpose}: JSON, @file or text")


def add_answers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--answer",
        metavar="V",
        action="append",
        default=[],
        help="the next interrupt's answer: JSON, @file or text; may be repeated",
    )


def add_launch(parser: argparse.ArgumentParser) -> None:
    """Adds the options that say how the graph is loaded."""
    group = parser.add_argument_group("loading the graph")
    group.add_argument("--python", metavar="PATH", help="the interpreter that runs the graph")
    group.add_argument("--model", metavar="NAME", help="a real model, in place of a stand-in")
    group.add_argument("--config", metavar="V", help="the graph's config, as JSON or @file")
    group.add_argument("--context", metavar="V", help="the graph's context, as JSON or @file")


def add_running(parser: argparse.ArgumentParser) -> None:
    """Adds the options that say how the graph is loaded and run."""
    add_launch(parser)
    group = parser.add_argument_group("running it")
    calls = group.add_mutually_exclusive_group()
    calls.add_argument("--live", action="store_true", help="use no recorded model replies")
    calls.add_argument(
        "--offline", action="store_true", help="use recorded replies only; refuse connections"
    )
    group.add_argument("--stream", action="store_true", help="ask chat models to stream")
    modes = group.add_mutually_exclusive_group()
    for mode, call in (("sync", "invoke"), ("async", "ainvoke")):
        modes.add_argument(
            f"--{mode}", dest="mode", action="store_const", const=mode, help=f"run as by {call}"
        )
    group.add_argument(
        "--max-steps",
        metavar="N",
        type=positive,
        default=MAX_STEPS,
        help=f"stop after this many steps (default {MAX_STEPS:,})",
    )


def positive(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"takes a whole number from 1 up, not {text!r}")
    return int(text)


def database_of(arguments: argparse.Namespace) -> Path:
    return database_path(arguments.db)


def options_of(arguments: argparse.Namespace) -> Options:
    return Options(
        live=arguments.live,
        offline=arguments.offline,
        stream=arguments.stream,
        max_steps=arguments.max_steps,
        lets_work_finish=True,
    )


def overrides_of(arguments: argparse.Namespace) -> Overrides:
    config, context = (_object(name, getattr(arguments, name)) for name in ("config", "context"))
    mode: Mode = vars(arguments).get("mode") or "auto"
    return Overrides(arguments.python or "", arguments.model or "", config, context, mode)


def input_of(arguments: argparse.Namespace) -> UserInput | None:
    return None if arguments.input is None else read_user_input(arguments.input)


def answers_of(arguments: argparse.Namespace) -> list[UserInput]:
    return [read_user_input(text) for text in arguments.answer]


def _object(name: str, text: str | None) -> Json:
    value = None if text is None else read_user_input(text).value
    if text is not None and not isinstance(value, dict):
        raise UsageError(f"""--{name} takes a JSON object, as in '{{"user": "ada"}}', or @file""")
    return escape(value)
