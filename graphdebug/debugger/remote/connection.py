"""The connection to a worker: sends requests, dispatches what comes back, and masks credentials."""

import asyncio
import contextlib
import importlib.util
import os
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from graphdebug.core.conversations import Conversations
from graphdebug.core.errors import Stopped, UsageError
from graphdebug.core.events import Event, NoticeEvent, PrintEvent
from graphdebug.core.graph import Graph
from graphdebug.core.launch import Launch
from graphdebug.core.limits import BACKGROUND_SECONDS, LOAD_SECONDS
from graphdebug.core.lines import LinesRecorded
from graphdebug.core.log import log
from graphdebug.core.protocol import (
    END_OF_OUTPUT,
    Attach,
    Attached,
    CallFinished,
    CallQuestion,
    CallReply,
    CallStarted,
    ConsoleClosed,
    ConsolePrompt,
    ConsoleReply,
    DebuggerMessage,
    EventsHappened,
    HoldBack,
    IoMade,
    IoStarted,
    Loaded,
    Request,
    RequestRefused,
    Result,
    SecretFound,
    SourcesRead,
    StepFinished,
    WorkerMessage,
    encode,
    read_worker_message,
)
from graphdebug.core.text import one_line
from graphdebug.core.values import Json, from_bytes, to_bytes
from graphdebug.debugger.remote.credentials import Credentials
from graphdebug.debugger.remote.kernel import Trap, why_missing
from graphdebug.debugger.remote.masking import masked, masked_lines, revealed
from graphdebug.debugger.remote.process import WorkerProcess
from graphdebug.debugger.remote.sources import LoadedSources
from graphdebug.debugger.remote.starting import worker_start
from graphdebug.debugger.replay.policy import Policy

Expected = TypeVar("Expected", bound=Result)


_Received = bytes | Trap | None
"""A line of the protocol, a trapped system call, or None for the worker's end."""

_EXIT_SECONDS = 2


class WorkerGone(Exception):
    """The worker's process has ended. The message says how."""


@dataclass(frozen=True, slots=True)
class Handlers:
    """Receives what a worker sends while it works on a request."""

    on_event: Callable[[Event], None]
    on_call_started: Callable[[CallQuestion], Awaitable[CallReply]]
    on_call_finished: Callable[[CallFinished], Awaitable[None]]
    on_io_made: Callable[[IoMade], None]
    on_console: Callable[[str], Awaitable[str | None]]
    on_console_closed: Callable[[str], None]


class _RawOutput:
    """Holds back what the worker's descriptors print, until that output's step is asked for."""

    def __init__(self, on_line: Callable[[bytes], None]) -> None:
        self._on_line = on_line
        self._lines: deque[bytes] = deque()
        self._steps_allowed = 0
        """How many more steps' ends it may pass. Below 0, lines wait."""

    def receive(self, line: bytes) -> None:
        if line != END_OF_OUTPUT and line.endswith(END_OF_OUTPUT):
            self._lines.append(line.removesuffix(END_OF_OUTPUT))
            line = END_OF_OUTPUT
        self._lines.append(line)
        self._pass_on()

    def allow_next_step(self) -> None:
        self._steps_allowed += 1
        self._pass_on()

    def _pass_on(self) -> None:
        while self._lines and self._steps_allowed >= 0:
            line = self._lines.popleft()
            if line == END_OF_OUTPUT:
                self._steps_allowed -= 1
            else:
                self._on_line(line)


class _Inbox:
    """Keeps the worker's messages in order, and leaves unread those that come too early.

    A worker that runs ahead sends a step's messages before the last step is stored.
    """

    def __init__(self, read: Callable[[_Received], None]) -> None:
        """`read` handles what has come, and calls `put` if the running request must see it."""
        self._read = read
        self._unread: deque[_Received] = deque()
        self._ready: asyncio.Queue[WorkerMessage | Trap | Exception] = asyncio.Queue()
        self._is_paused = False

    def receive(self, received: _Received) -> None:
        self._unread.append(received)
        self._read_on()

    def put(self, message: WorkerMessage | Trap | Exception, *, pause: bool = False) -> None:
        """With `pause`, nothing more is read until a message after this one is asked for."""
        self._is_paused |= pause
        self._ready.put_nowait(message)

    async def get(self) -> WorkerMessage | Trap | Exception:
        if self._ready.empty():
            self._is_paused = False
            self._read_on()
        return await self._ready.get()

    def _read_on(self) -> None:
        while self._unread and not self._is_paused:
            try:
                self._read(self._unread.popleft())
            except Exception as error:
                # asyncio would only log it, and the request would wait for ever.
                self.put(error)


