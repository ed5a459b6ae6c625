"""Lets an IDE's debugger attach to the worker, through debugpy."""

import importlib.util
import os
import socket
import sys
from collections.abc import Callable
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event, NoticeEvent
from graphdebug.core.installing import install_command
from graphdebug.core.protocol import Attach
from graphdebug.worker.watching.sections import Section

_LOOPBACK = "127.0.0.1"


def wait_for_ide(request: Attach, emit: Callable[[Event], None]) -> int:
    """Listens on loopback, and returns the port once a client has set its breakpoints."""
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # Or else it prints about frozen modules.
    with Section("http", owns_sockets=True):  # What it does is none of the graph's effects.
        debugpy = _debugpy(request.debugpy)
        _check_is_free(request.port)
        # A separate adapter would outlive a killed worker, and hold its pipes open.
        _, port = debugpy.listen((_LOOPBACK, request.port), in_process_debug_adapter=True)
    text = f"waiting for a debugger to attach to {_LOOPBACK}:{port}, as with VS Code's"
    emit(NoticeEvent("", f'{text} "Python Debugger: Remote Attach"', is_progress=True))
    debugpy.wait_for_client()
    emit(NoticeEvent("", "a debugger has attached", is_progress=True))
    return int(port)


def _debugpy(own_folder: str) -> Any:
    """Imports the project's own debugpy, or else graphdebug's, which runs in any Python."""
    if not importlib.util.find_spec("debugpy"):
        spec = own_folder and importlib.util.spec_from_file_location(
            "debugpy", f"{own_folder}/__init__.py"
        )
        if not (spec and spec.loader):
            raise UsageError(f"--attach needs debugpy. Install it: {install_command('debugpy')}")
        sys.modules["debugpy"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["debugpy"])
    return importlib.import_module("debugpy")


def _check_is_free(port: int) -> None:
    """Raises UsageError for a busy port. debugpy binds on a thread, and would wait for ever."""
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise UsageError(
            f"can't listen on port {port}: {cause}. Give --attach another, or 0 for a free one"
        ) from None
