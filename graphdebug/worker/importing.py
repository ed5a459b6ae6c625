"""Answers the requests that read a framework's own database."""

from graphdebug.core import patch
from graphdebug.core.errors import UsageError
from graphdebug.core.moves import move_to_json
from graphdebug.core.protocol import EMPTY_DOCUMENT, Message
from graphdebug.core.records import to_json
from graphdebug.engines.saved_threads import Copied, ReadsThreads, Threads
from graphdebug.worker.host import WorkerHost


def list_threads(host: WorkerHost, request: Message) -> None:
    page = _threads(host, request).page(request["skip"], request["size"])
    host.tell({"op": "result", "value": to_json(page)})


def copy_thread(host: WorkerHost, request: Message) -> None:
    """The result holds every checkpoint, so that a refusal halfway leaves nothing stored."""
    document, checkpoints = EMPTY_DOCUMENT, []

    def keep(copied: Copied) -> None:
        nonlocal document
        before, document = document, copied.capture.document()
        checkpoints.append(
            {
                **move_to_json(copied.move),
                "rest": to_json(copied.rest),
                "patch": patch.diff(before, document),
                "events": copied.events,
                "time": copied.time,
            }
        )

    _threads(host, request).copy(request["thread"], keep)
    host.tell({"op": "result", "value": checkpoints})


def _threads(host: WorkerHost, request: Message) -> Threads:
    engine = host.engine
    assert engine, "the debugger loads a graph first"
    graph = engine.describe()
    if "import" in graph.limits or not isinstance(engine, ReadsThreads):
        cause = graph.limits.get("import", f"{graph.name} runs on an engine that keeps no database")
        raise UsageError(f"{cause}. Name the graph that made the threads")
    return engine.threads_in(request["database"])
