"""Lists a page of a database's threads. SQL sorts them, and only that page's values are read."""

from typing import Any

from graphdebug.core.checkpoints import Status
from graphdebug.core.errors import UsageError
from graphdebug.core.saved_threads import ThreadPage, ThreadSummary
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.importing.database import SaverDatabase
from graphdebug.engines.langgraph.importing.steps import SavedStep
from graphdebug.engines.support.plain import plain

_MAX_ROWS = 2**62
# Checkpoint ids sort by time. A task that asked and then raised has both writes.
_PAGE = """
    SELECT thread_id, newest, EXISTS (
        SELECT 1 FROM {writes} w
        WHERE w.thread_id = t.thread_id AND w.checkpoint_ns = '' AND w.checkpoint_id = t.newest
        GROUP BY w.task_id
        HAVING count(CASE WHEN w.channel = ? THEN 1 END) > 0
            AND count(CASE WHEN w.channel NOT IN (?, ?) THEN 1 END) = 0
    ) AS is_paused
    FROM (
        SELECT thread_id, max(checkpoint_id) AS newest FROM checkpoints
        WHERE checkpoint_ns = '' GROUP BY thread_id
    ) t
    ORDER BY is_paused DESC, newest DESC, thread_id LIMIT ? OFFSET ?"""


def page_of(database: SaverDatabase, graph: Any, skip: int, size: int) -> ThreadPage:
    query = _PAGE.format(writes=database.writes_table)
    channels = (private.INTERRUPT, private.INTERRUPT, private.RESUME)
    rows = database.rows(query, *channels, min(size + 1, _MAX_ROWS), min(skip, _MAX_ROWS))
    return ThreadPage(
        tuple(_summary(database, graph, *row) for row in rows[:size]), len(rows) > size
    )


def _summary(
    database: SaverDatabase, graph: Any, thread: str, newest: str, is_paused: bool
) -> ThreadSummary:
    try:
        step = SavedStep(graph, database.saver, database.checkpoint(thread, "", newest))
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
