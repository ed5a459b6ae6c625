"""Kills the worker if a held step does not end, as when its code waits for the held thread."""

import asyncio
import contextlib
from collections.abc import Iterator

from graphdebug.core.calls import Held
from graphdebug.debugger.remote.connection import WorkerConnection
from graphdebug.debugger.session.serving import CallServer

_UNWINDING_SECONDS = 3
_REPLY_SECONDS = 35
"""How long a model call or a real write that runs beside the held one may still take."""
_POLL_SECONDS = 0.05


class HoldWatch:
    def __init__(self, server: CallServer) -> None:
        self.held: Held | None = None
        """The first write that was held in this move."""
        self.has_broken_a_thread = False
        """True if that was on a thread or a task of no node, which no later step would have."""
        self._server = server
        self._worker: WorkerConnection | None = None
        self._timer: asyncio.Task[None] | None = None

    def forget(self) -> None:
        self.held, self.has_broken_a_thread = None, False

    @contextlib.contextmanager
    def watching(self, worker: WorkerConnection) -> Iterator[None]:
        """Kills `worker` if a hold keeps the block's step from ending."""
        self._worker = worker
        self._start_timer()
        try:
            yield
        finally:
            if self._timer:
                self._timer.cancel()
            self._worker = self._timer = None

    def note(self, held: Held, *, can_unwind: bool) -> None:
        if held.is_at_breakpoint:
            return
        self.held = self.held or held
        self.has_broken_a_thread |= not can_unwind
        if self._worker and not (can_unwind or self._server.is_waiting_for_a_reply):
            self._worker.kill()
        self._start_timer()

    def _start_timer(self) -> None:
        if self.held and self._worker and not self._timer:
            self._timer = asyncio.create_task(self._kill_when_overdue(self._worker))

    async def _kill_when_overdue(self, worker: WorkerConnection) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_REPLY_SECONDS):
                while self._server.is_waiting_for_a_reply:
                    await asyncio.sleep(_POLL_SECONDS)
        await asyncio.sleep(_UNWINDING_SECONDS)
        worker.kill()
