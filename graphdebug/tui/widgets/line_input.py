"""A box for one line."""

from textual.binding import Binding
from textual.widgets import Input


class LineInput(Input):
    """Take its `Submitted`: a priority binding on Enter would overtake text typed fast."""

    BINDINGS = [Binding("enter", "submit", "OK")]

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(value, placeholder, compact=True)
