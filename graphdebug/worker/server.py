"""The worker's request loop. It loads the graph, and then makes each move that it is asked for."""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NoReturn

from graphdebug.core import patch
from graphdebug.core.checkpoints import NO_VALUES
from graphdebug.core.engine_specs import Capability
from graphdebug.core.errors import UsageError
from graphdebug.core.limits import BACKGROUND_SECONDS
from graphdebug.core.log import log, start_log
from graphdebug.core.moves import Continue, Start
from graphdebug.core.protocol import (
    Attach,
    Attached,
    CheckSnapshot,
    CopiedStep,
    CopyThread,
    DebuggerMessage,
    ListThreads,
    Load,
    Loaded,
    MakeMove,
    RequestRefused,
    SnapshotFits,
    StepFinished,
    ThreadCopied,
    ThreadsListed,
)
from graphdebug.core.values import same
from graphdebug.engines.base import (
    Abandoned,
    CannotContinue,
    Engine,
    ImportedCheckpoint,
    ReadsThreads,
    ThreadReader,
)
from graphdebug.engines.first_call import copy_containers, is_live
from graphdebug.engines.support.failures import failure_of, traceback_of, unexpected_message
from graphdebug.engines.support.plain import plain
from graphdebug.worker.console import hook_breakpoint
from graphdebug.worker.host import WorkerHost
from graphdebug.worker.loading import resources
from graphdebug.worker.loading.env_files import EnvFiles
from graphdebug.worker.loading.loader import LoadedGraph, load_engine
from graphdebug.worker.loading.versions import SourceTracker
from graphdebug.worker.pipe import Pipe
from graphdebug.worker.watching import harmless, watch_everything
from graphdebug.worker.watching.open_calls import in_move
from graphdebug.worker.watching.sections import Section

_QUIET_EXIT_SECONDS = 1


def serve() -> None:
    start_log("worker")
    kernel_channel = int(sys.argv.pop())
    os.set_inheritable(kernel_channel, False)
    if len(sys.argv) > 1:
        host = _serve_as_template(kernel_channel, int(sys.argv.pop()))
    else:
        host = _new_host(Pipe(), kernel_channel)
        _serve_requests(host)
    host.end.exit()


def _new_host(pipe: Pipe, kernel_channel: int) -> WorkerHost:
    host = WorkerHost(pipe, kernel_channel)
    host.output.capture()
    hook_breakpoint(host)
    return host


def _serve_as_template(control: int, output: int) -> WorkerHost:
    # A plain worker has no use for these.
    """Imports the libraries and forks. It returns only in a worker, once that has served."""
    from graphdebug.worker.template.serving import Template

    template = Template(control, output)
    host = _new_host(template.pipe, control)
    host.offline = template.load.offline
    env_files = _start_watching(host, template.load)
    template.serve(host)
    request = host.next_request()
    if isinstance(request, Load):
        _attempt(host, lambda: _load(host, request, env_files, template.files))
        _serve_requests(host)
    return host


def _handle_until_closed(host: WorkerHost) -> None:
    while request := host.next_request():
        _attempt(host, functools.partial(_handle, host, request))


def _serve_requests(host: WorkerHost) -> None:
    """Serves until the debugger closes the pipe, and then closes what the program has open."""
    _handle_until_closed(host)
    timer = threading.Timer(_QUIET_EXIT_SECONDS, _report_background_work, [host])
    timer.daemon = True
    timer.start()
    host.end.has_come = True
    with host.end.reporting():
        resources.close_all(has_failed=host.has_failed)


def _attempt(host: WorkerHost, work: Callable[[], None]) -> None:
    """Does a request's work, and refuses the request if that raises."""
    try:
        with contextlib.suppress(Abandoned):
            work()
    except UsageError as error:
        _refuse(host, RequestRefused(error.message, error.traceback, error.code))
    except BaseException as error:
        _refuse(host, RequestRefused(unexpected_message(error), traceback_of(error)))


def _report_background_work(host: WorkerHost) -> None:
    """Tells the user of threads that still run, as the worker's exit waits for them."""
    others = set(threading.enumerate()) - {threading.main_thread()}
    if any(not each.daemon for each in others):
        host.notify(
            f"waiting up to {BACKGROUND_SECONDS} s for the graph's background work. Ctrl-C ends it"
        )


def _handle(host: WorkerHost, request: DebuggerMessage) -> None:
    match request:
        case Load():
            _load(host, request)
        case Attach():
            from graphdebug.worker.attaching import wait_for_ide  # Most runs have no use for it.

            host.tell(Attached(wait_for_ide(request, host.emit)))
        case CheckSnapshot():
            if not host.script:  # Only running a script again can tell.
                host.calls.globals.check(request.snapshot)
            host.tell(SnapshotFits())
        case MakeMove():
            _move(host, request)
        case ListThreads():
            with _own_requests():
                reader = _thread_reader(host, request)
                page = reader.page(request.skip, request.size, request.wanted)
            host.tell(ThreadsListed(page))
        case CopyThread():
            _copy_thread(host, request)
        case _:
            raise AssertionError(f"{request.kind} came outside a move")


def _refuse(host: WorkerHost, refusal: RequestRefused) -> None:
    host.is_moving = False
    host.output.flush()
    if host.engine is None:
        refusal.message = host.add_advice(refusal.message)
    host.tell(refusal)


def _start_watching(host: WorkerHost, request: Load) -> EnvFiles:
    """Sets up all that must come before a library's import."""
    harmless.add_caches(request.location.root)
    watch_everything(host.boundary)
    if request.launch.is_whole_script:
        from graphdebug.worker.script.engine import watch_script  # Most runs have no use for it.

        watch_script(host)
    return EnvFiles(request, host.notify, host.note_variable)


