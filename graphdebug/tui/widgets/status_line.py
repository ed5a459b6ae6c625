"""A line for what the last key did, or why it did nothing."""

from rich.text import Text
from textual.widgets import Static

from graphdebug.core.text import one_line


class StatusLine(Static):
    DEFAULT_CSS = "StatusLine { display: none; height: auto; max-height: 4; padding: 0 1; }"

    _is_error = False

    def say(self, text: str, *, is_error: bool = False) -> None:
        line = one_line(text, 600)
        # Only a span's colour follows the theme. A whole text's would be read as a CSS colour.
        span = (f"✗ {line}", "bold red") if is_error else (f"» {line}", "yellow")
        self.update(Text.assemble(span))
        self.display, self._is_error = bool(text), is_error

    def clear_error(self) -> None:
        if self._is_error:
            self.say("")
