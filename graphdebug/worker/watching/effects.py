"""Guards and reports the effects that no adapter records, and enforces `--offline`.

It sees them through Python's audit events, and through each send on a socket.
"""

import contextlib
import functools
import os
import re
import socket
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from graphdebug.core.checkpoints import FailureCode
from graphdebug.core.events import EffectEvent, EffectType, NoticeEvent
from graphdebug.core.secrets import public_url
from graphdebug.core.text import cut, one_line
from graphdebug.engines.base import Refused, TaskLocation
from graphdebug.engines.support.imports import when_imported
from graphdebug.worker.pipe import is_worker
from graphdebug.worker.watching import harmless
from graphdebug.worker.watching.callers import library_files, users_line
from graphdebug.worker.watching.kernel import WRITING_FLAGS, kernel
from graphdebug.worker.watching.open_calls import open_call, pending_here
from graphdebug.worker.watching.sections import is_inside, open_section
from graphdebug.worker.watching.sink import CallSink
from graphdebug.worker.watching.wire import whole_url

_MAX_DETAIL = 1_000
_PATH_ARGUMENT = {"open": 0, "os.remove": 0, "os.rename": 1}
_NO_DIR_FD = -1
_TEMPORARY = ("tempfile.mkstemp", "tempfile.mkdtemp")
_MULTIPROCESSING = ("/multiprocessing/connection.py", "/multiprocessing/forkserver.py")
_HTTP_CLIENTS = ("/http/client.py", "/urllib3/connection.py")
# Caching bytecode, running `uname` for an SDK's user agent, or a driver's heartbeat.
_HOUSEKEEPING = (
    *("<frozen importlib._bootstrap_external>", "/platform.py", "/ctypes/util.py", "/tempfile.py"),
    *("/multiprocessing/util.py", "synchronous/monitor.py", "/logging/handlers.py"),
)
# From these files, the audit event only repeats a more detailed one about the same effect.
_REPORTED_ELSEWHERE = {
    "socket.connect": _HTTP_CLIENTS,
    "socket.send": _HTTP_CLIENTS,
    "os.posix_spawn": ("/subprocess.py",),
    "os.chmod": _MULTIPROCESSING,
    "os.fork": ("/multiprocessing/popen_fork.py",),
}


