"""Gives recorded replies in the order in which they came, where a script's calls overlapped.

Served at once, they would come in the order of their requests, and the script would go another way.
"""

from collections.abc import Iterator

_POLL_SECONDS = 0.005
_SETTLING_POLLS = 6
"""Lets the script act on one reply before it gets the next."""
_PATIENT_POLLS = 300
"""After this, the script is taken to have left the way that it went before."""


class Order:
    """Numbers the replies and the prompts of a script, as they come."""

    def __init__(self) -> None:
        self._count = 0

    def next(self) -> int:
        self._count += 1
        return self._count

    def waits_for(self, number: int) -> Iterator[float]:
        """Yields seconds to wait, until it is the turn of a recording's `number`."""
        seen, polls = self._count, 0
        while polls < (_SETTLING_POLLS if seen + 1 >= number else _PATIENT_POLLS):
            yield _POLL_SECONDS
            seen, polls = self._count, polls + 1 if self._count == seen else 0
        self._count = max(self._count, number - 1)