class WorkerConnection:
    graph: Graph
    session: str
    _process: WorkerProcess

    def __init__(self, handlers: Handlers, credentials: Credentials) -> None:
        self.sources = LoadedSources()
        self._handlers, self._credentials = handlers, credentials
        self._inbox = _Inbox(self._read)
        self._output = _RawOutput(self._print)
        self.is_ahead = False
        """True if the worker has begun a step that has not been asked for."""
        self._is_started = self._was_stopped = False
        self.why_no_kernel_guard = why_missing()
        self._last_output = ""
        self._load_timeout: asyncio.Timeout | None = None
        self._conversations = Conversations()
        self._credentials_looked_for = 0
        self._lines = LinesRecorded()
        """Not masked yet, as a credential may become known only after the line that had it."""

    async def open(self, launch: Launch, policy: Policy, *, is_restoring: bool = False) -> None:
        """Starts a worker and loads the graph in it. Raises Stopped if `stop` is called first."""
        start = worker_start(launch, policy, is_restoring=is_restoring)
        target, process = start.target, start.process
        self._root, self._process = target.location.root, process
        self._credentials.set_environment(start.environment)
        for text in target.notices:
            self._notify(text)
        self._credentials.add_from_launch(launch)
        process.listen(self._inbox.receive, self._output.receive)
        process.kernel.on_trap = self._receive_trap
        process.kernel.on_failure = self._note_no_kernel_guard
        if not start.is_loading:
            await start.start()
        process.ended.add_done_callback(lambda _: self._inbox.receive(None))
        self._is_started = True
        try:
            async with asyncio.timeout(LOAD_SECONDS) as self._load_timeout:
                wait = self._result_of if start.is_loading else self.request
                loaded = await wait(start.load, Loaded)
        except TimeoutError:
            if launch.script and not launch.is_whole_script:
                raise UsageError(
                    f"{launch.target} had called no graph after {LOAD_SECONDS} s. If it is a"
                    ' server, see "A web app" in docs/loading.md'
                ) from None
            raise UsageError(
                f"{launch.target} was still importing after {LOAD_SECONDS} s."
                ' Move what it waits for under `if __name__ == "__main__":`'
            ) from None
        except WorkerGone as gone:
            raise UsageError(f"{launch.target} did not load: {gone}") from None
        finally:
            self._load_timeout = None
        self.graph, self.session = loaded.graph, loaded.session

    @property
    def is_alive(self) -> bool:
        return self._is_started and self._process.is_alive and not self._was_stopped

    async def request(self, request: Request, expected: type[Expected]) -> Expected:
        """Sends a request, and answers the worker's questions until its result comes.

        Raises UsageError if the worker refuses, Stopped after `stop`, and WorkerGone if it dies.
        """
        if not self._was_stopped:
            self._process.kernel.passes_all = False
            self._send(request)
        return await self._result_of(request, expected)

    def hold_back(self) -> None:
        """Has the worker wait at its next checkpoint. It may have passed some already."""
        if self.is_alive:
            self._send(HoldBack())

    async def _result_of(self, request: Request, expected: type[Expected]) -> Expected:
        was_ahead, self.is_ahead = self.is_ahead, False
        if self._was_stopped and not was_ahead:
            raise Stopped
        if was_ahead:
            self._output.allow_next_step()
        while True:
            message = await self._inbox.get()
            if isinstance(message, expected):
                self.is_ahead = isinstance(message, StepFinished) and message.goes_on
                return message
            match message:
                case Exception():
                    self._inbox.put(message)  # A later request must fail too.
                    raise Stopped if self._was_stopped else message
                case RequestRefused():
                    raise UsageError(message.message, message.traceback, code=message.code)
                case CallStarted(is_sent=True):
                    await self._reply_to(message)
                case _ if isinstance(message, CallQuestion):
                    if _may_change_guard(message):
                        self.hold_back()
                    self._send(await self._reply_to(message))
                case Trap():
                    await self._decide_on(message)
                case CallFinished():
                    await self._handlers.on_call_finished(message)
                case ConsolePrompt():
                    self._send(ConsoleReply(await self._handlers.on_console(message.text)))
                case ConsoleClosed():
                    self._handlers.on_console_closed(message.text)
                case _:
                    raise AssertionError(f"the worker sent {message.kind} for {request.kind}")

    async def _decide_on(self, trap: Trap) -> None:
        """Lets a trapped write through, or leaves it in the kernel until the worker is killed."""
        kernel, effect = self._process.kernel, self._credentials.for_display(trap.effect)
        effect = one_line(effect.replace(os.path.join(self._root, ""), ""))
        started = CallStarted("", "", "", None, type="node", effect=effect, can_unwind=False)
        self.hold_back()
        if kernel.passes_all or not (await self._reply_to(started)).held:
            kernel.passes_all = True
            kernel.let_through(trap)

    def _note_no_kernel_guard(self, why: str) -> None:
        self.why_no_kernel_guard = why
        self._notify(f"only the portable guard is on, so a C library may write unseen ({why})")

    async def _reply_to(self, call: CallQuestion) -> CallReply:
        if not (timeout := self._load_timeout):
            return await self._handlers.on_call_started(call)
        # The user may be asked about a script's start-up, and that wait is not the script's.
        now = asyncio.get_running_loop().time
        left = (timeout.when() or 0) - now()
        timeout.reschedule(None)
        reply = await self._handlers.on_call_started(call)
        timeout.reschedule(now() + left)
        return reply

    async def attach(self, port: int) -> int:
        """Waits until an IDE's debugger has connected to the worker, and returns the port."""
        spec = importlib.util.find_spec("debugpy")
        folder = os.path.dirname(spec.origin or "") if spec else ""
        return (await self.request(Attach(port, folder), Attached)).port

    def take_lines(self) -> LinesRecorded:
        """Returns the lines that the last move has recorded, even if the worker has died since."""
        lines, self._lines = self._lines, LinesRecorded()
        return masked_lines(lines, self._credentials)

    def kill(self) -> None:
        """Kills the worker. The request that it was working on raises WorkerGone."""
        self._process.kill()

    def stop(self) -> None:
        """Kills the worker. The request that it was working on raises Stopped."""
        self._was_stopped = True
        if self._is_started:
            self._process.kill()

    async def close(self, *, lets_work_finish: bool = False) -> None:
        """Ends the worker. With `lets_work_finish`, its background work may finish first."""
        if not self._is_started:
            return
        if not lets_work_finish:
            await self._process.close(_EXIT_SECONDS)
        elif not await self._process.close(BACKGROUND_SECONDS, spare_children=True):
            self._notify("the graph's background work had not finished, and was killed")

    def _notify(self, text: str) -> None:
        self._handlers.on_event(NoticeEvent("", text))

    def _send(self, message: DebuggerMessage) -> None:
        line = encode(message)
        if b"<secret" in line:
            line = encode(revealed(message, self._credentials))
        log.debug("sent %s, %d bytes", message.kind, len(line))
        self._process.write_line(line)

    def _receive_trap(self, trap: Trap) -> None:
        """Waits a turn of the loop, so that lines which were sent before the trap come first."""
        asyncio.get_running_loop().call_later(0, self._inbox.receive, trap)

    def _read(self, received: _Received) -> None:
        if isinstance(received, bytes):
            self._dispatch(received)
        else:
            self._inbox.put(received or self._gone())

    def _dispatch(self, line: bytes) -> None:
        sent, size = from_bytes(line), len(line)
        if isinstance(sent, list):
            self._mask_conversations(sent)
            line = to_bytes(sent[0])
        message = read_worker_message(self._conversations.restore(sent))
        log.debug("received %s, %d bytes", message.kind, size)
        if isinstance(message, LinesRecorded):
            self._lines = LinesRecorded() if message.is_first else self._lines
            self._lines.extend(message)
            return
        if isinstance(message, Loaded | RequestRefused):
            # These quote source text, which may spell out a key that no request has shown yet.
            self._credentials.add_from_source(line)
        if isinstance(message, Loaded):
            self._credentials.add_from_input(message.graph.default_input)
        if not isinstance(message, SecretFound | SourcesRead) and self._credentials.may_be_in(line):
            message = masked(message, self._credentials)
        match message:
            case StepFinished():
                self._process.flush_output()
                self._last_output = ""
                for event in message.events:
                    self._handlers.on_event(event)
                self._inbox.put(message, pause=message.goes_on)
            case CallStarted(is_sent=True):
                self._inbox.put(message, pause=True)
            case EventsHappened():
                for event in message.events:
                    self._handlers.on_event(event)
            case IoMade():
                self._handlers.on_io_made(message)
            case SecretFound() if message.is_variable:
                self._credentials.add_variable(message.name, message.value)
            case SecretFound():
                self._credentials.add(message.value, message.name)
            case SourcesRead():
                for path in self.sources.update(message):
                    with contextlib.suppress(OSError):
                        module = os.path.relpath(path, self._root).removesuffix(".py")
                        self._credentials.add_from_source(Path(path).read_bytes(), module)
            case _:
                self._inbox.put(message)

    def _mask_conversations(self, sent: list[Json]) -> None:
        """Masks a line's new messages, and the earlier ones only if a credential is new."""
        credentials = self._credentials
        sent[1] = credentials.for_display(sent[1])
        if self._credentials_looked_for != credentials.count:
            self._credentials_looked_for = credentials.count
            self._conversations.change(credentials.for_display)

    def _print(self, line: bytes) -> None:
        text = self._credentials.for_display(line.decode("utf-8", "backslashreplace"))
        self._last_output = text.strip() or self._last_output
        self._handlers.on_event(PrintEvent("", text, "stderr"))

    def _gone(self) -> WorkerGone:
        last_output = f" ({one_line(self._last_output)})" if self._last_output else ""
        return WorkerGone(self._process.describe_exit() + last_output)


def _may_change_guard(question: CallQuestion) -> bool:
    """Returns False for a model call or a read, after which the next step is guarded as before."""
    if isinstance(question, IoStarted):
        return question.io.writes
    return not (isinstance(question, CallStarted) and question.type == "model")
