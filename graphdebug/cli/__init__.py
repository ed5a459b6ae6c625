"""The commands and their text output."""

from graphdebug.cli.entry import main

__all__ = ["main"]
