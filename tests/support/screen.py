"""Uses the TUI as a person does: presses keys, and reads what is on the screen."""

import asyncio
import contextlib
import time

from textual.events import Key

from graphdebug.store.location import database_path
from graphdebug.tui.app import DebuggerApp
from graphdebug.tui.opening import OpenRequest
from tests.support.controllers import typed

PATIENCE = 60


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self) -> str:
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def type(self, text):
        await self.pilot.press(*text)

    def paste_keys(self, text):
        """All at once, with no time between them for the screen to follow."""
        for character in text:
            self.app.post_message(Key("space" if character == " " else character, character))

    async def see(self, *texts, gone=()):
        """Wait until each of `texts` is on the screen, and none of `gone`."""
        deadline = time.monotonic() + PATIENCE
        while True:
            await self.pilot.pause()
            screen = self.screen
            if all(text in screen for text in texts) and not any(text in screen for text in gone):
                return
            assert time.monotonic() < deadline, f"wanted {texts} without {gone} in\n{screen}"
            await asyncio.sleep(0.02)

    async def do(self, keys, *texts, gone=()):
        """Press `keys`, which have spaces between them, and wait for what they should show."""
        await self.press(*keys.split())
        await self.see(*texts, gone=gone)

    async def click(self, text):
        await self.see(text)
        y, line = next((y, x) for y, x in enumerate(self.screen.splitlines()) if text in x)
        await self.pilot.click(offset=(line.index(text), y))


@contextlib.asynccontextmanager
async def using(target="", *, input=None, ref="", size=(140, 45), **opening):
    """The TUI on the current folder. `input` is one turn, or a list of them."""
    texts = [input] if isinstance(input, str) else input or []
    turns = tuple(map(typed, texts))
    app = DebuggerApp(OpenRequest(database_path(), target=target, turns=turns, ref=ref, **opening))
    tasks_before = asyncio.all_tasks()
    async with app.run_test(size=size) as pilot:
        yield User(pilot)
    if closing := asyncio.all_tasks() - tasks_before:
        await asyncio.wait(closing, timeout=5)
