"""A box for one line."""

from textual.binding import Binding
from textual.widgets import Input


class LineInput(Input):
    """A one-line input. Handle `Submitted`, as a priority Enter binding overtakes fast typing."""

    BINDINGS = [Binding("enter", "submit", "OK")]

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(value, placeholder, compact=True)
