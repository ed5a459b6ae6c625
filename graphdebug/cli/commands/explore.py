"""Try the answers at every interrupt, each as a branch, and find those that fail or break a rule.

Each branch is a re-run: a write is asked about, or with nobody to ask it is held. It exits with 1
if a branch failed or broke a condition.
"""

import argparse
import asyncio
import os
import re
import shutil

from graphdebug.cli import options, statuses, terminal
from graphdebug.cli.listener import TerminalListener
from graphdebug.cli.next_commands import NextCommands
from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event, NoticeEvent, WarningEvent
from graphdebug.core.text import one_line
from graphdebug.debugger.explore import (
    DEFAULT_DEPTH,
    Exploration,
    ExploredBranch,
    Explorer,
    ExtraAnswers,
    Limits,
    default_start,
    exploring_notice,
    outcome_groups,
)
from graphdebug.debugger.parsing.inputs import check_turns
from graphdebug.debugger.queries.descriptions import describe_event, describe_status
from graphdebug.debugger.queries.report import branch_report
from graphdebug.debugger.reports import exploration_summary
from graphdebug.debugger.session.conditions import Condition
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.targets.discovery import SAMPLES
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.store.database import StoreError
from graphdebug.store.model import LoadedCheckpoint, Ref
from graphdebug.store.store import Store

EXAMPLE = """\
graphdebug explore approval
graphdebug explore flow.py --input @order.json --try review=escalate --max-loops 3
graphdebug explore last --vary 1 --expect 'len(sections) == 12'"""

_LIMITS = {
    "loops": "how often a branch may return to a question (default %(default)s)",
    "depth": f"the most decisions on one branch (default {DEFAULT_DEPTH}, and any with --vary)",
    "branches": "the most branches in all (default %(default)s)",
}
_STYLES = {"failed": "red", "done": "green"}
_MAX_ALIKE = 12
_MIN_OUTCOME = 36


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target", metavar="TARGET|REF", help=f"{options.TARGET_HELP}; or a stored branch"
    )
    options.add_input(parser)
    parser.add_argument(
        "--expect",
        metavar="CONDITION",
        action="append",
        default=[],
        help="a Python expression that must hold at the end of each branch; may be repeated",
    )
    parser.add_argument(
        "--vary",
        metavar="N",
        type=options.whole_number,
        help="change at most N answers from the base: REF, or each form's first choice",
    )
    parser.add_argument("--step", metavar="N", type=int, help="the step of REF to start from")
    parser.add_argument(
        "--try",
        dest="extra_answers",
        metavar="NODE=V",
        action="append",
        default=[],
        help="one more answer to give where NODE asks; may be repeated",
    )
    for name, meaning in _LIMITS.items():
        parser.add_argument(
            f"--max-{name}",
            metavar="N",
            type=options.positive,
            default=getattr(Limits(), name),
            help=meaning,
        )
    options.add_database(parser)
    options.add_running(parser)


async def run(arguments: argparse.Namespace) -> int:
    for text in arguments.expect:
        Condition(text)
    turns, ref = options.turns_of(arguments), await _stored_branch(arguments)
    if ref and turns:
        raise UsageError(f"{ref} has its input already. Leave out --input, or give a TARGET")
    if not ref and arguments.step is not None:
        raise UsageError("--step is a step of a stored branch. Give a REF such as 3.2 or last")
    overrides = options.overrides_of(arguments, turns)
    settings = options.options_of(arguments, "rerun")
    launch = None if ref else new_launch(arguments.target, overrides)
    async with await Store.open(options.database_of(arguments)) as store:
        listener = _Warnings(quiet=arguments.json)
        if launch:
            controller = Controller(store, launch, settings, listener)
        elif ref:
            controller = await Controller.open(store, ref, settings, listener, overrides)
            step = arguments.step
            start = await default_start(controller.history, ref.branch) if step is None else step
            await controller.seek(ref.branch, start)
        async with controller:
            explorer = await _explorer_for(controller, arguments)
            if not ref:
                check_turns(explorer.result.graph, turns)
                await controller.start(turns[0] if turns else None)
                explorer.later_turns = turns[1:]
            terminal.warn(f"{exploring_notice(controller.policy)} Ctrl-C stops it.")
            status = await _explore(explorer, controller, is_new=not ref)
            for warning in explorer.result.warnings:
                terminal.warn(warning)
            if arguments.json:
                await _say_json(explorer.result, controller)
            else:
                _say_table(explorer.result)
                _say_summary(explorer.result, controller.ref.run, NextCommands(arguments))
    return status


async def _stored_branch(arguments: argparse.Namespace) -> Ref | None:
    """Returns the branch that the argument names. A sample or a file of that name comes first."""
    text = arguments.target
    if text in SAMPLES or os.path.exists(text.partition(":")[0]):
        return None
    async with await Store.open(options.database_of(arguments), create=False) as store:
        try:
            return await store.resolve(text)
        except UsageError as error:
            if isinstance(error, StoreError) or re.fullmatch(r"last|\d[\d.]*", text):
                raise
    return None


