"""Print a branch as it is at its tip, or as it was at one step. No code is loaded."""

import argparse

from graphdebug.cli import options, statuses, summary, terminal
from graphdebug.cli.next_commands import NextCommands
from graphdebug.cli.progress import say_event
from graphdebug.core.records import to_tagged_json
from graphdebug.core.text import plural
from graphdebug.debugger.queries.descriptions import describe_setup
from graphdebug.debugger.queries.report import branch_report, output_at
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.store.model import LoadedCheckpoint, Ref
from graphdebug.store.store import Store

EXAMPLE = """\
graphdebug show last
graphdebug show 3.2 --step 4 --json"""

_RECENT_STEPS = 30


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ref", metavar="REF", help=options.REF_HELP)
    parser.add_argument("--step", metavar="N", type=int, help="the step; the input is step 0")
    parser.add_argument(
        "--events",
        action="store_true",
        help=f"print all events, not only those of the last {_RECENT_STEPS} steps",
    )
    options.add_database(parser)


async def run(arguments: argparse.Namespace) -> int:
    async with await Store.open(options.database_of(arguments), create=False) as store:
        ref = await store.resolve(arguments.ref)
        history = store.history(ref.run)
        loaded = await history.load(ref.branch, arguments.step)
        if not arguments.json:
            await _say_branch(store, ref, loaded, arguments)
            return statuses.OK
        report = await branch_report(history, ref.branch, loaded)
        if arguments.events:
            events = await history.events(ref.branch, 0, loaded.checkpoint.step)
            report["events"] = [{"step": step, **to_tagged_json(event)} for step, event in events]
        terminal.say_json(report)
    return statuses.OK


async def _say_branch(
    store: Store, ref: Ref, loaded: LoadedCheckpoint, arguments: argparse.Namespace
) -> None:
    history, checkpoint = store.history(ref.run), loaded.checkpoint
    launch = (await store.run(ref.run)).launch
    parts = [launch.target, str(ref), f"step {checkpoint.step}"]
    parts += describe_setup(launch, await history.graph(checkpoint.code))
    if tokens := totals_of(loaded).tokens:
        parts.append(plural(tokens, "token"))
    terminal.say((" · ".join(parts), "bold"))
    first = 0 if arguments.events else max(checkpoint.step - _RECENT_STEPS + 1, 0)
    if first:
        terminal.say((f"{plural(first, 'earlier step')}: see --events", "dim"))
    for step, event in await history.events(ref.branch, first, checkpoint.step):
        say_event(event, f"{step:>4}  ")
    for scope, state in {"": loaded.state, **loaded.scopes}.items():
        terminal.say()
        terminal.say((f"State of {scope}" if scope else "State", "bold"))
        summary.say_value(state)
    if text := output_at(loaded) or (checkpoint.failure and checkpoint.failure.traceback):
        terminal.say()
        terminal.say(text)
    if checkpoint.step == await history.tip(ref.branch):
        await summary.say_outcome(history, ref, loaded, NextCommands(arguments))