class Effects:
    """Asks the debugger before each unrecorded write, and reports it as an event."""

    def __init__(self, sink: CallSink) -> None:
        self.on_file_access: Callable[[str, bool], None] = lambda path, writes: None
        """Called with the path of each file that is opened, and with whether that is to write."""
        self._sink = sink

    def listen(self) -> None:
        watched = frozenset([*_READERS, *_TEMPORARY, "os.putenv", "socket.getaddrinfo"])

        # This runs for every audit event, even each call of id(), so it must stay this small.
        def hook(name: str, arguments: tuple[Any, ...]) -> None:
            if name in watched:
                self._audit(name, arguments)

        sys.addaudithook(hook)
        _watch_sockets(self._note_send)
        when_imported("multiprocessing.process", self._watch_multiprocessing)

    def locate(self) -> TaskLocation | None:
        """Returns the running task, or None in a forked child, which can't reach the debugger."""
        return self._sink.locate() if is_worker() else None

    def note(self, kind: EffectType, detail: str, *, only_reads: bool = False) -> None:
        """Reports an effect that is about to happen, unless the debugger holds it.

        Raises Refused if `--offline` forbids it.
        """
        location, detail = self.locate(), cut(detail, _MAX_DETAIL)
        is_refused = self._sink.offline and kind in ("request", "connection")
        # A dry run holds it first. Any other must not store the intent of what it will refuse.
        is_asked_about = not only_reads and (self._sink.guard.is_dry or not is_refused)
        if is_asked_about and is_worker():
            pending_here().settle_writes()
            self._sink.before_write(location, one_line(f"{kind} {detail}"))
        if is_refused:
            self.refuse_offline(kind, detail)
        if opened := open_call():
            opened.has_unrecorded = True
        if location:
            file, line, *_ = users_line()
            event = EffectEvent(location.node, kind, detail, file, line, writes=not only_reads)
            self._sink.emit(event)

    def refuse_offline(self, kind: EffectType, detail: str) -> NoReturn:
        what = f"the request {detail}" if kind == "request" else f"a connection to {detail}"
        self.refuse(f"--offline refused {what}. Resume without --offline", "offline")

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

    def _note_send(self, sender: socket.socket) -> None:
        if is_housekeeping("socket.send"):
            _let_pass(sender)
            return
        with contextlib.suppress(OSError):  # The send itself will say that it is not connected.
            peer = _describe_address(sender.getpeername())
            opened = open_call()
            if peer and not (opened and f"connection {peer}" in opened.writes):
                self.note("connection", peer)

    def _note_connect(self, connection: socket.socket) -> None:
        section = open_section()
        _passing_sockets.discard(connection.fileno())
        is_understood = section.owns_sockets if section else is_housekeeping("socket.connect")
        if is_understood or _is_between_own_processes():
            _let_pass(connection)
        elif section:
            harmless.add_socket(connection.fileno())

    def _audit(self, name: str, arguments: tuple[Any, ...]) -> None:
        if name == "os.putenv":
            self._sink.note_variable(*map(os.fsdecode, arguments))
        elif name in _TEMPORARY:
            harmless.add_temporary(arguments[0])
        elif name == "socket.getaddrinfo":
            # Offline, a name may not resolve, and then no connection would be seen.
            host, port = arguments[:2]
            if self._sink.offline and host and port and not is_inside("sql"):
                self.note("connection", f"{os.fsdecode(host)}:{port}", only_reads=is_inside("http"))
        else:
            if name == "socket.connect":
                self._note_connect(arguments[0])
            self._audit_effect(name, arguments)

    def _audit_effect(self, name: str, arguments: tuple[Any, ...]) -> None:
        try:
            effect = _READERS[name](*arguments)
            if name in _PATH_ARGUMENT and is_worker():
                path = os.fsdecode(arguments[_PATH_ARGUMENT[name]])
                if name == "open":
                    self.on_file_access(path, bool(arguments[2] & WRITING_FLAGS))
                # With a dir_fd, as rmtree gives, a relative path is not in the working folder.
                elif arguments[-1] == _NO_DIR_FD or os.path.isabs(path):
                    self.on_file_access(path, True)
        except (TypeError, ValueError, AttributeError):
            # The call itself will say what is wrong with its arguments.
            return
        if not effect or (name == "socket.connect" and _is_between_own_processes()):
            return
        must_refuse = self._sink.offline and name.startswith("socket.") and not is_inside("sql")
        if must_refuse or not (open_section() or is_housekeeping(name)):
            self.note(*effect, only_reads=effect[1].startswith(("GET ", "HEAD ")))


def _is_between_own_processes() -> bool:
    """Returns True for the Unix socket through which multiprocessing reaches its own children."""
    frame = sys._getframe(4)
    is_unix = frame.f_locals.get("family", "AF_UNIX") == "AF_UNIX"
    return is_unix and frame.f_code.co_filename.endswith(_MULTIPROCESSING)


def is_housekeeping(name: str = "") -> bool:
    """Returns True if the calling code is a library's housekeeping.

    Given an audit event's `name`, it is also True if another event reports the same effect.
    """
    files = _HOUSEKEEPING + _REPORTED_ELSEWHERE.get(name, ())
    return any(file.endswith(files) for file in library_files())


_passing_sockets: set[int] = set()
"""The descriptors of the sockets whose sends are no effect of their own."""


