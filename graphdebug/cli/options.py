"""The arguments that several commands share."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from graphdebug.cli import terminal
from graphdebug.core.calls import START_UP
from graphdebug.core.checkpoints import BranchKind
from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Script
from graphdebug.core.limits import MAX_STEPS
from graphdebug.core.references import escape
from graphdebug.core.text import brief
from graphdebug.core.values import Json
from graphdebug.debugger.options import Options, Overrides
from graphdebug.debugger.parsing.user_input import ForAll, UserInput, read_turns, read_user_input
from graphdebug.debugger.replay.policy import Policy
from graphdebug.store.location import database_path

TARGET_HELP = "a sample, file.py[:name], package.module[:name], a notebook, or a project"
REF_HELP = "a branch: 3.2, 3 (that run's newest), last, or a branch's name"

_DEBUGPY_PORT = 5678


class _ForAllText(str):
    """The value of `--answer-all`, which takes its turn among those of `--answer`."""


class InputsFile(str):
    """The value of `--inputs`, which takes its turn among those of `--input`."""


def add_database(parser: argparse.ArgumentParser, *, json: bool = True) -> None:
    parser.add_argument(
        "--db", metavar="FILE", help="the database (GRAPHDEBUG_DB, else .graphdebug/runs.db)"
    )
    if json:
        parser.add_argument("--json", action="store_true", help="print one JSON document")


def add_input(parser: argparse.ArgumentParser, purpose: str = "the graph's input") -> None:
    parser.add_argument(
        "--input",
        metavar="V",
        dest="turns",
        action="append",
        default=[],
        help=f"{purpose}: JSON, @file or text; each repeat is the next turn",
    )
    parser.add_argument(
        "--inputs",
        metavar="FILE",
        dest="turns",
        action="append",
        type=InputsFile,
        help="a conversation: one turn for each line that is not blank",
    )


def add_answers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--answer",
        metavar="V",
        action="append",
        default=[],
        help="the next interrupt's answer: JSON, @file or text; may be repeated",
    )
    parser.add_argument(
        "--answer-all",
        metavar="V",
        dest="answer",
        action="append",
        type=_ForAllText,
        help="one answer for all the interrupts that wait together, in one move",
    )


def add_steering(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--update", metavar="V", help="update the state as a program does: reducers and routers run"
    )
    parser.add_argument("--as-node", metavar="NODE", help="the node that the update comes from")
    parser.add_argument("--goto", metavar="NODE", help="with the first answer, also go to NODE")


def add_python(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--python", metavar="PATH", help="the interpreter that runs the graph")


def add_launch(parser: argparse.ArgumentParser) -> None:
    """Adds the options that say how the graph is loaded."""
    group = parser.add_argument_group("loading the graph")
    add_python(group)
    group.add_argument(
        "--env-file",
        metavar="FILE",
        action="append",
        default=[],
        help="set that file's variables, unless the shell does; may be repeated",
    )
    group.add_argument("--model", metavar="NAME", help="the model that gets the chat requests")
    group.add_argument("--config", metavar="V", help="the graph's config, as JSON or @file")
    group.add_argument("--context", metavar="V", help="the graph's context, as JSON or @file")
    group.add_argument(
        "--context-from",
        metavar="MODULE:NAME",
        help="a live context: that object, or what that function returns",
    )
    if any(action.dest == "target" for action in parser._actions):
        modes = group.add_mutually_exclusive_group()
        modes.add_argument(
            "--script",
            action="store_true",
            help="run all of TARGET, with the arguments after --; each prompt is a question",
        )
        modes.add_argument(
            "--main",
            action="store_true",
            help="run TARGET as a script, with the arguments after --, up to its first graph call",
        )
    group.add_argument(
        "--rewind",
        metavar="MODULE.NAME",
        action="append",
        default=[],
        help="store that global with each checkpoint, and restore it; may be repeated",
    )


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
    group.add_argument(
        "--attach",
        metavar="PORT",
        type=_port,
        nargs="?",
        const=_DEBUGPY_PORT,
        help=f"wait for an IDE's debugger on that port of 127.0.0.1 (default {_DEBUGPY_PORT})",
    )
    add_trust(parser)
    group = parser.add_argument_group("tools and nodes that have effects")
    group.add_argument(
        "--dry-run",
        action="store_true",
        help="replay their reads and writes, and hold any other write",
    )
    group.add_argument(
        "--pretend", action="store_true", help="a dry run that goes on past those, without sending"
    )
    add_allow(group, "really run that tool or node, in a dry run too; may be repeated")
    group.add_argument(
        "-y", "--yes", action="store_true", help="let a re-run really write, without asking"
    )
    for name, metavar, outcome in (("stub", "V", "returns V"), ("fail", "TEXT", "raises an error")):
        group.add_argument(
            f"--{name}",
            metavar=f"NAME={metavar}",
            action="append",
            default=[],
            help=f"that tool or node {outcome} without running; may be repeated",
        )


def add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust", action="store_true", help="let someone else's run start its code, from now on"
    )


def add_allow(parser: argparse._ActionsContainer, help: str) -> None:
    parser.add_argument("--allow", metavar="NAME", action="append", default=[], help=help)


def add_allow_start_up(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow",
        choices=[START_UP],
        action="append",
        default=[],
        help="let a script's start-up really write",
    )


def positive(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"takes a whole number from 1 up, not {text!r}")
    return int(text)


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"takes a whole number from 0 up, not {text!r}")
    return int(text)


def _port(text: str) -> int:
    if not (text.isdecimal() and len(text) <= 5 and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"takes a port from 0 to 65535, not {text!r}")
    return int(text)


def database_of(arguments: argparse.Namespace) -> Path:
    return database_path(arguments.db)


def may_prompt(arguments: argparse.Namespace) -> bool:
    return not vars(arguments).get("json") and terminal.is_interactive()


def loading_options(arguments: argparse.Namespace) -> Options:
    """Returns the options of a command that only loads a graph."""
    return Options(Policy("rerun", may_prompt(arguments), allowed=tuple(arguments.allow)))


def options_of(arguments: argparse.Namespace, new_branch: BranchKind = "live") -> Options:
    """Returns the options for running. `new_branch` is the kind of a new run's first branch."""
    policy = Policy(
        new_branch,
        can_ask=may_prompt(arguments),
        yes=arguments.yes,
        dry_run=arguments.dry_run or arguments.pretend or None,
        pretend=arguments.pretend,
        allowed=tuple(arguments.allow),
        offline=arguments.offline,
        recordings="fresh" if arguments.live else "usual",
    )
    return Options(
        policy,
        stream=arguments.stream,
        trusts=arguments.trust,
        stubs={
            name: escape(read_user_input(text).value)
            for name, text in _by_name("--stub", "V", arguments.stub).items()
        },
        fails=escape(_by_name("--fail", "TEXT", arguments.fail)),
        max_steps=arguments.max_steps,
        attach=arguments.attach,
        lets_work_finish=True,
    )


