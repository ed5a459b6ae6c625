"""A measured figure, beside its baseline from the same run."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    work: str
    value: float
    baseline: float
    unit: str
    limit: float | None = None
    """The most that `value / baseline` may be."""

    @property
    def ratio(self) -> float:
        return self.value / self.baseline

    @property
    def is_met(self) -> bool:
        return self.limit is None or self.ratio <= self.limit


def medians(*measures: Callable[[], float], rounds: int = 5) -> list[float]:
    """Returns the median of each measure. They take turns, so that load affects all alike."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]
