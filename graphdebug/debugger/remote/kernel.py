"""Decides on each system call that the worker's seccomp filter traps, while that call waits."""

import asyncio
import contextlib
import ctypes
import errno
import fcntl
import functools
import os
import re
import select
import socket
import struct
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from graphdebug.core.kernel import (
    MACHINES,
    MAX_THREADS,
    NAMES_BYTES,
    SYSTEM_CALLS,
    Board,
    SystemCall,
)

SWITCH = "GRAPHDEBUG_KERNEL_GUARD"

_RECEIVE = 0xC0502100  # SECCOMP_IOCTL_NOTIF_RECV
_SEND = 0xC0182101  # SECCOMP_IOCTL_NOTIF_SEND
_CONTINUE = 1  # SECCOMP_USER_NOTIF_FLAG_CONTINUE
_NOTIFICATION = struct.Struct("QIIiIQ6Q")  # seccomp_notif
_RESPONSE = struct.Struct("QqiI")  # seccomp_notif_resp
_HEADER = struct.Struct(f"qq{MAX_THREADS}i")
_AT_FDCWD = -100
_PIDFD_GETFD = 438
_DNS_PORT = 53
_TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", os.environ.get("TMPDIR", "/tmp").rstrip("/"))
_HARMLESS = re.compile(
    r"anon_inode:|/memfd:|.*/__pycache__|.* \(deleted\)$|(/var)?/run/nscd/|/dev/log$"
)


class Trap(NamedTuple):
    """A write that no adapter has understood."""

    id: int
    effect: str


@functools.cache
def why_missing() -> str:
    """Returns why this machine has no kernel guard, or ""."""
    system = os.uname()
    if os.environ.get(SWITCH) == "0":
        return f"{SWITCH} is 0"
    if system.sysname != "Linux" or system.machine not in MACHINES:
        return "that needs Linux, on x86-64 or arm64"
    if tuple(map(int, re.findall(r"\d+", system.release)[:2])) < (5, 7):
        return "that needs Linux 5.7 or later"
    return ""


