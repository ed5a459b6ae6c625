"""Lists the threads in a framework's own database, and copies one in as a run."""

import dataclasses
import os
import re

from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event
from graphdebug.core.launch import Launch
from graphdebug.core.moves import move_from_json
from graphdebug.core.protocol import Message
from graphdebug.core.records import from_json
from graphdebug.core.saved_threads import ThreadPage
from graphdebug.core.values import Json
from graphdebug.debugger.options import Options
from graphdebug.debugger.remote.connection import Handlers, WorkerConnection
from graphdebug.debugger.remote.process import WorkerGone
from graphdebug.debugger.session.calls import CallRecorder
from graphdebug.debugger.session.driver import Driver
from graphdebug.debugger.session.journal import Journal
from graphdebug.debugger.session.listener import Listener
from graphdebug.store.model import LoadedCheckpoint, Ref
from graphdebug.store.store import Store

_URL = re.compile(r"(postgres(?:ql)?|sqlite)(?:\+\w+)?://(.*)", re.DOTALL)
_KEYWORDS = re.compile(r"(^|\s)(host|dbname|user|password|service)\s*=")


async def list_threads(
    launch: Launch, database: str, page: int, size: int, listener: Listener
) -> ThreadPage:
    """Page 1 is the first. Paused threads come first, and then the newest."""
    request = {"op": "list_threads", "skip": (page - 1) * size, "size": size}
    _, value = await _ask(launch, database, request, listener)
    return from_json(ThreadPage, value)


async def import_thread(
    store: Store, launch: Launch, database: str, thread: str, listener: Listener
) -> Ref:
    # The graph sees the id that it saw when it made the thread.
    launch = dataclasses.replace(launch, session=thread)
    request = {"op": "copy_thread", "thread": thread}
    worker, checkpoints = await _ask(launch, database, request, listener)
    launch = worker.concealed(launch)
    journal, writer = Journal(CallRecorder(Options())), store.writer()
    head: LoadedCheckpoint | None = None
    try:
        for copied in checkpoints:
            for event in copied["events"]:
                journal.note(Event(*event))
            move = move_from_json(copied)
            entry = journal.entry(copied, move, head, worker)
            entry.checkpoint.time = copied["time"]
            if head:
                head = await writer.append(head.checkpoint.branch, head, entry, fork=False)
            else:
                head = await writer.begin(launch, entry)
    except BaseException:
        # The first part of a thread would pass for the whole of it.
        if head:
            await store.delete(head.checkpoint.run)
        raise
    assert head
    return Ref(head.checkpoint.run, head.checkpoint.branch)


async def _ask(
    launch: Launch, database: str, request: Message, listener: Listener
) -> tuple[WorkerConnection, Json]:
    address = _address_of(database)
    recorder = CallRecorder(Options())
    handlers = Handlers(
        listener, listener.on_event, lambda call: recorder.look_up(call, None, 0, 0)
    )
    driver = Driver(handlers, offline=False)
    try:
        worker = await driver.ready(launch)
        return worker, (await worker.request({**request, "database": address}))["value"]
    except WorkerGone as gone:
        raise UsageError(f"the database could not be read: {gone}. Try again") from None
    finally:
        await driver.close()


def _address_of(database: str) -> str:
    """A file's absolute path, or how to reach a server. What may hold a password is not echoed."""
    if url := _URL.fullmatch(database):
        if url[1] != "sqlite":
            return f"postgresql://{url[2]}"
        database = url[2].removeprefix("/")
    path = os.path.abspath(os.path.expanduser(database))
    if os.path.isfile(path):
        return path
    if _KEYWORDS.search(database):
        return database
    if re.search(r":.*[@?]|://", database, re.DOTALL):
        raise UsageError("--from takes a SQLite file, or a URL that starts with postgresql://")
    cause = "is a folder" if os.path.isdir(path) else "does not exist"
    raise UsageError(f"{database} {cause}. Give --from a SQLite file or a postgresql:// URL")