def _watch_sockets(on_send: Callable[[socket.socket], None]) -> None:
    """Has `on_send` called before each send outside a section, unless its socket may pass."""

    def guard(kind: type, *names: str) -> None:
        for name in names:
            setattr(kind, name, guarded(getattr(kind, name)))

    def guarded(send: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(send)
        def send_guarded(sender: socket.socket, *arguments: Any, **options: Any) -> Any:
            if sender.fileno() not in _passing_sockets and not open_section():
                on_send(sender)
            return send(sender, *arguments, **options)

        return send_guarded

    def guard_tls(ssl: ModuleType) -> None:
        guard(ssl.SSLSocket, "send", "write")

    guard(socket.socket, "send", "sendall", "sendmsg", "sendfile")
    when_imported("ssl", guard_tls)
    make_pair, accept, look_up = socket.socketpair, socket.socket.accept, socket.getaddrinfo

    @functools.wraps(make_pair)
    def pair_understood(*arguments: Any, **options: Any) -> Any:
        pair = make_pair(*arguments, **options)  # As for an event loop's wake-up.
        for each in pair:
            _let_pass(each)
        return pair

    @functools.wraps(accept)
    def accept_understood(server: socket.socket) -> Any:
        accepted = accept(server)  # What goes out on it is a reply.
        _let_pass(accepted[0])
        return accepted

    @functools.wraps(look_up)
    def look_up_passing(*arguments: Any, **options: Any) -> Any:
        with kernel.passing_thread():
            return look_up(*arguments, **options)

    vars(socket).update(socketpair=pair_understood, getaddrinfo=look_up_passing)
    socket.socket.accept = accept_understood  # type: ignore[method-assign, assignment]


def _let_pass(connection: socket.socket) -> None:
    """Lets all sends on a socket pass, in Python and in the kernel."""
    _passing_sockets.add(connection.fileno())
    harmless.add_socket(connection.fileno())


def _describe_address(address: Any) -> str:
    return f"{address[0]}:{address[1]}" if isinstance(address, tuple) else os.fsdecode(address)


# Each reader turns one audit event's arguments into an effect's type and detail, or into None.

_Effect = tuple[EffectType, str]

_REQUEST_LINE = re.compile(rb"(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) (\S+) HTTP/1\.[01]\r\n")
_RECIPIENT = re.compile(rb"rcpt TO:<(.*?)>", re.IGNORECASE)


def _file_effect(path: Any, what: str = "") -> _Effect | None:
    if isinstance(path, int):
        return None
    if harmless.covers(name := os.fsdecode(path)):
        return None
    return "file", f"{name} ({what})" if what else name


def _process_effect(words: Any) -> _Effect:
    if isinstance(words, str | bytes | os.PathLike):
        words = [words]
    return "process", " ".join(map(os.fsdecode, words))


def _connection_effect(address: Any) -> _Effect | None:
    return ("connection", _describe_address(address)) if address else None


def _request_effect(connection: Any, data: Any) -> _Effect | None:
    if not (isinstance(data, bytes) and (line := _REQUEST_LINE.match(data))):
        return None
    method, target = (part.decode("latin-1") for part in line.groups())
    return "request", f"{method} {public_url(whole_url(connection, target))}"


def _mail_effect(_: Any, data: Any) -> _Effect | None:
    recipient = _RECIPIENT.match(data)
    return ("request", f"mail to {recipient[1].decode('utf-8', 'replace')}") if recipient else None


_READERS: dict[str, Callable[..., _Effect | None]] = {
    "open": lambda path, _, flags: _file_effect(path) if flags & WRITING_FLAGS else None,
    "os.remove": lambda path, *_: _file_effect(path, "removed"),
    "os.rename": lambda path, target, *_: _file_effect(target, f"moved from {os.fsdecode(path)}"),
    "os.truncate": lambda path, _: _file_effect(path, "truncated"),
    "os.link": lambda _, link, *__: _file_effect(link, "linked"),
    "os.symlink": lambda _, link, *__: _file_effect(link, "linked"),
    "os.mkdir": lambda path, *_: None if os.path.isdir(path) else _file_effect(path, "folder made"),
    "os.rmdir": lambda path, *_: _file_effect(path, "folder removed"),
    "os.chmod": lambda path, *_: _file_effect(path, "permissions changed"),
    "os.chown": lambda path, *_: _file_effect(path, "owner changed"),
    "subprocess.Popen": lambda _, words, *__: _process_effect(words),
    "os.posix_spawn": lambda _, words, *__: _process_effect(words),
    "os.system": _process_effect,
    "os.exec": lambda _, words, *__: _process_effect(words),
    "os.fork": lambda: _process_effect("a fork of this process"),
    "socket.connect": lambda _, address: _connection_effect(address),
    "socket.sendto": lambda _, address: _connection_effect(address),
    "http.client.send": _request_effect,
    "smtplib.send": _mail_effect,
}
