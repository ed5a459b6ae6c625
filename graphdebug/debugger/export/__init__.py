"""Writes branches as pytest tests. What they run on is here too, since export tries them."""

from graphdebug.debugger.export.exporter import Exported, Exporter

__all__ = ["Exported", "Exporter"]
