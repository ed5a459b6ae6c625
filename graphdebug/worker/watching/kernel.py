"""Has Linux stop the writes that a C library makes by itself, until the debugger has decided.

The filter can't be removed, so it is installed only when a step first needs it.
"""

import contextlib
import ctypes
import errno
import os
import socket
import struct
import threading
from collections.abc import Collection, Iterable, Iterator

from graphdebug.core.kernel import MACHINES, MAX_THREADS, NAMES_BYTES, SYSTEM_CALLS, Board

WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

_AUDIT_ARCHES, _SECCOMP = (0xC000003E, 0xC00000B7), (317, 277)
_IO_URING_SETUP, _OPENAT2 = 425, 437
_SET_NO_NEW_PRIVS, _SET_MODE_FILTER = 38, 1
_ALL_THREADS_WITH_A_LISTENER = 1 | 8 | 16
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY, _MISSING = 0x7FFF0000, 0x7FC00000, 0x00050000 | errno.ENOSYS

_Instruction = tuple[int, int, int, int]


class KernelGuard:
    """Installs the seccomp filter, and tells the debugger which trapped calls to let through.

    Until `arm` is called, its other methods do next to nothing.
    """

    def __init__(self) -> None:
        self._board: Board | None = None
        self._free_slots = list(range(MAX_THREADS))
        self._writers: set[object] = set()
        self._lock = threading.RLock()

    def arm(self, channel: int, names: Iterable[str], own: Collection[int]) -> None:
        """Installs the filter, and sends the debugger its listener or the reason for failing.

        `names` are the paths and sockets that are harmless so far. Writes to the descriptors in
        `own` are never trapped.
        """
        self._board = board = Board()
        for name in names:
            self.publish(name)
        with socket.socket(fileno=channel) as debugger:
            try:
                # Nothing would answer a trap of the very message that hands the listener over.
                listener = _install(_filter_for([*own, channel]))
            except OSError as error:
                self._board = None
                debugger.send(f"seccomp: {error.strerror}".encode())
            else:
                where = f"{os.getpid()} {ctypes.addressof(board)}"
                socket.send_fds(debugger, [where.encode()], [listener])
                os.close(listener)
            debugger.detach()  # If it were closed, the next file would get its free pass.

    def publish(self, name: str) -> None:
        """Lets through each call on a path, on what is under it, or on `socket:[INODE]`."""
        if board := self._board:
            with self._lock:
                names = memoryview(board).cast("B")[Board.names.offset :]
                for offset, byte in enumerate(os.fsencode(name) + b"\0", board.written):
                    names[offset % NAMES_BYTES] = byte
                board.written = offset + 1

    def open_for(self, writer: object) -> None:
        """Lets every call through while `writer` may write, as its library has threads too."""
        with self._lock:
            self._writers.add(writer)
            if self._board:
                self._board.passes_all = True

    def close_for(self, writer: object) -> None:
        """Undoes `open_for`. Calls are trapped again once no writer is left."""
        with self._lock:
            self._writers.discard(writer)
            if self._board:
                self._board.passes_all = bool(self._writers)

    def close_for_all(self) -> None:
        with self._lock:
            self._writers.clear()
            if self._board:
                self._board.passes_all = False

    @contextlib.contextmanager
    def passing_thread(self) -> Iterator[None]:
        """Lets this thread's calls through, inside the block."""
        board = self._board
        if not (board and self._free_slots):
            yield
            return
        slot = self._free_slots.pop()
        board.threads[slot] = threading.get_native_id()
        try:
            yield
        finally:
            board.threads[slot] = 0
            self._free_slots.append(slot)


kernel = KernelGuard()


def _filter_for(own: Collection[int]) -> list[_Instruction]:
    """Returns a BPF program. A jump's two numbers count the instructions to skip."""
    machine = MACHINES.index(os.uname().machine)
    allow, notify = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)
    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, _AUDIT_ARCHES[machine]), allow, (_LOAD, 0, 0, 0)]
    # These would get round the filter. Libraries fall back from them, as on an older kernel.
    for missing in (_IO_URING_SETUP, _OPENAT2):
        program += [(_IF_EQUAL, 0, 1, missing), (_RETURN, 0, 0, _MISSING)]
    for call in SYSTEM_CALLS.values():
        checks: list[_Instruction] = []
        if call.flags is not None:
            checks = [(_LOAD, 0, 0, 16 + 8 * call.flags), (_IF_ANY_BIT, 1, 0, WRITING_FLAGS), allow]
        elif call.target == "descriptor":
            checks = [(_LOAD, 0, 0, 16 + 8 * call.argument)]
            for descriptor in own:
                checks += [(_IF_EQUAL, 0, 1, descriptor), allow]
        if (number := call.numbers[machine]) is not None:
            program += [(_IF_EQUAL, 0, len(checks) + 1, number), *checks, notify]
    return [*program, allow]


def _install(program: list[_Instruction]) -> int:
    libc = ctypes.CDLL(None, use_errno=True)
    word = ctypes.c_long
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    libc.prctl(_SET_NO_NEW_PRIVS, word(1), word(0), word(0), word(0))
    number, flags = _SECCOMP[MACHINES.index(os.uname().machine)], _ALL_THREADS_WITH_A_LISTENER
    listener: int = libc.syscall(word(number), word(_SET_MODE_FILTER), word(flags), header)
    if listener < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return listener
