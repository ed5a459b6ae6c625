"""Writes branches as pytest tests. What they run on is here too, since export tries them."""

from graphdebug.debugger.export.exporter import Exported, Exporter

EFFECTS_NOTICE = "Only model calls are replayed. These happen now, and in every test run:"

__all__ = ["EFFECTS_NOTICE", "Exported", "Exporter"]
