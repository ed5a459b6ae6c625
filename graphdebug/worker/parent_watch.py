"""Ends the worker when the debugger has exited, whatever the graph is doing."""

import contextlib
import os
import signal
import sys
import threading
import time

_PR_SET_PDEATHSIG = 1


def exit_with_parent(parent: int) -> None:
    if sys.platform == "linux":
        # The kernel's signal works even if a node never releases the interpreter lock.
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def _watch(parent: int) -> None:
    # Signal 0 only asks whether the process is there. That is Unix only, as graphdebug is.
    with contextlib.suppress(OSError):
        while True:
            os.kill(parent, 0)
            time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)
