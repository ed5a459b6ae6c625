"""List the threads of a checkpointer's database or of a server, or copy one in as a run.

The source is only read. A server's key comes from the environment or from --header.
"""

import argparse
import datetime
import time

from graphdebug.cli import options, statuses, summary, terminal
from graphdebug.cli.listener import TerminalListener, say_event
from graphdebug.cli.next_commands import NextCommands
from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.saved_threads import ThreadFilter, ThreadPage, ThreadSummary
from graphdebug.core.text import brief, listing, one_line, plural
from graphdebug.core.values import Json
from graphdebug.debugger.parsing.threads import read_filter, read_headers
from graphdebug.debugger.queries.report import branch_report
from graphdebug.debugger.session.importing import import_thread, list_threads
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.store.store import Store

EXAMPLE = """\
graphdebug import flow.py --from checkpoints.db
graphdebug import flow.py --from postgresql://reader@localhost/app --thread order-17
graphdebug import flow.py --from checkpoints.db --find refund --since 2026-03-01
graphdebug import flow.py --from http://localhost:2024 --header @auth.txt"""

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
    parser.add_argument("--find", metavar="TEXT", help="list only threads that have this text")
    parser.add_argument(
        "--since", metavar="DATE", help="list only threads that were active from this date on"
    )
    parser.add_argument(
        "--where",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="list only threads with this metadata; may be repeated",
    )
    parser.add_argument(
        "--header",
        metavar="V",
        action="append",
        default=[],
        help="'Name: value' or @file, sent to the server and never stored; may be repeated",
    )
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
    launch = new_launch(arguments.target, options.overrides_of(arguments), may_be_script=False)
    wanted = read_filter(arguments.find, arguments.since, arguments.where)
    headers, is_filtered = read_headers(arguments.header), wanted != ThreadFilter()
    if arguments.thread is not None:
        if is_filtered:
            raise UsageError("--find, --since and --where filter the list. Leave --thread out")
        await _import(launch, arguments, headers)
        return statuses.OK
    page = await list_threads(
        launch,
        arguments.source,
        arguments.page,
        arguments.limit,
        options.loading_options(arguments),
        TerminalListener(quiet=True),
        wanted,
        headers,
    )
    if arguments.json:
        terminal.say_json([_as_json(thread) for thread in page.threads])
    elif page.threads:
        _say_page(page)
    else:
        none = "No threads match" if is_filtered else "No threads"
        terminal.say(f"{none}." if arguments.page == 1 else f"{none} on page {arguments.page}.")
    if page.unsearched:
        threads = plural(page.unsearched, "thread")
        terminal.warn(f"{threads} could not be searched. Leave --find out to see why")
    if page.has_more:
        terminal.warn(f"there are more threads. See them with --page {arguments.page + 1}")
    return statuses.OK


async def _import(launch: Launch, arguments: argparse.Namespace, headers: dict[str, str]) -> None:
    async with await Store.open(options.database_of(arguments)) as store:
        ref = await import_thread(
            store,
            launch,
            arguments.source,
            arguments.thread,
            options.loading_options(arguments),
            TerminalListener(quiet=True),
            headers,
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
        "first_message": thread.first_message,
    }


def _say_page(page: ThreadPage) -> None:
    width = max(len(one_line(thread.id)) for thread in page.threads)
    for thread in page.threads:
        when = thread.updated and time.strftime("%Y-%m-%d %H:%M", time.localtime(thread.updated))
        place = one_line(listing(thread.next), 60) if thread.next else ""
        waits = " ".join([place, *(brief(payload, 80) for payload in thread.payloads[:1])])
        said = brief(thread.first_message, 60) if thread.first_message else ""
        detail = "  ".join(filter(None, [said, waits]))
        terminal.say(
            f"{one_line(thread.id):<{width}}  {thread.status or '?':<7}  {when or '':<16}  ",
            (one_line(thread.problem), "yellow") if thread.problem else detail,
        )
    terminal.say(("Copy one in with --thread ID.", "dim"))
