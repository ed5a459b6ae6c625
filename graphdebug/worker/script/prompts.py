"""Turns each way in which a script reads from a person into a question."""

import builtins
import functools
import io
import sys
import threading
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from graphdebug.core.prompting import END_OF_INPUT
from graphdebug.core.values import Json
from graphdebug.engines.support.imports import when_imported
from graphdebug.engines.support.sources import is_users

Ask = Callable[..., Json]


class _Asking(threading.local):
    argument = ""
    """The prompt of the `input` that is running on this thread."""


_asking = _Asking()


class _Keyboard(io.RawIOBase):
    """Stands under `sys.stdin`, which is where `input`, click, typer and rich all read."""

    name = "<stdin>"

    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        self._typed = b""

    def readinto(self, buffer: Any) -> int:
        if not self._typed and (answer := self._ask(_asking.argument)) != END_OF_INPUT:
            self._typed = f"{answer}\n".encode(errors="replace")
        data, self._typed = self._typed[: len(buffer)], self._typed[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def isatty(self) -> bool:
        """True for the user's own code. A library that heard so would go on to open the device."""
        return is_users(sys._getframe(1).f_code.co_filename)


def watch_prompts(ask: Ask) -> None:
    stdin = io.TextIOWrapper(io.BufferedReader(_Keyboard(ask)), "utf-8")
    vars(sys).update(stdin=stdin, __stdin__=stdin)
    read_line = builtins.input

    @functools.wraps(read_line)
    def input(prompt: object = "", /) -> str:
        _asking.argument = str(prompt)
        try:
            return read_line(prompt)
        finally:
            _asking.argument = ""

    def getpass(prompt: str = "Password: ", *_: object, **__: object) -> str:
        if (answer := ask(prompt, password=True)) == END_OF_INPUT:
            raise EOFError
        return str(answer)

    def watch_toolkit(module: ModuleType) -> None:
        from graphdebug.worker.script.toolkit import watch_applications  # Few scripts use it.

        watch_applications(module, ask)

    vars(builtins)["input"] = input
    when_imported("getpass", lambda module: vars(module).update(getpass=getpass))
    when_imported("asyncio", functools.partial(_watch_read_pipes, stdin))
    when_imported("prompt_toolkit", watch_toolkit)


def _watch_read_pipes(stdin: Any, asyncio: ModuleType) -> None:
    """Has an asyncio stream on stdin ask when it needs data, and not wait on the descriptor."""
    connect = asyncio.BaseEventLoop.connect_read_pipe

    async def connect_read_pipe(loop: Any, make_protocol: Any, pipe: Any) -> Any:
        if pipe is not stdin and pipe is not stdin.buffer:
            return await connect(loop, make_protocol, pipe)
        protocol = make_protocol()
        reader = protocol._stream_reader

        async def wait_for_data(_: str) -> None:
            if data := await asyncio.to_thread(stdin.buffer.readline):
                reader.feed_data(data)
            else:
                reader.feed_eof()

        reader._wait_for_data = wait_for_data
        return SimpleNamespace(close=lambda: None), protocol

    asyncio.BaseEventLoop.connect_read_pipe = connect_read_pipe
