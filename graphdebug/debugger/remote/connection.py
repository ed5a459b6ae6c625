"""A worker with a graph loaded in it."""

import asyncio
import hashlib
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event
from graphdebug.core.graph import Graph
from graphdebug.core.launch import MODEL_VARIABLES, Launch
from graphdebug.core.limits import LOAD_SECONDS
from graphdebug.core.protocol import Message
from graphdebug.core.records import Record, from_json, to_json
from graphdebug.core.values import Json, from_bytes, to_bytes
from graphdebug.debugger.remote.process import WorkerProcess
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.targets.targets import resolve_target


@dataclass(frozen=True, slots=True)
class Handlers:
    """Who takes what a worker sends while it works on a request."""

    listener: Listener
    on_event: Callable[[Event], None]
    look_up: Callable[[Message], Awaitable[Json]]


@dataclass(slots=True)
class WorkerConnection:
    client: WorkerProcess
    handlers: Handlers
    graph: Graph = field(init=False)
    code: str = ""
    _files: dict[str, str] = field(default_factory=dict)
    _stamps: dict[str, tuple[int, int]] = field(default_factory=dict)

    @classmethod
    async def spawn(cls, launch: Launch, handlers: Handlers, *, offline: bool) -> Self:
        """Start a worker on loading its graph. `loaded` waits for that."""
        if os.name != "posix":
            raise UsageError("running a graph needs Linux or macOS. On Windows, use WSL")
        target = resolve_target(launch.target, Path(launch.folder))
        environment = target.environment()
        if launch.model:
            environment |= dict.fromkeys(MODEL_VARIABLES, launch.model)
        python = "" if target.is_sample else launch.python
        client = await WorkerProcess.spawn(python, target.folder, environment, handlers.on_event)
        what = {"launch": to_json(launch), "location": to_json(target.location)}
        client.send({"op": "load", **what, "offline": offline})
        return cls(client, handlers)

    async def loaded(self, launch: Launch) -> None:
        try:
            async with asyncio.timeout(LOAD_SECONDS):
                reply = await self.reply()
        except TimeoutError:
            raise UsageError(
                f"{launch.target} was still importing after {LOAD_SECONDS} s."
                ' Move what it waits for under `if __name__ == "__main__":`'
            ) from None
        self.graph = from_json(Graph, reply["graph"])
        self.code, self._files = reply["code"], reply["files"]

    async def request(self, message: Message) -> Message:
        self.client.send(message)
        return await self.reply()

    async def reply(self) -> Message:
        """It raises UsageError for a refusal, and WorkerGone if the process has ended."""
        while True:
            message = await self.client.receive()
            match message["op"]:
                case "refused":
                    raise UsageError(message["message"], message["traceback"])
                case "look_up":
                    self.client.send({"op": "reply", "value": await self.handlers.look_up(message)})
                case "console":
                    line = await self.handlers.listener.on_console(message["text"])
                    self.client.send({"op": "reply", "value": line})
                case "console_closed":
                    self.handlers.listener.on_console_closed(message["text"])
                case _:
                    return message

    def concealed(self, record: Record) -> Record:
        """What the user typed may hold a key too."""
        return from_json(type(record), from_bytes(self.client.conceal(to_bytes(to_json(record)))))

    def changed_files(self) -> list[str]:
        """The files whose text is no longer what the worker loaded."""
        return [path for path in self._files if self._has_changed(path)]

    def _has_changed(self, path: str) -> bool:
        try:
            status = os.stat(path)
            stamp = (status.st_mtime_ns, status.st_size)
            if self._stamps.get(path) != stamp:
                if hashlib.sha256(Path(path).read_bytes()).hexdigest() != self._files[path]:
                    return True
                self._stamps[path] = stamp
        except OSError:
            return True
        return False
