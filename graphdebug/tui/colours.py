"""Panes name plain terminal colours. These are their shades on a dark and on a light theme."""

import contextlib

from rich.terminal_theme import TerminalTheme

from graphdebug.core.checkpoints import Status
from graphdebug.store.location import state_folder

STATUS_STYLES: dict[Status, str] = {
    "done": "green",
    "paused": "yellow",
    "stopped": "cyan",
    "failed": "red",
}


def saved_theme() -> str:
    try:
        return (state_folder() / "theme").read_text("utf-8", "replace").strip()
    except OSError:
        return ""


def save_theme(name: str) -> None:
    with contextlib.suppress(OSError):
        state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        (state_folder() / "theme").write_text(name, "utf-8")


def _shades(background: str, foreground: str, colours: str) -> TerminalTheme:
    def rgb(text: str) -> tuple[int, int, int]:
        red, green, blue = bytes.fromhex(text)
        return red, green, blue

    return TerminalTheme(rgb(background), rgb(foreground), list(map(rgb, colours.split())))


# Black, red, green, yellow, blue, magenta, cyan and white.
ON_DARK = _shades("121212", "e0e0e0", "121212 ff7b72 7ed491 f0c05a 79b8ff d2a8ff 6cd0dc e0e0e0")
ON_LIGHT = _shades("f0f0f0", "1c1c1c", "1c1c1c b3202c 17692e 805200 0a50b0 7036b8 08666f f0f0f0")
