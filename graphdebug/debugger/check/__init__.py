"""Runs stored branches again on today's code, dry, and says which of them differ."""

from graphdebug.debugger.check.checker import Checker
from graphdebug.debugger.check.results import CheckedBranch, CheckResults

__all__ = ["CheckResults", "CheckedBranch", "Checker"]
