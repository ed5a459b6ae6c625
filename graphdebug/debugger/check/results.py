"""What a check finds."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from graphdebug.core.text import plural
from graphdebug.store.model import Ref

Verdict = Literal["same", "differs", "held", "failed"]
_WORDS: dict[Verdict, str] = {
    "same": "the same",
    "differs": "different",
    "held": "held",
    "failed": "failed",
}


class Finding(NamedTuple):
    """The first thing that kept a branch from being the same."""

    verdict: Verdict
    step: int
    text: str


@dataclass(frozen=True, slots=True)
class CheckedBranch:
    ref: Ref
    finding: Finding | None = None
    kept: Ref | None = None
    """The new branch that shows what it does now, if it differs."""

    @property
    def verdict(self) -> Verdict:
        return self.finding.verdict if self.finding else "same"


@dataclass(slots=True)
class CheckResults:
    branches: list[CheckedBranch] = field(default_factory=list)
    unchecked: list[Ref] = field(default_factory=list)
    """The branches that were not reached, as the check was stopped."""
    model_calls: Counter[str] = field(default_factory=lambda: Counter(live=0, recorded=0))
    stand_in_calls: int = 0
    """The live calls that a stand-in answered. Those always run, changed or not."""
    approximate_calls: int = 0
    """The calls that matched their recording only apart from the clock or an id."""

    @property
    def is_all_same(self) -> bool:
        return not (self.unchecked or any(each.finding for each in self.branches))

    @property
    def headline(self) -> str:
        counts = Counter(each.verdict for each in self.branches)
        parts = [f"{counts[key]:,} {word}" for key, word in _WORDS.items() if counts[key]]
        if self.unchecked:
            parts.append(f"{len(self.unchecked):,} not checked")
        total = plural(len(self.branches) + len(self.unchecked), "branch", "branches")
        return f"{total}: {', '.join(parts)}."

    @property
    def notes(self) -> list[str]:
        """A sentence on each reason to trust the verdicts less."""
        notes = []
        if self.approximate_calls:
            calls = plural(self.approximate_calls, "call")
            notes.append(f"{calls} matched a recording apart from the clock or an id.")
        if live := self.model_calls["live"] - self.stand_in_calls:
            notes.append(f"{plural(live, 'changed prompt')} went to the model.")
        return notes