def overrides_of(arguments: argparse.Namespace, turns: Sequence[UserInput] = ()) -> Overrides:
    """Returns the options that change a launch. A script's `input()` gets the first turn."""
    config, context = (_object(name, getattr(arguments, name)) for name in ("config", "context"))
    given = vars(arguments)  # Not every command has every option.
    script = Script(tuple(escape(arguments.script_arguments)), is_whole=bool(given.get("script")))
    return Overrides(
        python=arguments.python or "",
        model=arguments.model or "",
        config=config,
        context=context,
        mode=given.get("mode") or "auto",
        rewound=tuple(arguments.rewind),
        context_from=arguments.context_from or "",
        env_files=tuple(arguments.env_file),
        script=script if given.get("main") or script.is_whole else None,
        typed_input=escape(_text_of(turns[0])) if turns else None,
    )


def _text_of(typed: UserInput) -> str | None:
    if isinstance(typed.value, dict | list):
        return None
    return typed.value if isinstance(typed.value, str) else typed.text


def turns_of(arguments: argparse.Namespace) -> list[UserInput]:
    turns: list[UserInput] = []
    for text in arguments.turns:
        turns += read_turns(str(text)) if type(text) is InputsFile else [read_user_input(text)]
    return turns


def answers_of(arguments: argparse.Namespace) -> list[UserInput]:
    given = [(read_user_input(str(text)), type(text) is _ForAllText) for text in arguments.answer]
    return [ForAll(each.value, each.text) if is_for_all else each for each, is_for_all in given]


def _by_name(option: str, metavar: str, given: list[str]) -> dict[str, str]:
    for text in given:
        if "=" not in text[1:]:
            raise UsageError(f"{option} takes NAME={metavar}, not {brief(text, 40)}")
    return dict(text.split("=", 1) for text in given)


def _object(name: str, text: str | None) -> Json:
    value = None if text is None else read_user_input(text).value
    if text is not None and not isinstance(value, dict):
        raise UsageError(f"""--{name} takes a JSON object, as in '{{"user": "ada"}}', or @file""")
    return escape(value)
