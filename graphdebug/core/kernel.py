"""What the two sides of the kernel's guard share: the calls that it stops, and a board in memory.

The worker installs a seccomp filter, and the debugger is notified of each call that it traps.
"""

import ctypes
from typing import Literal, NamedTuple

MACHINES = ("x86_64", "aarch64")


class SystemCall(NamedTuple):
    numbers: tuple[int | None, int | None]
    """On each of `MACHINES`."""
    target: Literal["descriptor", "address", "path", "path_at", "program"]
    """What it acts on. For `path_at`, the argument before the path is a folder's descriptor."""
    argument: int = 0
    flags: int | None = None
    """The argument with the flags of an `open`, which is trapped only if they allow writing."""


SYSTEM_CALLS = {
    "write": SystemCall((1, 64), "descriptor"),
    "pwrite64": SystemCall((18, 68), "descriptor"),
    "writev": SystemCall((20, 66), "descriptor"),
    "pwritev": SystemCall((296, 70), "descriptor"),
    "pwritev2": SystemCall((328, 287), "descriptor"),
    "sendto": SystemCall((44, 206), "descriptor"),
    "sendmsg": SystemCall((46, 211), "descriptor"),
    "sendmmsg": SystemCall((307, 269), "descriptor"),
    "sendfile": SystemCall((40, 71), "descriptor"),
    "splice": SystemCall((275, 76), "descriptor", 2),
    "copy_file_range": SystemCall((326, 285), "descriptor", 2),
    "ftruncate": SystemCall((77, 46), "descriptor"),
    "fallocate": SystemCall((285, 47), "descriptor"),
    "fchmod": SystemCall((91, 52), "descriptor"),
    "connect": SystemCall((42, 203), "address", 1),
    "open": SystemCall((2, None), "path", 0, 1),
    "openat": SystemCall((257, 56), "path_at", 1, 2),
    "creat": SystemCall((85, None), "path"),
    "truncate": SystemCall((76, 45), "path"),
    "rename": SystemCall((82, None), "path", 1),
    "renameat": SystemCall((264, 38), "path_at", 3),
    "renameat2": SystemCall((316, 276), "path_at", 3),
    "unlink": SystemCall((87, None), "path"),
    "unlinkat": SystemCall((263, 35), "path_at", 1),
    "mkdir": SystemCall((83, None), "path"),
    "mkdirat": SystemCall((258, 34), "path_at", 1),
    "rmdir": SystemCall((84, None), "path"),
    "link": SystemCall((86, None), "path", 1),
    "linkat": SystemCall((265, 37), "path_at", 3),
    "symlink": SystemCall((88, None), "path", 1),
    "symlinkat": SystemCall((266, 36), "path_at", 2),
    "chmod": SystemCall((90, None), "path"),
    "fchmodat": SystemCall((268, 53), "path_at", 1),
    "execve": SystemCall((59, 221), "program"),
    "execveat": SystemCall((322, 281), "program", 1),
}

MAX_THREADS = 256
NAMES_BYTES = 2**22


class Board(ctypes.Structure):
    """Says which trapped calls may pass. The debugger reads it from the worker's memory.

    A message would not do, as the trapped thread may hold the interpreter's lock.
    """

    _fields_ = (
        ("passes_all", ctypes.c_int64),
        ("written", ctypes.c_int64),  # The bytes that have ever gone into `names`.
        ("threads", ctypes.c_int32 * MAX_THREADS),  # Those whose calls pass.
        ("names", ctypes.c_char * NAMES_BYTES),  # A ring of harmless paths and sockets.
    )
