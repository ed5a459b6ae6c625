"""The messages with which a screen asks the app for another screen."""

from dataclasses import dataclass

from textual.message import Message

from graphdebug.core.errors import UsageError
from graphdebug.tui.opening import OpenRequest


@dataclass
class Chosen(Message):
    opening: OpenRequest


@dataclass
class Failed(Message):
    """The screen could not open its target, run or database."""

    error: UsageError
