"""Writes branches as pytest tests. What those tests run on is here too, for export runs it first."""

from graphdebug.debugger.export.exporter import Exported, Exporter

__all__ = ["Exported", "Exporter"]