class KernelWatcher:
    def __init__(self) -> None:
        self.channel, self.workers_end = socket.socketpair()
        self.on_trap: Callable[[Trap], None] = self.refuse
        self.on_failure: Callable[[str], None] = lambda why: None
        self.passes_all = False
        """True once a person has let an unknown write through, for the rest of that step."""
        self._listener = self._memory = -1
        self._pid = self._board = self._names_read = 0
        self._names: set[str] = set()
        """The paths, pipes and sockets that the worker may write to without a question."""
        self._loop = asyncio.get_running_loop()

    def start(self) -> None:
        self._loop.add_reader(self.channel, self._take_listener)

    def close(self) -> None:
        for descriptor in (self.channel.fileno(), self._listener):
            if descriptor >= 0:
                self._loop.remove_reader(descriptor)
        for descriptor in {self._listener, self._memory} - {-1}:
            os.close(descriptor)
        self._listener = self._memory = -1
        self.channel.close()
        self.workers_end.close()

    def let_through(self, trap: Trap) -> None:
        self._respond(trap.id, 0, _CONTINUE)

    def refuse(self, trap: Trap) -> None:
        self._respond(trap.id, -errno.EPERM, 0)

    def _respond(self, number: int, error: int, flags: int) -> None:
        with contextlib.suppress(OSError, ValueError):  # A signal or a kill has ended that call.
            fcntl.ioctl(self._listener, _SEND, _RESPONSE.pack(number, 0, error, flags))

    def _take_listener(self) -> None:
        self._loop.remove_reader(self.channel)
        message, descriptors, _, _ = socket.recv_fds(self.channel, 1_024, 1)
        if not descriptors:
            if message:
                self.on_failure(message.decode())
            return
        [self._listener] = descriptors
        self._pid, self._board = map(int, message.split())
        os.set_inheritable(self._listener, False)
        self._loop.add_reader(self._listener, self._take_notification)
        try:
            self._memory = os.open(f"/proc/{self._pid}/mem", os.O_RDONLY)
        except OSError as error:
            self.on_failure(f"the worker's memory can't be read: {error.strerror}")

    def _take_notification(self) -> None:
        poll, buffer = select.poll(), bytearray(_NOTIFICATION.size)
        poll.register(self._listener)
        events = dict(poll.poll(0)).get(self._listener, 0)
        if not events & select.POLLIN:
            if events & select.POLLHUP:  # Every process that had the filter has ended.
                self._loop.remove_reader(self._listener)
            return
        try:
            fcntl.ioctl(self._listener, _RECEIVE, buffer)
        except OSError:
            return
        number, thread, _, call, _, _, *arguments = _NOTIFICATION.unpack(buffer)
        try:
            effect = self._effect_of(thread, _calls_by_number()[call], arguments)
        except OSError:  # A bad descriptor or address, which the call itself will report.
            effect = ""
        if effect:
            self.on_trap(Trap(number, effect))
        else:
            self.let_through(Trap(number, effect))

    def _effect_of(self, thread: int, call: SystemCall, arguments: list[int]) -> str:
        """Describes what a system call would do, or returns "" if it may go on."""
        if self.passes_all or self._memory < 0:
            return ""
        passes_all, written, *threads = _HEADER.unpack(self._read(self._board, _HEADER.size))
        if passes_all or thread in threads:
            return ""
        value = arguments[call.argument]
        if not os.path.exists(f"/proc/{self._pid}/task/{thread}"):
            # Python's own subprocesses were asked about as they began, but not a C library's.
            is_unasked = call.target == "program" and not any(threads) and self._is_child(thread)
            return f"process {self._text_at(value, thread)}" if is_unasked else ""
        self._read_names(written)
        if call.target == "program":
            return f"process {self._text_at(value)}"
        if call.target in ("descriptor", "address"):
            return self._effect_on_descriptor(call, arguments)
        folder = _AT_FDCWD
        if call.target == "path_at":
            folder = ctypes.c_int(arguments[call.argument - 1]).value
        base = os.readlink(f"/proc/{thread}/{'cwd' if folder == _AT_FDCWD else f'fd/{folder}'}")
        path = os.path.normpath(os.path.join(base, self._text_at(value)))
        if self._is_temporary(path, call, arguments):
            return ""
        return self._effect_on_path(path)

    def _effect_on_descriptor(self, call: SystemCall, arguments: list[int]) -> str:
        descriptor = ctypes.c_int(arguments[0 if call.target == "address" else call.argument]).value
        name = os.readlink(f"/proc/{self._pid}/fd/{descriptor}")
        if name in self._names:
            return ""
        if call.target == "address":
            return _connection_to(self._read(arguments[1], min(arguments[2], 128)))
        if name.startswith("socket:"):
            return self._effect_on_socket(descriptor)
        if name.startswith("pipe:"):  # A pipe with both ends in the worker only wakes a thread.
            links = []
            for each in Path(f"/proc/{self._pid}/fd").iterdir():
                with contextlib.suppress(OSError):
                    links.append(os.readlink(each))
            return "" if links.count(name) > 1 else "process input to a process that was running"
        return self._effect_on_path(name)

    def _effect_on_socket(self, descriptor: int) -> str:
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            process = os.pidfd_open(self._pid)
            stack.callback(os.close, process)
            copy = ctypes.CDLL(None).syscall(_PIDFD_GETFD, process, descriptor, 0)
            connection = stack.enter_context(socket.socket(fileno=copy)) if copy >= 0 else None
            if connection and connection.family == socket.AF_NETLINK:
                return ""
            if connection:
                peer = connection.getpeername()
                if isinstance(peer, tuple):
                    return "" if peer[1] == _DNS_PORT else f"connection {peer[0]}:{peer[1]}"
                return self._effect_on_path(os.fsdecode(peer), "connection") if peer else ""
        return "connection through a socket that was open"

    def _effect_on_path(self, path: str, kind: str = "file") -> str:
        parents = (path, *map(str, Path(path).parents))
        is_harmless = _HARMLESS.match(path) or not self._names.isdisjoint(parents)
        if is_harmless or os.path.realpath(path) in self._names:
            return ""
        return f"{kind} {path}"

    def _is_temporary(self, path: str, call: SystemCall, arguments: list[int]) -> bool:
        """Returns True for what `mkstemp`, `mkdtemp` or `tmpfile` makes, and remembers it."""
        flags = 0 if call.flags is None else arguments[call.flags]
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            return True
        is_mkdir = call in (SYSTEM_CALLS["mkdir"], SYSTEM_CALLS["mkdirat"])
        if is_mkdir and os.path.isdir(path):
            return True  # It will fail, as a library's `makedirs` expects.
        is_private = (
            arguments[call.argument + 1] & 0o777 == 0o700 if is_mkdir else flags & os.O_EXCL
        )
        if is_private and os.path.dirname(path) in _TEMPORARY_FOLDERS:
            self._names.add(path)
        return path in self._names

    def _is_child(self, process: int) -> bool:
        status = Path(f"/proc/{process}/status").read_text()
        is_first_program = os.readlink(f"/proc/{process}/exe") == os.readlink(
            f"/proc/{self._pid}/exe"
        )
        return f"\nPPid:\t{self._pid}\n" in status and is_first_program

    def _read_names(self, written: int) -> None:
        start, data = self._board + Board.names.offset, b""
        while self._names_read < written:
            at = self._names_read % NAMES_BYTES
            part = self._read(start + at, min(written - self._names_read, NAMES_BYTES - at))
            data += part
            self._names_read += len(part)
        self._names.update(map(os.fsdecode, filter(None, data.split(b"\0"))))

    def _read(self, address: int, size: int) -> bytes:
        return os.pread(self._memory, size, address)

    def _text_at(self, address: int, process: int = 0) -> str:
        with open(f"/proc/{process or self._pid}/mem", "rb", buffering=0) as memory:
            return os.fsdecode(os.pread(memory.fileno(), 4_096, address).partition(b"\0")[0])


@functools.cache
def _calls_by_number() -> dict[int | None, SystemCall]:
    machine = MACHINES.index(os.uname().machine)
    return {call.numbers[machine]: call for call in SYSTEM_CALLS.values()}


def _connection_to(address: bytes) -> str:
    family, port = int.from_bytes(address[:2], "little"), int.from_bytes(address[2:4])
    if family == socket.AF_UNIX:
        path = os.fsdecode(address[2:].strip(b"\0").partition(b"\0")[0])
        return "" if _HARMLESS.match(path) else f"connection {path}"
    # A resolver connects to port 0 to learn its own address, and sends nothing there.
    if family not in (socket.AF_INET, socket.AF_INET6) or port in (0, _DNS_PORT):
        return ""
    host = socket.inet_ntop(family, address[4:8] if family == socket.AF_INET else address[8:24])
    return f"connection {host}:{port}"
