"""Lists a page of a database's threads. SQL sorts them, and only that page's values are read."""

from collections.abc import Callable
from typing import Any

from graphdebug.core.checkpoints import Status
from graphdebug.core.errors import UsageError
from graphdebug.core.saved_threads import ThreadPage, ThreadSummary
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.importing.steps import SavedStep
from graphdebug.engines.support.plain import plain

_MAX_ROWS = 2**62
# Checkpoint ids sort by time. A task that asked and then raised has both writes.
_PAGE = """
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
    ORDER BY is_paused DESC, newest DESC, 1 LIMIT ? OFFSET ?"""


ReadStep = Callable[[str, str], SavedStep]
"""Reads a root checkpoint, given its thread and its id."""


def page_of(
    select: Callable[..., list[Any]], writes_table: str, read: ReadStep, skip: int, size: int
) -> ThreadPage:
    query = _PAGE.format(writes=writes_table)
    channels = (private.INTERRUPT, private.INTERRUPT, private.RESUME)
    rows = select(query, *channels, min(size + 1, _MAX_ROWS), min(skip, _MAX_ROWS))
    return ThreadPage(tuple(_summary(read, *row) for row in rows[:size]), len(rows) > size)


def _summary(read: ReadStep, thread: str, newest: str, is_paused: bool) -> ThreadSummary:
    try:
        step = read(thread, newest)
    except UsageError as error:
        problem = error.message.rpartition(". ")[0]
        return ThreadSummary(thread, "paused" if is_paused else None, problem=problem)
    due = [task for task in step.tasks.values() if not step.output(task.id)]
    status: Status = "stopped" if step.tasks else "done"
    if any(step.written(task.id, private.ERROR) for task in due):
        status = "failed"
    asked = [plain(each.value) for task in due for each in step.interrupts(task.id) if is_paused]
    names = tuple(task.name for task in due)
    return ThreadSummary(thread, "paused" if is_paused else status, step.time, names, tuple(asked))
