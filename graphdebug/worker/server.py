"""The worker's request loop."""

import contextlib
import sys

from graphdebug.core import patch
from graphdebug.core.errors import UsageError
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.moves import Continue, move_from_json, move_to_json
from graphdebug.core.protocol import EMPTY_VALUES, Message
from graphdebug.core.records import from_json, to_json
from graphdebug.engines.base import Abandoned, Engine
from graphdebug.engines.saved_threads import ImportedCheckpoint, ReadsThreads, ThreadReader
from graphdebug.engines.support.failures import failure_of, message_of, traceback_of
from graphdebug.worker.console import hook_breakpoint
from graphdebug.worker.host import WorkerHost
from graphdebug.worker.loading.loader import load_engine
from graphdebug.worker.loading.versions import track_sources
from graphdebug.worker.parent_watch import exit_with_parent
from graphdebug.worker.pipe import Pipe
from graphdebug.worker.watching import watch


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


def serve(parent: int) -> None:
    exit_with_parent(parent)
    host = WorkerHost(Pipe())
    host.output.capture()
    hook_breakpoint(host)
    while (request := host.next_request())["op"] != "quit":
        try:
            with contextlib.suppress(Abandoned):
                _HANDLERS[request["op"]](host, request)
        except UsageError as error:
            _refuse(host, error.message, error.traceback)
        except BaseException as error:
            _refuse(host, message_of(error), traceback_of(error))
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__


def _refuse(host: WorkerHost, message: str, traceback: str) -> None:
    host.is_moving = False
    host.output.flush()
    host.tell({"op": "refused", "message": message, "traceback": traceback})


def _load(host: WorkerHost, request: Message) -> None:
    host.offline = request["offline"]
    sources = track_sources()
    watch(host)
    launch, location = (
        from_json(Launch, request["launch"]),
        from_json(GraphLocation, request["location"]),
    )
    host.engine = load_engine(launch, location, host)
    graph = to_json(host.engine.describe())
    host.output.flush()
    host.tell({"op": "loaded", "graph": graph, "code": sources.version(), "files": sources.files})


def _check(host: WorkerHost, request: Message) -> None:
    _engine(host).restore(request["document"]["snapshot"])
    host.tell({"op": "fits"})


def _move(host: WorkerHost, request: Message) -> None:
    move = move_from_json(request)
    engine = _engine(host)
    engine.restore(request["document"]["snapshot"])
    host.begin_move(request["document"])
    try:
        engine.move(move)
    except Abandoned:
        raise
    except BaseException as error:
        if not (host.has_checkpoint or isinstance(move, Continue)):
            raise
        if host.is_moving:
            host.fail(failure_of(error))


def _engine(host: WorkerHost) -> Engine:
    assert host.engine, "the debugger loads a graph first"
    return host.engine


_HANDLERS = {
    "load": _load,
    "check": _check,
    "move": _move,
    "list_threads": list_threads,
    "copy_thread": copy_thread,
}
