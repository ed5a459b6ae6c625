"""List the threads of a checkpointer's database or of a server, or copy one in as a run.

The source is only read. A server's key comes from the environment.
"""

import argparse
import datetime
import time

from graphdebug.cli import options, statuses, summary, terminal
from graphdebug.cli.next_commands import NextCommands
from graphdebug.cli.progress import Progress, say_event
from graphdebug.core.launch import Launch
from graphdebug.core.saved_threads import ThreadPage, ThreadSummary
from graphdebug.core.text import brief, listing, one_line, plural
from graphdebug.core.values import Json
from graphdebug.debugger.queries.report import branch_report
from graphdebug.debugger.session.importing import import_thread, list_threads
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.store.store import Store

EXAMPLE = """\
graphdebug import flow.py --from checkpoints.db
graphdebug import flow.py --from postgresql://reader@localhost/app --thread order-17
graphdebug import flow.py --from http://localhost:2024"""

_PAGE_SIZE = 50


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help="the graph that made the threads")
    parser.add_argument(
        "--from",
        dest="source",
        metavar="SOURCE",
        required=True,
        help="a SQLite file, a postgresql:// URL, or a server's URL",
    )
    parser.add_argument("--thread", metavar="ID", help="copy this thread in as a run")
    parser.add_argument(
        "--limit",
        metavar="N",
        type=options.positive,
        default=_PAGE_SIZE,
        help=f"threads on a page of the list (default {_PAGE_SIZE})",
    )
    parser.add_argument(
        "--page", metavar="N", type=options.positive, default=1, help="the page of the list"
    )
    options.add_database(parser)
    options.add_launch(parser)
    options.add_allow_start_up(parser)


async def run(arguments: argparse.Namespace) -> int:
    launch = new_launch(arguments.target, options.overrides_of(arguments))
    if arguments.thread is not None:
        await _import(launch, arguments)
        return statuses.OK
    page = await list_threads(
        launch,
        arguments.source,
        arguments.page,
        arguments.limit,
        options.loading_options(arguments),
        Progress(quiet=True),
    )
    if arguments.json:
        terminal.say_json([_as_json(thread) for thread in page.threads])
    else:
        _say_page(page, arguments.page)
    if page.has_more:
        terminal.warn(f"there are more threads. See them with --page {arguments.page + 1}")
    return statuses.OK


async def _import(launch: Launch, arguments: argparse.Namespace) -> None:
    async with await Store.open(options.database_of(arguments)) as store:
        ref = await import_thread(
            store,
            launch,
            arguments.source,
            arguments.thread,
            options.loading_options(arguments),
            Progress(quiet=True),
        )
        history = store.history(ref.run)
        tip = await history.load(ref.branch)
        if arguments.json:
            terminal.say_json(await branch_report(history, ref.branch, tip))
            return
        steps = plural(tip.checkpoint.step + 1, "checkpoint")
        terminal.say(f"Imported {one_line(arguments.thread)} as run {ref.run}, with {steps}.")
        for step, event in await history.events(ref.branch):
            if event.kind in ("decision", "notice", "error"):
                say_event(event, f"{step:>4}  ")
        await summary.say_outcome(history, ref, tip, NextCommands(arguments))


def _as_json(thread: ThreadSummary) -> Json:
    updated = thread.updated and datetime.datetime.fromtimestamp(thread.updated, datetime.UTC)
    return {
        "thread": thread.id,
        "status": thread.status,
        "updated": updated.isoformat() if updated else None,
        "next": list(thread.next),
        "payloads": list(thread.payloads),
        "problem": thread.problem or None,
    }


def _say_page(page: ThreadPage, number: int) -> None:
    if not page.threads:
        terminal.say("No threads." if number == 1 else f"No threads on page {number}.")
        return
    width = max(len(one_line(thread.id)) for thread in page.threads)
    for thread in page.threads:
        when = thread.updated and time.strftime("%Y-%m-%d %H:%M", time.localtime(thread.updated))
        place = one_line(listing(thread.next), 60) if thread.next else ""
        detail = " ".join([place, *(brief(payload, 80) for payload in thread.payloads[:1])])
        terminal.say(
            f"{one_line(thread.id):<{width}}  {thread.status or '?':<7}  {when or '':<16}  ",
            (one_line(thread.problem), "yellow") if thread.problem else detail,
        )
    terminal.say(("Copy one in with --thread ID.", "dim"))
