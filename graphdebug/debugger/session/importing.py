"""Lists the threads in a framework's own database, and copies one in as a run."""

import asyncio
import dataclasses
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from graphdebug.core.calls import Outcome
from graphdebug.core.chat import content_text
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event, ModelEvent, ToolEvent, task_path
from graphdebug.core.launch import Launch
from graphdebug.core.protocol import CopyThread, ListThreads, Request, ThreadCopied, ThreadsListed
from graphdebug.core.records import to_json
from graphdebug.core.references import resolve
from graphdebug.core.saved_threads import SavedCall, ThreadFilter, ThreadPage
from graphdebug.core.text import brief
from graphdebug.core.values import Json, digest_of
from graphdebug.debugger.options import Options
from graphdebug.debugger.queries.own_code import OwnCode
from graphdebug.debugger.remote.connection import Expected, WorkerConnection, WorkerGone
from graphdebug.debugger.replay.thread_cassette import point_of, reply_slot
from graphdebug.debugger.session.builder import CheckpointBuilder
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.session.recorder import CallRecorder
from graphdebug.debugger.session.session import Session
from graphdebug.store.model import LoadedCheckpoint, Ref, StoredCall
from graphdebug.store.store import Store

_URL = re.compile(r"(postgres(?:ql)?|sqlite)(?:\+\w+)?://(.*)", re.DOTALL)
_SERVER = ("http://", "https://")
_KEYWORDS = re.compile(r"(^|\s)(host|dbname|user|password|service)\s*=")


async def list_threads(
    launch: Launch,
    database: str,
    page: int,
    size: int,
    options: Options,
    listener: Listener,
    wanted: ThreadFilter,
    headers: Mapping[str, str] | None = None,
) -> ThreadPage:
    """Returns a page of threads, counted from 1. Paused threads come first, and then the newest."""
    request = ListThreads(
        _address_of(database), (page - 1) * size, size, wanted, _for_server(database, headers)
    )
    async with await Store.open(None) as store:
        session = Session(store, launch, options, listener)
        _, listed = await _ask_worker(session, request, ThreadsListed)
    return listed.page


async def import_thread(
    store: Store,
    launch: Launch,
    database: str,
    thread: str,
    options: Options,
    listener: Listener,
    headers: Mapping[str, str] | None = None,
) -> Ref:
    # The graph sees the id that it saw when it made the thread.
    launch = dataclasses.replace(launch, session=thread)
    if database.startswith(_SERVER) and launch.mode == "auto":
        launch = dataclasses.replace(launch, mode="async")
    request = CopyThread(_address_of(database), thread, _for_server(database, headers))
    session = Session(store, launch, options, listener)
    worker, copied = await _ask_worker(session, request, ThreadCopied)
    credentials = session.credentials
    launch = store.sealed(credentials.mask_launch(launch))
    builder, writer = CheckpointBuilder(CallRecorder(), Listener()), store.writer()
    head: LoadedCheckpoint | None = None
    thread_calls = _ThreadCalls(OwnCode(worker.graph, worker.sources.code, worker.sources.files))
    try:
        for each in copied.steps:
            made = thread_calls.after(head, each.calls) if head else []
            for event in (*(event for _, event in made), *each.step.events):
                builder.add(event)
            new = builder.close_step(each.step, each.move, head, worker, each.time)
            new.calls = [call for call, _ in made]
            if head:
                head = await writer.append(head.checkpoint.branch, head, new, fork=False)
            else:
                head = await writer.begin(launch, new)
                if credentials.kept:
                    store.vault.add(head.checkpoint.run, launch.session, credentials.kept)
    except BaseException:
        # A partly copied thread would look like a whole one.
        if head:
            await store.delete(head.checkpoint.run)
        raise
    assert head
    return Ref(head.checkpoint.run, head.checkpoint.branch)


