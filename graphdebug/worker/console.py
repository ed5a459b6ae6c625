"""Connects `breakpoint()` to the user's terminal, which belongs to the debugger's process."""

import io
import os
import sys
from types import FrameType, ModuleType
from typing import Any

from graphdebug.core.protocol import ConsoleClosed, ConsolePrompt, ConsoleReply
from graphdebug.engines.base import Abandoned
from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.sources import is_users
from graphdebug.worker.host import WorkerHost


def hook_breakpoint(host: WorkerHost) -> None:
    def enter_pdb(*_arguments: object, **_options: object) -> None:
        if os.environ.get("PYTHONBREAKPOINT") != "0":
            _remote_pdb(host).set_trace(sys._getframe(1))

    def replace_set_trace(pdb: ModuleType) -> None:
        def set_trace(**_options: object) -> None:
            _remote_pdb(host).set_trace(sys._getframe(1))

        pdb.set_trace = set_trace  # type: ignore[attr-defined]

    sys.breakpointhook = enter_pdb
    when_imported("pdb", replace_set_trace)


class _Terminal(io.StringIO):
    """Collects what pdb writes, and sends it with the next request for a line."""

    def __init__(self, host: WorkerHost) -> None:
        super().__init__()
        self._host = host

    def readline(self, _size: int | None = -1, /) -> str:  # type: ignore[override]
        try:
            line = self._host.ask(ConsolePrompt(self.take()), ConsoleReply).line
        except Abandoned:
            line = None
        return "continue\n" if line is None else f"{line}\n"

    def take(self) -> str:
        text = self.getvalue()
        self.seek(0)
        self.truncate()
        return text


def _remote_pdb(host: WorkerHost) -> Any:
    import pdb

    terminal = _Terminal(host)

    class RemotePdb(pdb.Pdb):
        def stop_here(self, frame: FrameType) -> bool:
            return is_users(frame.f_code.co_filename) and super().stop_here(frame)

        def user_return(self, frame: FrameType, return_value: Any) -> None:
            super().user_return(frame, return_value)
            # Past the node's own function there is only the framework to step through.
            if not (frame.f_back and is_users(frame.f_back.f_code.co_filename)):
                self.set_continue()

        def set_continue(self) -> None:
            super().set_continue()
            host.tell(ConsoleClosed(terminal.take()))

        def set_quit(self) -> None:
            super().set_quit()
            host.tell(ConsoleClosed(terminal.take()))

    return RemotePdb(stdin=terminal, stdout=terminal, nosigint=True, readrc=False)
