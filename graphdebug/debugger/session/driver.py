"""Keeps a worker alive for a session, and has it make moves from any moment."""

import asyncio

from graphdebug.core.checkpoints import Failure, StepReport
from graphdebug.core.errors import UsageError
from graphdebug.core.launch import Launch
from graphdebug.core.moves import Continue, Move, move_to_json
from graphdebug.core.protocol import EMPTY_VALUES, Message
from graphdebug.core.records import to_json
from graphdebug.core.values import Json
from graphdebug.debugger.remote.connection import Handlers, WorkerConnection
from graphdebug.debugger.remote.process import WorkerGone
from graphdebug.store.model import LoadedCheckpoint


class Stopped(UsageError):
    """The user stopped the worker before it had finished."""

    def __init__(self) -> None:
        super().__init__("stopped")


class Driver:
    def __init__(self, handlers: Handlers, *, offline: bool) -> None:
        self.worker: WorkerConnection | None = None
        self.waiting_at: LoadedCheckpoint | None = None
        """The checkpoint at which the worker holds its move open."""
        self._handlers, self._offline = handlers, offline
        self._busy: WorkerConnection | None = None
        self._killed: WorkerConnection | None = None

    async def ready(self, launch: Launch) -> WorkerConnection:
        if self.worker and self.worker.client.is_alive and self.worker is not self._killed:
            return self.worker
        return await self.replace(launch)

    async def replace(
        self, launch: Launch, fitting: LoadedCheckpoint | None = None
    ) -> WorkerConnection:
        """Start a new worker. If it can't load, or go on from `fitting`, the old one stays."""
        worker = self._busy = await WorkerConnection.spawn(
            launch, self._handlers, offline=self._offline
        )
        try:
            await worker.loaded(launch)
            if fitting:
                await worker.request({"op": "check", "document": _values_of(fitting)})
        except BaseException as error:
            was_stopped = worker is self._killed
            worker.client.kill()
            await worker.client.close()
            if was_stopped:
                raise Stopped from None
            if isinstance(error, WorkerGone):
                raise UsageError(f"{launch.target} did not load: {error}") from None
            raise
        finally:
            self._busy = None
        await self.close()
        self.worker = worker
        return worker

    async def move(
        self, worker: WorkerConnection, move: Move, origin: LoadedCheckpoint | None
    ) -> Message:
        """The worker's next rest. A worker that dies in a step gives a failure."""
        request: Message = {"op": "next"}
        if not (isinstance(move, Continue) and origin and origin is self.waiting_at):
            request = {"op": "move", "document": _values_of(origin), **move_to_json(move)}
        self.waiting_at, self._busy = None, worker
        try:
            return await worker.request(request)
        except WorkerGone as gone:
            if worker is self._killed:
                raise Stopped from None
            if not (isinstance(move, Continue) and origin):
                raise UsageError(f"the graph took nothing in: {gone}. Try again") from None
            failure = Failure(str(gone), ", ".join(_innermost(origin.checkpoint.next)))
            return {"rest": to_json(StepReport("failure", "failed", failure=failure)), "patch": []}
        except asyncio.CancelledError:
            self.kill()
            raise
        finally:
            self._busy = None

    def kill(self) -> None:
        """Kill the worker if it is at work. One at rest is left for the next move."""
        if self._busy:
            self._killed = self._busy
            self._busy.client.kill()

    async def close(self) -> None:
        self.kill()
        worker, self.worker, self.waiting_at = self.worker, None, None
        if worker:
            await worker.client.close()


def _values_of(loaded: LoadedCheckpoint | None) -> dict[str, Json]:
    return {key: loaded.values[key] for key in EMPTY_VALUES} if loaded else EMPTY_VALUES


def _innermost(paths: tuple[str, ...]) -> list[str]:
    return [
        path for path in dict.fromkeys(paths) if not any(p.startswith(f"{path}/") for p in paths)
    ]
