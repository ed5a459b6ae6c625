"""Lists and filters threads. SQL sorts a database's, and only a search reads other pages."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from graphdebug.core.chat import content_text, conversation_key, message_type
from graphdebug.core.checkpoints import Status
from graphdebug.core.errors import UsageError
from graphdebug.core.saved_threads import ThreadFilter, ThreadPage, ThreadSummary
from graphdebug.core.values import Json
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.importing.steps import SavedStep
from graphdebug.engines.support.plain import plain

_UUID_EPOCH = 0x01B21DD213814000
"""The start of 1970, in the ticks of 100 ns that a UUID counts."""
# Checkpoint ids sort by time. A task that asked and then raised has both writes.
_THREADS = """
    SELECT CAST(thread_id AS TEXT), newest, EXISTS (
        SELECT 1 FROM {writes} w
        WHERE w.thread_id = t.thread_id AND w.checkpoint_ns = ''
            AND CAST(w.checkpoint_id AS TEXT) = t.newest
        GROUP BY w.task_id
        HAVING count(CASE WHEN w.channel = ? THEN 1 END) > 0
            AND count(CASE WHEN w.channel NOT IN (?, ?) THEN 1 END) = 0
    ) AS is_paused
    FROM (
        SELECT thread_id, max(CAST(checkpoint_id AS TEXT)) AS newest FROM checkpoints
        WHERE checkpoint_ns = '' GROUP BY thread_id
    ) t
    WHERE newest >= ? ORDER BY is_paused DESC, newest DESC, 1"""


ReadStep = Callable[[str, str], SavedStep]
"""Reads a root checkpoint, given its thread and its id."""
_Item = TypeVar("_Item")
_MAX_THREADS = 2**60
_SAID = ("content", "tool_calls", "artifact")


class Newest(NamedTuple):
    """A thread's last checkpoint."""

    thread: str
    id: str
    is_paused: bool


def newest_checkpoints(
    select: Callable[..., list[Any]], writes_table: str, since: float | None
) -> Iterator[Newest]:
    query = _THREADS.format(writes=writes_table)
    channels = (private.INTERRUPT, private.INTERRUPT, private.RESUME)
    return map(Newest._make, select(query, *channels, _first_id_at(since)))


def page_of(
    rows: Iterator[Newest], read: ReadStep, skip: int, size: int, wanted: ThreadFilter
) -> ThreadPage:
    unsearched: list[str] = []

    def is_found(row: Newest) -> bool:
        summary, values = _summary(read, row)
        if has_text([row.thread, values, list(summary.payloads)], wanted):
            return True
        if summary.problem:
            unsearched.append(row.thread)
        return False

    found = window(filter(is_found, rows) if wanted.text else rows, skip, size + 1)
    summaries = tuple(_summary(read, row)[0] for row in found[:size])
    return ThreadPage(summaries, len(found) > size, len(unsearched))


def _first_id_at(time: float | None) -> str:
    """Returns how a checkpoint id starts at `time`. It is a UUID of version 6."""
    if time is None:
        return ""
    ticks = f"{min(max(int(time * 10**7) + _UUID_EPOCH, 0), 16**15 - 1):015x}"
    return f"{ticks[:8]}-{ticks[8:12]}-6{ticks[12:]}"


def _summary(read: ReadStep, row: Newest) -> tuple[ThreadSummary, dict[str, Json]]:
    """Returns a thread's summary and its last state."""
    try:
        step = read(row.thread, row.id)
    except UsageError as error:
        problem = error.message.rpartition(". ")[0]
        return ThreadSummary(row.thread, "paused" if row.is_paused else None, problem=problem), {}
    due = [task for task in step.tasks.values() if not step.output(task.id)]
    status: Status = "stopped" if step.tasks else "done"
    if any(step.written(task.id, private.ERROR) for task in due):
        status = "failed"
    asked = [plain(each.value) for task in due for each in step.interrupts(task.id)]
    values = plain(step.values)
    summary = ThreadSummary(
        row.thread,
        "paused" if row.is_paused else status,
        step.time,
        tuple(task.name for task in due),
        tuple(asked) if row.is_paused else (),
        first_message=first_message(values),
    )
    return summary, values


def window(items: Iterable[_Item], skip: int, size: int) -> list[_Item]:
    return list(itertools.islice(items, min(skip, _MAX_THREADS), min(skip + size, _MAX_THREADS)))


def has_text(value: Json, wanted: ThreadFilter) -> bool:
    """Searches texts and numbers, in any case. Keys and a message's bookkeeping don't count."""
    if isinstance(value, dict):
        value = [value.get(key) for key in _SAID] if message_type(value) else list(value.values())
    if isinstance(value, list):
        return any(has_text(item, wanted) for item in value)
    return value is not None and wanted.text.casefold() in str(value).casefold()


def has_metadata(metadata: Mapping[str, Json], wanted: ThreadFilter) -> bool:
    """Tests a thread's metadata. Other values than text match as JSON: `7` finds 7 and "7"."""
    return all(
        key in metadata and text in (metadata[key], json.dumps(metadata[key]))
        for key, text in wanted.metadata
    )


def first_message(state: Json) -> str | None:
    """Returns the first thing that the human said, if the state has a conversation."""
    if not (isinstance(state, dict) and (key := conversation_key(state))):
        return None
    said = (content_text(each["content"]) for each in state[key] if message_type(each) == "human")
    return next(said, None)
