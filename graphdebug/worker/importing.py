"""Answers the requests that read a framework's own database."""

from graphdebug.core import patch
from graphdebug.core.errors import UsageError
from graphdebug.core.moves import move_to_json
from graphdebug.core.protocol import EMPTY_VALUES, Message
from graphdebug.core.records import to_json
from graphdebug.engines.saved_threads import ImportedCheckpoint, ReadsThreads, ThreadReader
from graphdebug.worker.host import WorkerHost


def list_threads(host: WorkerHost, request: Message) -> None:
    page = _threads(host, request).page(request["skip"], request["size"])
    host.tell({"op": "result", "value": to_json(page)})


def copy_thread(host: WorkerHost, request: Message) -> None:
    """The result holds every checkpoint, so that a refusal halfway leaves nothing stored."""
    values, checkpoints = EMPTY_VALUES, []

    def keep(copied: ImportedCheckpoint) -> None:
        nonlocal values
        before, values = values, copied.values.to_json()
        checkpoints.append(
            {
                **move_to_json(copied.move),
                "rest": to_json(copied.report),
                "patch": patch.diff(before, values),
                "events": copied.events,
                "time": copied.time,
            }
        )

    _threads(host, request).copy(request["thread"], keep)
    host.tell({"op": "result", "value": checkpoints})


def _threads(host: WorkerHost, request: Message) -> ThreadReader:
    engine = host.engine
    assert engine, "the debugger loads a graph first"
    graph = engine.describe()
    if "import" in graph.limits or not isinstance(engine, ReadsThreads):
        cause = graph.limits.get("import", f"{graph.name} runs on an engine that keeps no database")
        raise UsageError(f"{cause}. Name the graph that made the threads")
    return engine.threads_in(request["database"])
