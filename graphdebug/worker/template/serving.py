"""Answers requests for a worker. `debugger/remote/templates.py` is the other side."""

import contextlib
import json
import os
import select
import socket
import threading
from typing import NoReturn

from graphdebug.core.events import NoticeEvent
from graphdebug.core.log import log
from graphdebug.core.protocol import (
    BECAME,
    FORKED,
    PROGRESS,
    REFUSED,
    STALE,
    TEST_VARIABLE,
    EventsHappened,
    Load,
    WorkerMessage,
    decode_from_debugger,
    encode,
)
from graphdebug.engines.support.imports import mark_libraries_end
from graphdebug.worker.host import WorkerHost
from graphdebug.worker.loading.import_guard import report_delay
from graphdebug.worker.loading.loader import freeze_for_forks, sparing_the_collector
from graphdebug.worker.pipe import Pipe, become_worker
from graphdebug.worker.template.hazards import Hazards
from graphdebug.worker.template.preloading import Preloader

_DESCRIPTORS = 5
"""A request has a worker's three streams, its kernel channel and a pipe for its exit status."""


class _LatePipe(Pipe):
    """Keeps its messages until it is connected, so that each worker sends them."""

    def __init__(self) -> None:
        self.said: list[bytes] = []
        self._is_connected = False

    def connect(self) -> None:
        super().__init__()
        self._is_connected = True
        for line in self.said:
            self.send_line(line)

    def send(self, message: WorkerMessage) -> None:
        if self._is_connected:
            super().send(message)
        else:
            self.said.append(encode(message))


class Template:
    """The template's request loop. Each request gets a fork with the libraries imported."""

    def __init__(self, control: int, output: int) -> None:
        """`control` is the socket for requests, and `output` reads this process's own output.

        A worker gets its kernel channel under the descriptor of `control`.
        """
        with open(0, "rb", closefd=False) as stdin:
            line, self._refused = json.load(stdin)
        load = decode_from_debugger(line.encode())
        assert isinstance(load, Load)
        self.load = load
        self.pipe = _LatePipe()
        self.files: list[str] = []
        """The project's files that the libraries have read."""
        self._control = socket.socket(fileno=control)
        self._output = output
        self._written = b""
        self._workers: dict[int, tuple[int, int]] = {}
        """Each worker's process id and status pipe, by the pidfd that tells of its end."""
        os.set_blocking(output, False)

    def serve(self, host: WorkerHost) -> None:
        """Answers each request with a fork. Returns only in a process that is now a worker."""
        hazards = Hazards()
        has_forked = False
        preloader = Preloader(self.load, host, hazards, self.pipe.said, self._refused, self._refuse)
        self._update(preloader)
        while request := self._next_request():
            test, (*streams, status) = request
            fits = self._update(preloader)
            hazard = hazards.why_not_fork() if fits else ""
            if not fits or (hazard and has_forked):
                self._answer(STALE)
                os.close(status)
            elif hazard or not (pid := hazards.fork()):
                # This is the fork, or else the template itself, which can't fork safely.
                os.close(status)
                if hazard:
                    log.info("no fork, because of %s", hazard)
                else:
                    os.setsid()
                self._answer(BECAME if hazard else FORKED, str(os.getpid()).encode())
                self.files = preloader.project_files
                self._become_worker(test, streams)
                return
            else:
                self._workers[os.pidfd_open(pid)] = (pid, status)
                has_forked = True
            for descriptor in streams:
                os.close(descriptor)
        while self._workers:
            self._collect([])
        os._exit(0)

    def _update(self, preloader: Preloader) -> bool:
        finished = threading.Event()
        reporter = report_delay(finished, self._report)
        with sparing_the_collector():
            fits = preloader.update()
        mark_libraries_end()
        freeze_for_forks()
        finished.set()
        reporter.join()
        with contextlib.suppress(BlockingIOError):
            self._written += os.read(self._output, 2**20)
        return fits

    def _next_request(self) -> tuple[str | None, list[int]] | None:
        while not self._collect([self._control.fileno()]):
            pass
        with contextlib.suppress(OSError), self._control.makefile("rb") as lines:
            if descriptors := socket.recv_fds(self._control, 1, _DESCRIPTORS)[1]:
                return json.loads(lines.readline()), descriptors
        return None

    def _collect(self, others: list[int]) -> bool:
        """Waits until a worker ends, and reports its status, or until one of `others` is ready."""
        ready = select.select([*others, *self._workers], [], [])[0]
        for ended in self._workers.keys() & ready:
            pid, pipe = self._workers.pop(ended)
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            with contextlib.suppress(OSError):
                os.write(pipe, str(status).encode())
            os.close(pipe)
            os.close(ended)
        return any(each in ready for each in others)

    def _become_worker(self, test: str | None, streams: list[int]) -> None:
        become_worker()
        for number, given in zip((0, 1, 2, self._control.detach()), streams, strict=True):
            os.dup2(given, number, inheritable=number <= 2)
        statuses = (pipe for _, pipe in self._workers.values())
        for descriptor in (*streams, self._output, *self._workers, *statuses):
            os.close(descriptor)
        os.write(2, self._written)
        self.pipe.connect()
        os.environ.pop(TEST_VARIABLE, None)
        if test is not None:
            os.environ[TEST_VARIABLE] = test

    def _report(self, text: str) -> None:
        if select.select([self._control], [], [], 0)[0]:  # Nobody waits for a spare.
            notice = NoticeEvent("", text, is_progress=True)
            self._answer(PROGRESS, encode(EventsHappened((notice,))))

    def _refuse(self, statement: str) -> NoReturn:
        if statement:
            self._answer(REFUSED, statement.encode())
        os._exit(0)

    def _answer(self, word: bytes, detail: bytes = b"") -> None:
        with contextlib.suppress(OSError):
            os.write(self._control.fileno(), b"%s %s\n" % (word, detail))