def _load(
    host: WorkerHost, request: Load, env_files: EnvFiles | None = None, read: Iterable[str] = ()
) -> None:
    """Loads the target. In a fork, the template has made `env_files`, and has `read` some files."""
    launch, location = request.launch, request.location
    # Lines must work on any graph that runs, also one whose import fetches something.
    import_may_fetch = request.records_lines and launch.script is None
    host.offline = request.offline and not import_may_fetch
    host.model = launch.forced_model
    host.set_guard(request.guard)
    sources = SourceTracker(launch, location, host.tell)
    sources.track_imports()
    if request.records_lines:
        from graphdebug.worker.lines.recorder import LineRecorder  # Most runs have no use for it.

        host.lines = LineRecorder(host, host.tell, location.file if launch.is_whole_script else "")
    host.boundary.effects.on_file_access = sources.note_access
    for path in read:
        sources.note_access(path, is_write=False)
    env_files = env_files or _start_watching(host, request)
    host.add_advice = env_files.add_advice

    if launch.is_whole_script:
        _load_whole_script(host, request, sources)
    elif launch.script:
        _load_up_to_first_call(host, request, sources)
    else:
        loaded = load_engine(launch, location, host, env_files)
        host.offline = request.offline
        _finish_loading(host, sources, loaded)


def _load_up_to_first_call(host: WorkerHost, request: Load, sources: SourceTracker) -> None:
    """Runs a script with `--main`, and serves from inside its first call of a graph."""
    from graphdebug.worker.loading.main_script import MainScript  # Most runs have no use for it.

    def serve_from_the_call(load: Callable[[], LoadedGraph]) -> None:
        _attempt(host, lambda: _finish_loading(host, sources, load()))
        _serve_requests(host)

    MainScript(request.launch, request.location, host, sources).run(serve_from_the_call)


def _load_whole_script(host: WorkerHost, request: Load, sources: SourceTracker) -> NoReturn:
    """Runs a script with `--script`. It gets the main thread, and another thread serves."""
    from graphdebug.worker.script.engine import ScriptEngine  # Most runs have no use for it.

    def serve_and_exit() -> None:
        _handle_until_closed(host)
        # A script that waits must not unwind: it would write what its answer has not led to.
        os._exit(0)

    host.engine = engine = ScriptEngine(request.launch, request.location, host, sources)
    sources.finish_loading()
    host.tell(Loaded(engine.describe(), request.launch.session))
    engine.run_script(serve_and_exit)


def _finish_loading(host: WorkerHost, sources: SourceTracker, loaded: LoadedGraph) -> None:
    from graphdebug.worker.rewinding.globals import Globals  # It needs pydantic.

    host.engine, host.script_input, launch = loaded.engine, loaded.input, loaded.launch
    host.calls.globals = Globals(host.engine, launch, host.note_variable)
    graph = host.engine.describe()
    if launch.has_live_context:
        settings = {"context": launch.context, "config": launch.config.get("configurable")}
        graph = replace(
            graph,
            default_input=graph.default_input if loaded.input is None else plain(loaded.input),
            not_rewound=tuple(name for name in settings if is_live(settings[name])),
            has_read_input=loaded.has_read_input,
            continues=loaded.continues,
            left_out=loaded.left_out,
        )
    log.info("loaded %d nodes on the %s engine", len(graph.nodes), graph.engine)
    host.output.flush()
    host.boundary.flush()
    sources.finish_loading()
    host.tell(Loaded(graph, launch.session))


def _move(host: WorkerHost, request: MakeMove) -> None:
    engine = _engine(host)
    move = request.move
    values = request.values or host.values
    if host.lines:
        engine.restore(None)  # A turn that is still open would not run its earlier lines again.
    if host.script:
        engine.restore(values.snapshot)
    else:
        move = host.calls.globals.begin_move(move, values)
    is_first_input = values.snapshot is None and host.script_input is not None
    if isinstance(move, Start) and is_first_input and same(move.input, plain(host.script_input)):
        # The script's own input has its objects, which JSON lacks.
        move = replace(move, input=copy_containers(host.script_input))
    host.begin_move(values)
    host.begin_step(request)
    token = in_move.set(True)
    try:
        engine.move(move)
    except (Abandoned, CannotContinue):
        raise
    except BaseException as error:
        if not (host.has_checkpoint or isinstance(request.move, Continue)):
            raise
        if host.is_moving:
            host.fail(failure_of(error))
    finally:
        in_move.reset(token)


def _copy_thread(host: WorkerHost, request: CopyThread) -> None:
    values = NO_VALUES.to_json()
    steps = []

    def keep(imported: ImportedCheckpoint) -> None:
        nonlocal values
        before, values = values, imported.values.to_json()
        step = StepFinished(
            imported.report, patch.diff_members(before, values), tuple(imported.events)
        )
        steps.append(CopiedStep(imported.move, step, imported.time, imported.calls))

    with _own_requests():
        _thread_reader(host, request).copy(request.thread, keep)
    host.tell(ThreadCopied(tuple(steps)))


def _own_requests() -> Section:
    """Returns a block for our own requests. The guard would take their POST for a write."""
    return Section("http", owns_sockets=True)


def _thread_reader(host: WorkerHost, request: ListThreads | CopyThread) -> ThreadReader:
    engine = _engine(host)
    if cause := engine.describe().lacks(Capability.IMPORT_THREADS):
        raise UsageError(f"{cause}. Name the graph that made the threads")
    assert isinstance(engine, ReadsThreads), "an engine that can't import says so in its spec"
    return engine.threads_in(request.database, request.headers)


def _engine(host: WorkerHost) -> Engine:
    assert host.engine, "the debugger loads a graph first"
    return host.engine
