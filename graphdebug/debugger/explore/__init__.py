"""Tries every answer at every interrupt, each as a branch of one run."""

from graphdebug.debugger.explore.explorer import NOTICE, Explorer, Limits
from graphdebug.debugger.explore.extra_answers import ExtraAnswers
from graphdebug.debugger.explore.findings import Exploration, ExploredBranch

__all__ = ["NOTICE", "Exploration", "ExploredBranch", "Explorer", "ExtraAnswers", "Limits"]
