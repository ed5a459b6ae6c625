"""A line for what the last key did, or why it did nothing."""

from rich.text import Text
from textual.widgets import Static

from graphdebug.core.text import one_line


class Note(Static):
    DEFAULT_CSS = "Note { display: none; height: auto; max-height: 4; padding: 0 1; }"

    def say(self, text: str, *, is_error: bool = False) -> None:
        line = one_line(text, 600)
        self.update(Text(f"✗ {line}", "bold red") if is_error else Text(f"» {line}", "yellow"))
        self.display = bool(text)
