"""Makes the images in docs/images. Run it from the checkout: python -m docs.screenshots

It needs the DejaVu Sans Mono font, which has the box-drawing glyphs.
"""

import asyncio
import contextlib
import io
import os
import re
import tempfile
from collections.abc import Coroutine
from pathlib import Path

import resvg_py
from PIL import Image

from graphdebug.store.location import database_path
from tests.conversations.chats import SUPPORT_AGENT, store_chat
from tests.conversations.support_agent import TURNS
from tests.support.commands import Project
from tests.support.screen import User, using

IMAGES = Path(__file__).absolute().with_name("images")
WIDE, NARROW = (140, 45), (80, 24)


def png_of(user: User, title: str | None = None) -> bytes:
    svg = re.sub("Fira Code|arial", "DejaVu Sans Mono", user.app.export_screenshot(title=title))
    return bytes(resvg_py.svg_to_bytes(svg_string=svg, width=user.app.size.width * 10))


def save(user: User, name: str) -> None:
    columns, rows = user.app.size
    (IMAGES / f"{name}-{columns}x{rows}.png").write_bytes(png_of(user))


async def animate() -> None:
    """Makes the README's animation. Each frame's title says what has just been pressed."""
    scenes = [
        ("c", "nothing chosen yet", "c: the agent asks before it refunds"),
        ("1 enter", "1.1 · done", "1, Enter: approved, and really paid"),
        ("r 2", '{"approved": false}', "r, 2: replay that decision as rejected"),
        ("enter", "1.2 · done", "Enter: a second branch"),
        ("d", "part after", "d: compare the two"),
        (
            "escape r 1 enter",
            "Run the tool refund?",
            "Replay it as approved: it asks before paying",
        ),
    ]
    frames = []
    async with using("support", size=(90, 24)) as user:
        await user.see("stopped before")
        for keys, text, title in scenes:
            await user.do(keys, text, gone=["drawing edges"])
            frames.append(Image.open(io.BytesIO(png_of(user, title))).convert("RGB"))
    frames[0].save(IMAGES / "replay.gif", append_images=frames[1:], duration=2_600, loop=0)


async def replay_and_compare(size: tuple[int, int]) -> None:
    async with using("approval", size=size) as user:
        await user.do("c", "nothing chosen yet")
        await user.do("1 enter", "1.1 · done")
        await user.do("r", "Replay decision 1")
        await user.do("2", '{"status": "rejected"}')
        if size == NARROW:
            save(user, "replay")
            return
        await user.do("enter", "1.2 · done")
        await user.do("d", "part after", "draft_action ✦")
        save(user, "compare")


async def trace_a_wrong_argument(size: tuple[int, int]) -> None:
    await store_chat(database_path(), SUPPORT_AGENT, TURNS)
    async with using(ref="last", size=size) as user:
        await user.see("nothing chosen yet")
        await user.press("escape", "F", *"4200", "enter")
        await user.see("step 108")
        await user.do("enter", "total: 4200", gone=["drawing edges"])
        save(user, "chat-found")


async def find_a_line() -> None:
    async with using("support", input="Refund 1044", size=(100, 28)) as user:
        await user.do("c", "nothing chosen yet")
        await user.do("1 enter", "1.1 · done")
        await user.do("up L", "same as stored")
        await user.do("/ 2 0 enter", "fee  20.0")
        await user.do("w", "come from?")
        await user.do("enter w", "rate  0.25  was 0.0")
        save(user, "lines")


async def follow_a_task(size: tuple[int, int]) -> None:
    page = IMAGES.with_name("testing.md").read_text()
    Path("proposal.py").write_text(page.split("```python\n")[1].split("```")[0])
    search = ("--input", "{}", "--vary", 1, "--expect", "len(sections) == 12")
    Project(Path.cwd()).run("explore", "proposal.py", *search, status=1)
    async with using(ref="1.5", size=size) as user:
        await user.see("breaks", "write ƒ", gone=["drawing edges"])
        await user.do("T", "dropped no effect")
        save(user, "tasks")


def play(scene: Coroutine[None, None, None]) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["XDG_STATE_HOME"] = folder  # A scene's theme must not be remembered.
        asyncio.run(scene)


if __name__ == "__main__":
    play(animate())
    play(find_a_line())
    play(replay_and_compare(NARROW))
    play(replay_and_compare(WIDE))
    play(trace_a_wrong_argument(WIDE))
    play(follow_a_task(WIDE))
