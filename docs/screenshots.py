"""Makes the images in docs/images. Run it from the checkout: python -m docs.screenshots

It needs the DejaVu Sans Mono font, which has the box-drawing glyphs.
"""

import asyncio
import contextlib
import tempfile
from pathlib import Path

import resvg_py

from tests.support.screen import User, using

IMAGES = Path(__file__).absolute().with_name("images")
SIZES = [(140, 45), (80, 24)]


def save(user: User, name: str) -> None:
    svg = user.app.export_screenshot().replace("Fira Code", "DejaVu Sans Mono")
    columns, rows = user.app.size
    image = resvg_py.svg_to_bytes(svg_string=svg, width=columns * 10)
    (IMAGES / f"{name}-{columns}x{rows}.png").write_bytes(bytes(image))


async def replay_and_compare(size: tuple[int, int]) -> None:
    async with using("approval", size=size) as user:
        await user.do("c", "nothing chosen yet")
        await user.do("1 enter", "1.1 · done")
        await user.do("r", "Replay decision 1")
        await user.do("2", '{"status": "rejected"}')
        save(user, "replay")
        await user.do("enter", "1.2 · done")
        await user.do("d", "They part", "draft_action ✦")
        save(user, "compare")


async def stop_at_a_breakpoint(size: tuple[int, int]) -> None:
    async with using("bank", size=size) as user:
        user.app.theme = "textual-light"
        await user.see("stopped before")
        await user.do("B", "None yet")
        await user.do("c", "Stop when")
        await user.type("balance < 600")
        await user.do("enter", "● when")
        await user.do("escape c", "nothing chosen yet")
        await user.do("1 enter", "Stopped: breakpoint", "1000 → 500")
        save(user, "breakpoint")


if __name__ == "__main__":
    for size in SIZES:
        for scene in (replay_and_compare, stop_at_a_breakpoint):
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                asyncio.run(scene(size))
