"""Print a branch as it is at its tip, or as it was at one step. No code is loaded."""

import argparse
import shutil

from graphdebug.cli import options, statuses, summary, terminal
from graphdebug.cli.listener import say_event
from graphdebug.cli.next_commands import NextCommands
from graphdebug.core.text import listing, one_line, plural
from graphdebug.debugger.queries.calls import as_call
from graphdebug.debugger.queries.descriptions import (
    describe_place,
    describe_setup,
    describe_stub,
    duration,
)
from graphdebug.debugger.queries.report import branch_report, output_at, printed_events
from graphdebug.debugger.queries.task_table import TaskTable
from graphdebug.debugger.queries.tasks import NO_TASKS, TaskRun, tasks_of
from graphdebug.debugger.queries.totals import NodeTotals, totals_of
from graphdebug.debugger.replay.policy import Policy
from graphdebug.store.model import LoadedCheckpoint, Ref
from graphdebug.store.store import Store

EXAMPLE = """\
graphdebug show last
graphdebug show last --task Pricing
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
    parser.add_argument("--tasks", action="store_true", help="list all the parallel tasks")
    parser.add_argument("--task", metavar="TASK", help="only this parallel task: a number or label")
    options.add_database(parser)


async def run(arguments: argparse.Namespace) -> int:
    async with await Store.open(options.database_of(arguments), create=False) as store:
        ref = await store.resolve(arguments.ref)
        history = store.history(ref.run)
        loaded = await history.load(ref.branch, arguments.step)
        wants_tasks = arguments.tasks or arguments.task is not None
        tasks = await tasks_of(history, ref.branch, loaded.checkpoint.step) if wants_tasks else None
        if tasks and arguments.task is not None:
            _say_task(tasks.find(arguments.task), loaded, as_json=arguments.json)
            return statuses.OK
        if not arguments.json:
            if tasks:
                _say_tasks(tasks.runs)
            else:
                await _say_branch(store, ref, loaded, arguments)
            return statuses.OK
        report = await branch_report(history, ref.branch, loaded)
        if tasks:
            report["tasks"] = [each.to_json() for each in tasks.runs]
        if arguments.events:
            events = await history.events(ref.branch, 0, loaded.checkpoint.step)
            report["events"] = printed = printed_events(events)
            calls = (each for each, (_, e) in zip(printed, events, strict=True) if as_call(e))
            for number, each in enumerate(calls, 1):
                each["number"] = number
        terminal.say_json(report)
    return statuses.OK


async def _say_branch(
    store: Store, ref: Ref, loaded: LoadedCheckpoint, arguments: argparse.Namespace
) -> None:
    history, checkpoint = store.history(ref.run), loaded.checkpoint
    launch = (await store.run(ref.run)).launch
    parts = [launch.target, str(ref), f"step {checkpoint.step}"]
    parts += Policy(await history.kind(ref.branch), can_ask=True).labels
    parts += describe_setup(launch, await history.graph(checkpoint.code), loaded)
    parts += map(describe_stub, checkpoint.stubs)
    if tokens := totals_of(loaded).tokens:
        parts.append(plural(tokens, "token"))
    terminal.say((" · ".join(parts), "bold"))
    first = 0 if arguments.events else max(checkpoint.step - _RECENT_STEPS + 1, 0)
    if first:
        terminal.say((f"{plural(first, 'earlier step')}: see --events", "dim"))
    for step, event in await history.events(ref.branch, first, checkpoint.step):
        say_event(event, f"{step:>4}  ")
    _say_totals(totals_of(loaded).by_node())
    for scope, state in {"": loaded.state, **loaded.scopes}.items():
        task = loaded.task_of(scope)
        label = f" ({task.label})" if task and task.label else ""
        terminal.say()
        terminal.say((f"State of {scope}{label}" if scope else "State", "bold"))
        summary.say_value(state)
    for title, values in (("Store", loaded.store), ("Globals", loaded.globals)):
        if values:
            terminal.say()
            terminal.say((title, "bold"))
            summary.say_value(values)
    if left_alone := loaded.values.get("unrewound"):
        terminal.say((f"Not rewound: {listing(left_alone)}", "dim"))
    if text := output_at(loaded) or (checkpoint.failure and checkpoint.failure.traceback):
        terminal.say()
        terminal.say(text)
    if checkpoint.step == await history.tip(ref.branch):
        await summary.say_outcome(history, ref, loaded, NextCommands(arguments))


def _say_tasks(runs: list[TaskRun]) -> None:
    if not runs:
        terminal.say(f"{NO_TASKS[0].upper()}{NO_TASKS[1:]}.")
        return
    table = TaskTable(runs)
    width = shutil.get_terminal_size((160, 24)).columns
    terminal.say(("".join(table.header(width)).rstrip(), "bold"))
    for index, each in enumerate(runs):
        style = "yellow" if each.needs_a_look else ""
        terminal.say(("".join(table.row(index, width)).rstrip(), style))


def _say_task(task_run: TaskRun, loaded: LoadedCheckpoint, *, as_json: bool) -> None:
    if as_json:
        terminal.say_json(task_run.to_json() | {"events": printed_events(task_run.events)})
        return
    terminal.say((f"{describe_place(task_run.node, task_run.task)} · {task_run.summary}", "bold"))
    for step, event in task_run.events:
        say_event(event, f"{step:>4}  ")
    for scope, state in loaded.scopes.items():
        if task_run.task.holds(loaded.task_of(scope)):
            terminal.say()
            terminal.say((f"State of {scope}", "bold"))
            summary.say_value(state)


def _say_totals(nodes: dict[str, NodeTotals]) -> None:
    if not nodes:
        return
    rows = [("node", "runs", "time", "tokens")] + [
        (one_line(node), f"{each.runs:,}", duration(each.ms), f"{each.tokens:,}")
        for node, each in nodes.items()
    ]
    width = max(len(row[0]) for row in rows)
    terminal.say()
    for row in rows:
        line = f"{row[0]:<{width}}{row[1]:>8}{row[2]:>10}{row[3]:>10}"
        terminal.say((line, "bold" if row is rows[0] else ""))
