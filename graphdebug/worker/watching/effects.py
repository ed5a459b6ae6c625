"""Reports a node's requests, processes and written files, and enforces `--offline`."""

import os
import sys
from collections.abc import Callable
from contextvars import ContextVar
from types import ModuleType
from typing import Any, NoReturn

from graphdebug.core.calls import is_write
from graphdebug.core.checkpoints import FailureCode
from graphdebug.core.events import EffectEvent, EffectType, NoticeEvent
from graphdebug.core.secrets import mask_variables
from graphdebug.core.text import one_line
from graphdebug.engines.base import Refused, TaskLocation
from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.sources import is_users
from graphdebug.worker.watching.audited import READERS
from graphdebug.worker.watching.lines import users_line
from graphdebug.worker.watching.sink import CallSink

in_request = ContextVar("graphdebug_in_request", default=False)
"""True while Traffic sends a request. That has its own event, so its connection needs none."""

_MAX_DETAIL = 1_000
_PATH_ARGUMENT = {"open": 0, "os.remove": 0, "os.rename": 1}
_NO_DIR_FD = -1
_MULTIPROCESSING = ("/multiprocessing/connection.py", "/multiprocessing/forkserver.py")
# Python's own housekeeping: caching bytecode, or running `uname` for an SDK's user agent.
_HOUSEKEEPING = (
    "<frozen importlib._bootstrap_external>",
    "/platform.py",
    "/ctypes/util.py",
    "/multiprocessing/util.py",
)
# From these files, the audit event only repeats a more detailed one about the same effect.
_REPORTED_ELSEWHERE = {
    "socket.connect": ("/http/client.py", "/urllib3/connection.py"),
    "os.posix_spawn": ("/subprocess.py",),
    "os.chmod": _MULTIPROCESSING,
    "os.fork": ("/multiprocessing/popen_fork.py",),
}


class Effects:
    def __init__(self, sink: CallSink, on_file_access: Callable[[str, bool], None]) -> None:
        """`on_file_access` gets the path of each file that is opened, and whether to write it."""
        self._sink, self._on_file_access = sink, on_file_access
        self._process = os.getpid()

    def listen(self) -> None:
        watched = frozenset([*READERS, "os.putenv", *["socket.getaddrinfo"] * self._sink.offline])

        # This runs for every audit event, even each call of id(), so it must stay this small.
        def hook(name: str, arguments: tuple[Any, ...]) -> None:
            if name in watched:
                self._audit(name, arguments)

        sys.addaudithook(hook)
        when_imported("multiprocessing.process", self._watch_multiprocessing)

    def locate(self) -> TaskLocation | None:
        """Returns the running task, or None in a forked child, which can't reach the debugger."""
        return self._sink.locate() if os.getpid() == self._process else None

    def note(
        self, kind: EffectType, detail: str, *, only_reads: bool = False, call: str = ""
    ) -> None:
        """Reports an effect that is about to happen, unless the debugger holds it.

        `call` is the id of the call that it is. Raises Refused if `--offline` forbids it.
        """
        location, detail = self.locate(), mask_variables(detail, os.environ)[:_MAX_DETAIL]
        effect = one_line(f"{kind} {detail}")
        is_refused = self._sink.offline and kind in ("request", "connection")
        # A dry run holds it first. Any other must not store the intent of what it will refuse.
        is_asked_about = (
            is_write(effect) and not only_reads and (self._sink.is_dry or not is_refused)
        )
        if is_asked_about and os.getpid() == self._process:
            self._sink.before_write(location, effect)
        if is_refused:
            what = f"the request {detail}" if kind == "request" else f"a connection to {detail}"
            self.refuse(f"--offline refused {what}. Resume without --offline", "offline")
        if location:
            self._sink.emit(EffectEvent(location.node, kind, detail, *users_line(), call=call))

    def refuse(self, message: str, code: FailureCode | None = None) -> NoReturn:
        if location := self.locate():
            self._sink.refuse(location, message, code)
        else:
            self._sink.emit(NoticeEvent("", message))
        raise Refused(message)

    def _watch_multiprocessing(self, module: ModuleType) -> None:
        # Starting a process by `spawn` or `forkserver` raises no audit event.
        start = module.BaseProcess.start

        def start_watched(process: Any) -> None:
            self.note("process", "a multiprocessing worker")
            start(process)

        module.BaseProcess.start = start_watched

    def _audit(self, name: str, arguments: tuple[Any, ...]) -> None:
        if name == "os.putenv":
            self._sink.note_variable(*map(os.fsdecode, arguments))
            return
        if name == "socket.getaddrinfo":
            # Offline, a name may not resolve, and then no connection would be seen.
            host, port = arguments[:2]
            if host and port:
                self.note("connection", f"{os.fsdecode(host)}:{port}", only_reads=in_request.get())
            return
        try:
            effect = READERS[name](*arguments)
            if name in _PATH_ARGUMENT and os.getpid() == self._process:
                path = os.fsdecode(arguments[_PATH_ARGUMENT[name]])
                # With a dir_fd, as rmtree gives, a relative path is not in the working folder.
                if name == "open" or arguments[-1] == _NO_DIR_FD or os.path.isabs(path):
                    self._on_file_access(path, bool(effect))
        except (TypeError, ValueError, AttributeError):
            # The call itself will say what is wrong with its arguments.
            return
        if name == "socket.connect" and _is_between_own_processes():
            return
        must_refuse = self._sink.offline and name.startswith("socket.")
        if effect and (must_refuse or not (in_request.get() or _is_noise(name))):
            self.note(*effect)


def _is_between_own_processes() -> bool:
    """Returns True for the Unix socket through which multiprocessing reaches its own children."""
    frame = sys._getframe(3)
    is_unix = frame.f_locals.get("family", "AF_UNIX") == "AF_UNIX"
    return is_unix and frame.f_code.co_filename.endswith(_MULTIPROCESSING)


def _is_noise(name: str) -> bool:
    """Returns True if the audit event is a library's housekeeping, or repeats another event."""
    files = _HOUSEKEEPING + _REPORTED_ELSEWHERE.get(name, ())
    frame = sys._getframe(1)
    while frame.f_back and not is_users(frame.f_code.co_filename):
        code = frame.f_code
        if code.co_filename.endswith(files) or code.co_name == "_get_default_tempdir":
            return True
        frame = frame.f_back
    return False
