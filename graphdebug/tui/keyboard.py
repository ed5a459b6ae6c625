"""Delivers keys one at a time, each after the screen has done what the one before it asked.

Textual sends a key to the widget that has the focus when it arrives. So in a burst, the keys after
one that opens a field would be taken as commands.
"""

import asyncio
import contextlib
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NoReturn

from textual import events
from textual.app import App

Input = events.Key | events.Paste

_LONGEST_WAIT = 2.0
_REPEAT_SECONDS = 0.1


class Keyboard:
    def __init__(self, app: App[Any], deliver: Callable[[Input], Awaitable[None]]) -> None:
        self._app, self._deliver = app, deliver
        self._queue: deque[Input] = deque()
        self._has_input = asyncio.Event()
        self._closer: events.Key | None = None
        """The last key, if it closed a screen. Its repeats are dropped."""
        self._released = asyncio.Event()
        self._released.set()

    def add(self, event: Input) -> None:
        self._queue.append(event)
        self._has_input.set()

    def put_back(self, earlier: Sequence[Input]) -> None:
        """Delivers these keys again, before any that are waiting."""
        self._queue.extendleft(reversed(earlier))
        if earlier:
            self._has_input.set()

    def hold(self) -> None:
        """Makes the next key wait for `release`."""
        self._released.clear()

    def release(self) -> None:
        self._released.set()

    async def run(self) -> NoReturn:
        while True:
            await self._has_input.wait()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_WAIT):
                    await self._wait_for_release()
            self.release()
            await self._handle(self._queue.popleft())
            if not self._queue:
                self._has_input.clear()

    async def _handle(self, event: Input) -> None:
        key, closer = event if isinstance(event, events.Key) else None, self._closer
        if key and closer and key.key == closer.key and key.time - closer.time < _REPEAT_SECONDS:
            self._closer = key
            return
        screen = self._app.screen
        await self._deliver(event)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_WAIT):
                # The key rises to the app, whose action may post a message that rises in turn.
                await self._drain()
                await self._drain()
        self._closer = None if screen in self._app.screen_stack else key

    async def _wait_for_release(self) -> None:
        while not self._released.is_set():
            await self._released.wait()
            await self._drain()

    async def _drain(self) -> None:
        """Waits until the focused widget, and each one around it, has handled its messages."""
        app = self._app
        for node in (app.focused or app.screen).ancestors_with_self:
            handled = asyncio.Event()
            if node.call_later(handled.set):
                # A widget that is removed meanwhile never gets to it.
                while node.is_attached and not handled.is_set():
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(0.01):
                            await handled.wait()
