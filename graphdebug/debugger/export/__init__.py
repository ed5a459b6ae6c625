"""Writes branches as pytest tests, after running each again to see what a test can assert."""

from graphdebug.debugger.export.exporter import Exported, Exporter

EFFECTS_NOTICE = "Model and HTTP replies are replayed. The rest happens now, and in every test run:"

__all__ = ["EFFECTS_NOTICE", "Exported", "Exporter"]