async def _ask_worker(
    session: Session, request: Request, expected: type[Expected]
) -> tuple[WorkerConnection, Expected]:
    worker = await session.ready_worker()
    try:
        return worker, await worker.request(request, expected)
    except WorkerGone as gone:
        raise UsageError(f"the database could not be read: {gone}. Try again") from None
    except asyncio.CancelledError:
        worker.stop()
        raise
    finally:
        await worker.close()


def _for_server(database: str, headers: Mapping[str, str] | None) -> dict[str, str]:
    if headers and not database.startswith(_SERVER):
        raise UsageError("--header is for a server. Leave it out, or give --from an http(s):// URL")
    return dict(headers or {})


def _address_of(database: str) -> str:
    """Returns a file's absolute path or a server's address. Its errors never show a password."""
    if database.startswith(_SERVER):
        return database
    if url := _URL.fullmatch(database):
        if url[1] != "sqlite":
            return f"postgresql://{url[2]}"
        database = url[2].removeprefix("/")
    path = os.path.abspath(os.path.expanduser(database))
    if os.path.exists(path):
        return path
    if _KEYWORDS.search(database):
        return database
    if re.search(r":.*[@?]|://", database, re.DOTALL):
        raise UsageError("--from takes a SQLite file, or a postgresql:// or http(s):// URL")
    raise UsageError(f"{database} does not exist. Give --from a SQLite file or a URL")


class _ThreadCalls:
    def __init__(self, code: OwnCode) -> None:
        self._code = code
        self._past: list[Checkpoint] = []
        self._occurrences: Counter[tuple[str, str]] = Counter()

    def after(
        self, head: LoadedCheckpoint, saved: Sequence[SavedCall]
    ) -> list[tuple[StoredCall, Event]]:
        """Returns the calls of the step after `head`. Call it for each checkpoint, in order."""
        self._past.append(head.checkpoint)
        made = []
        for number, each in enumerate(saved, 1):
            call = self._stored(each, point_of(self._past, head, each.node))
            self._occurrences[key := (call.slot, call.fingerprint)] += 1
            step = head.checkpoint.step + 1
            call = replace(
                call, id=f"{step}.{number}", step=step, occurrence=self._occurrences[key]
            )
            made.append((call, _event_of(each, call.id)))
        return made

    def _stored(self, saved: SavedCall, point: str) -> StoredCall:
        is_tool = saved.type == "tool"
        arguments = resolve(saved.request)
        return StoredCall(
            saved.node,
            saved.node if is_tool else reply_slot(saved.node),
            f"tool:{saved.name}:{digest_of(arguments)}" if is_tool else point,
            0,
            arguments,
            _outcome_of(saved) if is_tool else _reply_of(saved),
            type=saved.type,
            name=saved.name if is_tool else "",
            task=task_path(saved.task),
            source="thread",
            code=self._code.digest(saved.name if is_tool else saved.node, is_tool=is_tool),
            thread_point=point,
        )


def _reply_of(saved: SavedCall) -> Json:
    """Returns a thread's reply in a stub's form, with the engine's own message beside it."""
    text = content_text(saved.shown["content"])
    return {"content": text, "tool_calls": saved.shown["tool_calls"], "message": saved.stored}


def _outcome_of(saved: SavedCall) -> Json:
    """Returns a thread's tool result. A plain one also gets the value that a stub would give."""
    shown = saved.shown
    is_plain = shown.get("status") != "error" and "artifact" not in shown
    value = saved.stored | {"stub": shown["content"]} if is_plain else saved.stored
    return to_json(Outcome("returned", value, brief(resolve(shown["content"]))))


def _event_of(saved: SavedCall, call_id: str) -> Event:
    node, name, task, shown = saved.node, saved.name, saved.task, resolve(saved.shown)
    if saved.type == "model":
        return ModelEvent(node, name, "thread", None, [], shown, None, 0, task=task, call=call_id)
    arguments, result = resolve(saved.request), shown["content"]
    return ToolEvent(node, name, arguments, 0, result, origin="thread", task=task, call=call_id)
