"""What a screen tells the app."""

from dataclasses import dataclass

from textual.message import Message

from graphdebug.core.errors import UsageError
from graphdebug.tui.opening import OpenRequest


@dataclass
class Chosen(Message):
    opening: OpenRequest


@dataclass
class Failed(Message):
    """What the screen was to open can't be opened."""

    error: UsageError
