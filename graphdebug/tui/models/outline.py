"""A run's tree as rows: one branch step by step, and each other branch at its fork.

Rows are worked out from the branches alone, so the cost does not grow with their length.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from graphdebug.store.model import Branch


@dataclass(frozen=True, slots=True)
class Row:
    branch: int
    step: int
    """The checkpoint that it shows. For a folded branch, the first that is its own."""
    is_folded: bool = False
    depth: int = 0
    """How many folded branches it hangs under."""
    follows_fork: bool = False
    names_branch: bool = False
    """True for the first row after the last fork, which carries the branch's name."""


class Outline:
    def __init__(
        self, branches: Mapping[int, Branch], unfolded: int, steps: Sequence[int] | None = None
    ) -> None:
        """`steps` are those of `unfolded` that get a row, besides those at a fork and the tip."""
        self.unfolded = unfolded
        self._steps: Sequence[int] = range(branches[unfolded].tip + 1) if steps is None else steps
        self._branches = branches
        self._children: dict[int, list[Branch]] = defaultdict(list)
        for branch in branches.values():
            if (owner := original_of(branch, self._branches)) is not None:
                self._children[owner].append(branch)
        self._starts: list[int] = []
        self._rows: list[Row] = []
        self.count = 0
        self._lay_out()

    @classmethod
    def of_steps(cls, branch: Branch, steps: Sequence[int]) -> Self:
        """Returns rows for only these steps of one branch, with no forks."""
        number = branch.ref.branch
        outline = cls({number: replace(branch, parent=None)}, number, steps)
        outline._steps, outline.count = steps, len(steps)
        outline._starts, outline._rows = [0], [Row(number, steps[0])]
        return outline

    def row(self, index: int) -> Row:
        block = bisect_right(self._starts, index) - 1
        first, offset = self._rows[block], index - self._starts[block]
        if not offset:
            return first
        return Row(first.branch, self._steps[bisect_left(self._steps, first.step) + offset])

    def index_of(self, branch: int, step: int) -> int:
        """Returns the index of a checkpoint's row. A folded branch has one row for all steps."""
        is_folded = branch != self.unfolded
        blocks = zip(self._starts, self._rows, strict=True)
        found = [(at, row) for at, row in blocks if row.branch == branch]
        if is_folded:
            return found[0][0] if found else 0
        at, row = [(at, row) for at, row in found if row.step <= step][-1]
        return at + self._rows_in(row.step, step) - 1

    def _lay_out(self) -> None:
        forks = self._forks()
        tip, first = self._branches[self.unfolded].tip, 0
        last_fork = max(forks, default=None)
        if not isinstance(self._steps, range):
            edges = (step for fork in forks for step in (fork, fork + 1) if step <= tip)
            self._steps = sorted(
                [*self._steps, *(s for s in {*edges, tip} if not self._rows_in(s, s))]
            )
        for last in sorted({*forks, tip}):
            row = Row(self.unfolded, first, follows_fork=first - 1 in forks)
            self._add(replace(row, names_branch=first - 1 == last_fork), self._rows_in(first, last))
            for folded in forks.get(last, ()):
                self._add(folded, 1)
            first = last + 1

    def _rows_in(self, first: int, last: int) -> int:
        return bisect_right(self._steps, last) - bisect_left(self._steps, first)

    def _add(self, row: Row, length: int) -> None:
        self._starts.append(self.count)
        self._rows.append(row)
        self.count += length

    def _forks(self) -> dict[int, list[Row]]:
        """Returns the other branches' rows, by the last step shared with the unfolded one."""
        forks: dict[int, list[Row]] = defaultdict(list)
        branch, on_path = self._branches[self.unfolded], None
        last = branch.tip
        while True:
            if on_path:
                forks[last] += self._folded(branch, last)
            for child in self._children[branch.ref.branch]:
                if child is not on_path and child.fork <= last:
                    forks[child.fork] += self._folded(child, child.fork)
            if (owner := original_of(branch, self._branches)) is None:
                return dict(forks)
            branch, on_path, last = self._branches[owner], branch, branch.fork

    def _folded(self, branch: Branch, after: int) -> Iterator[Row]:
        todo = [(branch, after, 0)]
        while todo:
            branch, after, depth = todo.pop()
            yield Row(branch.ref.branch, min(after + 1, branch.tip), is_folded=True, depth=depth)
            children = self._children[branch.ref.branch]
            todo += [(each, each.fork, depth + 1) for each in children[::-1] if each.fork > after]


def original_of(branch: Branch, branches: Mapping[int, Branch]) -> int | None:
    """Returns the number of the branch that made the checkpoint at which `branch` forks.

    That is not its parent, if the parent is another replay from the same point or a later one.
    """
    owner = branch.parent
    while owner is not None and branches[owner].fork >= branch.fork:
        owner = branches[owner].parent
    return owner
