"""The stubs of the branch that is running, and which call each one takes."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

from graphdebug.core.calls import IO_TYPES, CallPosition, Outcome, Stub, is_named
from graphdebug.store.model import StoredCall


class Stubs:
    def __init__(self) -> None:
        self.current: tuple[Stub, ...] = ()
        self.standing: list[Stub] = []
        """The stubs that every branch gets, as the command's own do."""
        self.chosen: list[Stub] = []
        """The stubs that the user has typed in this operation. Its later branches get them too."""
        self._passed: Counter[CallPosition] = Counter()

    def inherit(self, stubs: Iterable[Stub], step: int) -> None:
        """Takes over a branch's stubs, to continue from its checkpoint `step`."""
        self.current = tuple(replace(s, used_at=0) if s.used_at > step else s for s in stubs)
        self._passed.clear()
        self.add_standing()

    def add_standing(self, *stubs: Stub) -> None:
        self.standing += stubs
        for stub in (*self.standing, *self.chosen):
            if not any(replace(each, used_at=0) == stub for each in self.current):
                self.add(stub)

    def add(self, *stubs: Stub) -> None:
        """Adds stubs, in their stored form. Each replaces an older stub for the same calls."""
        for stub in stubs:
            key = (stub.type, stub.name, stub.only)
            self.current = (*(s for s in self.current if (s.type, s.name, s.only) != key), stub)

    def drop(self, names: Collection[str]) -> None:
        self.current = tuple(stub for stub in self.current if not is_named(stub.name, names))

    def nodes(self) -> list[str]:
        """Returns the nodes that the worker must ask about before they start."""
        nodes = (
            s.only.node if s.only else s.name for s in self.current if s.only or s.type == "node"
        )
        return list(nodes)

    @property
    def has_any_for_io(self) -> bool:
        return any(stub.type in IO_TYPES for stub in self.current)

    def take(self, call: StoredCall, occurrence: int, step: int) -> Stub | None:
        """Returns a call's stub or None, and marks the branch's copy as used in `step`."""
        # One for this very call comes before one for its name, and a newer before an older.
        ordered = sorted(self.current, key=lambda stub: bool(stub.only))
        for stub in reversed(ordered):
            if self._is_for(stub, call, occurrence):
                if not stub.used_at:
                    self.current = tuple(each for each in self.current if each is not stub)
                    only = stub.only and position_of(call, occurrence)
                    self.add(replace(stub, only=only, used_at=step))
                return stub
        return None

    def reach_into(self, call: StoredCall, outcome: Outcome) -> bool:
        """Returns True if a stub is for a call inside `call`, which a recording would skip."""
        return any(
            (stub.name if stub.type == "tool" else f"<{stub.type}>") in outcome.inner
            for stub in self.current
            if stub.only is None or stub.only.node == call.node
        )

    def _is_for(self, stub: Stub, call: StoredCall, occurrence: int) -> bool:
        if stub.type != call.type or not is_named(call.name, [stub.name]):
            return False
        if (only := stub.only) is None:
            return True
        if only.occurrence:
            return only == position_of(call, occurrence)
        is_here = (only.node, only.task) == (call.node, call.task)
        if not (is_here and only.fingerprint in ("", call.fingerprint)):
            return False
        self._passed[only] += 1
        return self._passed[only] > only.skip


def position_of(call: StoredCall, occurrence: int) -> CallPosition:
    return CallPosition(call.node, call.task, call.fingerprint, occurrence=occurrence)
