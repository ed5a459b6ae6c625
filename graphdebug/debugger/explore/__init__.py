"""Tries the answers at every interrupt, each as a branch of one run."""

from graphdebug.debugger.explore.base import default_start
from graphdebug.debugger.explore.explorer import DEFAULT_DEPTH, Explorer, Limits, exploring_notice
from graphdebug.debugger.explore.extra_answers import ExtraAnswers
from graphdebug.debugger.explore.findings import Exploration, ExploredBranch
from graphdebug.debugger.explore.outcomes import outcomes_of

__all__ = [
    "DEFAULT_DEPTH",
    "Exploration",
    "ExploredBranch",
    "Explorer",
    "ExtraAnswers",
    "Limits",
    "default_start",
    "exploring_notice",
    "outcomes_of",
]