async def _explorer_for(controller: Controller, arguments: argparse.Namespace) -> Explorer:
    def say_progress(branch: ExploredBranch) -> None:
        status = "breaks a condition" if branch.broken else describe_status(branch.tip.checkpoint)
        terminal.say((f"{branch.ref}  {branch.label}: {status}", "dim"), error=True)
        if explorer.result.advice and len(explorer.result.found) == 1:
            terminal.warn(explorer.result.advice)

    graph = await controller.load()
    limits = Limits(
        arguments.max_loops, arguments.max_depth, arguments.max_branches, arguments.vary
    )
    extra_answers = ExtraAnswers(arguments.extra_answers, graph)
    if arguments.expect:
        await controller.session.expect(arguments.expect)
    explorer = Explorer(controller, graph, limits, extra_answers, say_progress)
    return explorer


async def _explore(explorer: Explorer, controller: Controller, *, is_new: bool) -> int:
    try:
        result = await explorer.run()
    except (asyncio.CancelledError, KeyboardInterrupt):
        await controller.close()
        return statuses.INTERRUPTED
    except StoreError:
        raise
    except UsageError as error:
        left = f"Run {controller.ref.run} keeps what was found"
        if is_new and not explorer.answers_sent:
            await controller.store.delete(controller.ref.run)
            left = "No answer was sent, and nothing was stored"
        raise UsageError(f"{error.message}. {left}.", error.traceback) from None
    return statuses.FAILED if result.hit_step_limit or result.has_found_a_fault else statuses.OK


class _Warnings(TerminalListener):
    """Prints each of the graph's warnings once, however many branches raise it."""

    def __init__(self, *, quiet: bool) -> None:
        super().__init__(quiet=quiet)
        self._said: set[str] = set()

    def on_event(self, event: Event) -> None:
        if isinstance(event, WarningEvent | NoticeEvent) and event.text not in self._said:
            self._said.add(event.text)
            terminal.warn(describe_event(event, 400))

    def on_checkpoint(self, loaded: LoadedCheckpoint, events: list[Event]) -> None:
        pass

    def on_answer_warning(self, text: str) -> None:
        pass


async def _say_json(result: Exploration, controller: Controller) -> None:
    group_of = {
        branch.ref: number
        for number, outcome in enumerate(outcome_groups(result), 1)
        for branch in outcome.branches
    }
    branches = [
        await branch_report(controller.history, each.ref.branch, each.tip)
        | {
            "broken": [breach.condition for breach in each.broken],
            "broken_by": dict(each.broken),
            "changed": each.changed_decisions,
            "group": group_of[each.ref],
        }
        for each in result.branches
    ]
    terminal.say_json(
        {
            "branches": branches,
            "edges_not_taken": result.edges_not_taken,
            "nodes_not_reached": result.nodes_not_reached,
            "complete": result.complete,
            "reasons": result.reasons,
            "model_calls": controller.session.recorder.model_calls,
        }
    )


def _say_table(result: Exploration) -> None:
    """Prints columns if they fit, and otherwise several lines for each branch."""
    outcomes = outcome_groups(result)
    shown = [branch for outcome in outcomes for branch in outcome.branches[:_MAX_ALIKE]]
    cells = {branch.ref: [str(branch.ref), branch.label, branch.route] for branch in shown}
    header = ["branch", "decisions", "path"]
    if len(shown) > 2 and len({branch.route for branch in shown}) == 1:
        header.pop()
    widths = [max(map(len, column)) + 2 for column in zip(header, *cells.values(), strict=False)]
    room = shutil.get_terminal_size((160, 24)).columns - sum(widths)
    indent = " " * widths[0]
    terminal.say()
    if room >= _MIN_OUTCOME:
        terminal.say(("".join(map(str.ljust, header, widths)) + "outcome", "bold"))
    for outcome in outcomes:
        first = outcome.branches[0]
        style = "red" if first.broken else _STYLES.get(first.tip.checkpoint.status, "yellow")
        for branch in outcome.branches[:_MAX_ALIKE]:
            text = (outcome.text, style) if branch is first else (f"ends like {first.ref}", "dim")
            if room >= _MIN_OUTCOME:
                text = text if style == "red" else (one_line(text[0], room), text[1])
                terminal.say("".join(map(str.ljust, cells[branch.ref], widths)), text)
            else:
                terminal.say((str(branch.ref).ljust(widths[0]) + branch.label, "bold"))
                if "path" in header:
                    terminal.say(indent, branch.route)
                terminal.say(indent, text)
            for breach in branch.broken if branch is first else ():
                terminal.say(indent, (f"breaks {breach}", "red"))
        if (more := len(outcome.branches) - _MAX_ALIKE) > 0:
            terminal.say(
                indent, (f"and {more:,} more like {first.ref}; --json has them all", "dim")
            )


def _say_summary(result: Exploration, run: int, commands: NextCommands) -> None:
    terminal.say()
    terminal.say_lines(exploration_summary(result))
    if held := next((each for each in result.found if each.tip.checkpoint.held), None):
        terminal.say(f"See the held write, and the ways on: {commands.command('show', held.ref)}")
    if result.has_found_a_fault:
        terminal.say(f"See why: {commands.command('open', result.branches[0].ref)}")
    if any(branch.tip.checkpoint.status == "done" for branch in result.found):
        export = commands.command("export", run, "--output", "test_branches.py")
        terminal.say(f"Keep them as tests: {export}")
