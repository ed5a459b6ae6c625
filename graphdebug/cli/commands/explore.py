"""Try every answer at every interrupt, each as a branch, and list what no branch reached.

Every branch really runs, the approved ones too. It exits with 1 if a branch failed.
"""

import argparse
import asyncio
import shutil

from graphdebug.cli import options, statuses, terminal
from graphdebug.cli.next_commands import NextCommands
from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event, NoticeEvent, WarningEvent
from graphdebug.core.text import listing, one_line
from graphdebug.debugger.explore import (
    NOTICE,
    Exploration,
    ExploredBranch,
    Explorer,
    ExtraAnswers,
    Limits,
)
from graphdebug.debugger.queries.descriptions import describe_event, describe_status
from graphdebug.debugger.queries.report import branch_report
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.store.database import StoreError
from graphdebug.store.store import Store

EXAMPLE = """\
graphdebug explore approval
graphdebug explore flow.py --input @order.json --try review=escalate --max-loops 3"""

_LIMITS = {
    "loops": "how often a branch may return to a question",
    "depth": "the most decisions on one branch",
    "branches": "the most branches in all",
}
_STYLES = {"failed": "red", "done": "green"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help=options.TARGET_HELP)
    options.add_input(parser)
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
            help=f"{meaning} (default %(default)s)",
        )
    options.add_database(parser)
    options.add_running(parser)


async def run(arguments: argparse.Namespace) -> int:
    launch = new_launch(arguments.target, options.overrides_of(arguments))
    user_input = options.input_of(arguments)
    limits = Limits(arguments.max_loops, arguments.max_depth, arguments.max_branches)
    async with (
        await Store.open(options.database_of(arguments)) as store,
        Controller(store, launch, options.options_of(arguments), _Warnings()) as controller,
    ):
        graph = await controller.load()
        explorer = Explorer(
            controller, graph, limits, ExtraAnswers(arguments.extra_answers, graph), _say_progress
        )
        await controller.start(user_input)
        terminal.warn(f"{NOTICE} Ctrl-C stops it.")
        status = await _explore(explorer, controller)
        for warning in explorer.result.warnings:
            terminal.warn(warning)
        if arguments.json:
            await _say_json(explorer.result, controller)
        else:
            _say_table(explorer.result)
            _say_summary(explorer.result, controller.ref.run, NextCommands(arguments))
    return status


async def _explore(explorer: Explorer, controller: Controller) -> int:
    try:
        result = await explorer.run()
    except (asyncio.CancelledError, KeyboardInterrupt):
        await controller.close()
        return statuses.INTERRUPTED
    except StoreError:
        raise
    except UsageError as error:
        left = f"Run {controller.ref.run} keeps what was found"
        if not explorer.answers_sent:
            await controller.store.delete(controller.ref.run)
            left = "No answer was sent, and nothing was stored"
        raise UsageError(f"{error.message}. {left}.", error.traceback) from None
    has_failed = result.hit_step_limit or any(branch.has_failed for branch in result.found)
    return statuses.FAILED if has_failed else statuses.OK


class _Warnings(Listener):
    """Prints each of the graph's warnings once, however many branches raise it."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def on_event(self, event: Event) -> None:
        if isinstance(event, WarningEvent | NoticeEvent) and event.text not in self._said:
            self._said.add(event.text)
            terminal.warn(describe_event(event, 400))


def _say_progress(branch: ExploredBranch) -> None:
    line = f"{branch.ref}  {branch.label}: {describe_status(branch.tip.checkpoint)}"
    terminal.say((line, "dim"), error=True)


async def _say_json(result: Exploration, controller: Controller) -> None:
    history = controller.history
    terminal.say_json(
        {
            "branches": [
                await branch_report(history, f.ref.branch, f.tip) for f in result.branches
            ],
            "edges_not_taken": result.edges_not_taken,
            "nodes_not_reached": result.nodes_not_reached,
            "complete": result.complete,
            "reasons": result.reasons,
            "model_calls": controller.model_calls,
        }
    )


def _say_table(result: Exploration) -> None:
    """Prints four columns if they fit, and otherwise three lines for each branch."""
    rows = [("branch", "decisions", "path", "outcome", "bold")]
    for branch in result.branches:
        style = _STYLES.get(branch.tip.checkpoint.status, "yellow")
        path = one_line(" → ".join(branch.path), 400)
        rows.append((str(branch.ref), branch.label, path, branch.outcome, style))
    widths = [max(len(row[column]) for row in rows) + 2 for column in range(3)]
    room = shutil.get_terminal_size((160, 24)).columns - sum(widths)
    terminal.say()
    for ref, decisions, path, outcome, style in rows:
        if room >= 40:
            cells = "".join(map(str.ljust, (ref, decisions, path), widths))
            shown = outcome if style == "red" else one_line(outcome, room)
            terminal.say((cells, style * (style == "bold")), (shown, style))
        elif style != "bold":
            terminal.say((ref.ljust(widths[0]) + decisions, "bold"))
            terminal.say(" " * widths[0], path)
            terminal.say(" " * widths[0], (outcome, style))


def _say_summary(result: Exploration, run: int, commands: NextCommands) -> None:
    failures = [branch.ref for branch in result.found if branch.has_failed]
    edges = [one_line(f"{source} → {target}") for source, target in result.edges_not_taken]
    terminal.say()
    terminal.say((result.headline, "bold"))
    if nodes := result.nodes_not_reached:
        terminal.say(("Not reached: ", "yellow"), listing(map(one_line, nodes)))
    if edges:
        terminal.say(("Not taken: ", "yellow"), ", ".join(edges))
    elif result.graph.edges:
        terminal.say("Every edge was taken.")
    for reason in result.reasons:
        terminal.say(("Not complete: ", "yellow"), reason)
    if failures:
        terminal.say(f"See why: {commands.command('open', failures[0])}")
    if any(branch.tip.checkpoint.status == "done" for branch in result.found):
        export = commands.command("export", run, "--output", "test_branches.py")
        terminal.say(f"Keep them as tests: {export}")
