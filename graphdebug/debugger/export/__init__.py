"""Writes branches as pytest tests, after running each again to see what a test can assert."""

from graphdebug.debugger.export.exporter import Exported, Exporter

__all__ = ["Exported", "Exporter"]
