"""Tries the answers at every interrupt, each as a branch of one run."""

from graphdebug.debugger.explore.explorer import (
    DEFAULT_DEPTH,
    Explorer,
    Limits,
    default_start,
    exploring_notice,
)
from graphdebug.debugger.explore.extra_answers import ExtraAnswers
from graphdebug.debugger.explore.findings import Exploration, ExploredBranch, outcome_groups

__all__ = [
    "DEFAULT_DEPTH",
    "Exploration",
    "ExploredBranch",
    "Explorer",
    "ExtraAnswers",
    "Limits",
    "default_start",
    "exploring_notice",
    "outcome_groups",
]
