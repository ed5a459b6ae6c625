"""A turn's calls in the order in which they ended, with their outcomes and the context.

An entry has `call`, which names it, and one of these:

- `returned` or `raised`, with the outcome;
- `cancelled`;
- `opens`: the tool has started an agent, whose entries follow. Its own end has `closes`, the index
  of this entry.

An entry without `call` is an edit. Any entry has `context` if that differs from the one before. It
has `changes` or `requests` if the call affected the run, and `inside` if hooks were around it.

The hooks' own records are kept beside the entries, as hooks wait at no gate. See `hooks.py`.
"""

from graphdebug.core.values import Json
from graphdebug.engines.loops.context import Fields

JournalEntry = dict[str, Json]


class Journal:
    def __init__(
        self, entries: list[JournalEntry], hooks: dict[str, Json], first_context: Fields
    ) -> None:
        self.entries, self.hooks = list(entries), dict(hooks)
        self.context = first_context
        """The context after the last entry that was read or added."""
        self._read = 0
        self._skipped_hooks: set[str] = set()
        self._ends = {each["closes"]: n for n, each in enumerate(entries) if "closes" in each}
        self._skip_unneeded()

    @property
    def upcoming(self) -> JournalEntry | None:
        """The next entry to catch up with, if there is one."""
        return self.entries[self._read] if self._read < len(self.entries) else None

    @property
    def position(self) -> int:
        return self._read

    def end_of(self, opening: int) -> int | None:
        """Returns the index of the entry that closes another, or None if that call still runs."""
        return self._ends.get(opening)

    def read_through(self, index: int) -> None:
        for entry in self.entries[self._read : index + 1]:
            self.context = entry.get("context", self.context)
        self._read = index + 1
        self._skip_unneeded()

    def skip_inside(self, hook: str) -> None:
        """Skips the calls that a hook made, as that hook has been ended from its record."""
        self._skipped_hooks.add(hook)
        self._skip_unneeded()

    def add(self, entry: JournalEntry, context: Fields) -> int:
        """Adds an entry, and returns its index."""
        if context != self.context:
            entry, self.context = {**entry, "context": context}, context
        self.entries.append(entry)
        self._read = len(self.entries)
        return self._read - 1

    def forget_failed_attempt(self, call: Json) -> None:
        """Drops the last entry if it is a failure of the model call that is being made again.

        A stored error lacks the response, from which a framework decides whether to try again.
        """
        last = self.entries[-1] if self.entries else {}
        is_failure = "raised" in last and "context" not in last
        if call[0] == "model" and is_failure and last["call"] == call:
            self.hooks = ended_before(self.hooks, len(self.entries))
            self.entries.pop()
            self._read -= 1

    def _skip_unneeded(self) -> None:
        while (entry := self.upcoming) and (
            "call" not in entry or self._skipped_hooks.intersection(entry.get("inside", ()))
        ):
            self.context = entry.get("context", self.context)
            self._read += 1


def ended_before(hooks: dict[str, Json], count: int) -> dict[str, Json]:
    """Returns the records of the hooks that had ended before the journal had `count` entries."""
    return {key: record for key, record in list(hooks.items()) if record["at"] < count}
