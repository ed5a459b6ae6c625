"""Decides what happens to each call. It imports little, as every command starts with one."""

import enum
from dataclasses import dataclass
from typing import Literal

from graphdebug.core.calls import Attempt, is_named
from graphdebug.core.checkpoints import BranchKind
from graphdebug.core.protocol import Guard

Access = Literal["model", "read", "write", "code"]
"""What a call does to the world. A tool or a node is `code` until it is known to do more."""


class Action(enum.Enum):
    SEND = "send"
    SERVE = "serve"
    """Its recording or its stub takes its place."""
    PRETEND = "pretend"
    """It is not sent, and gets a likely reply."""
    ASK = "ask"
    HOLD = "hold"
    """The step stops before it, and can be continued."""
    REFUSE = "refuse"
    """The step fails."""


@dataclass(frozen=True, slots=True)
class Case:
    """What a policy needs to know about one call."""

    access: Access
    name: str = ""
    """The name of a tool or a node."""
    is_http: bool = False
    is_recorded: bool = False
    is_stubbed: bool = False
    is_allowed: bool = False
    """True if it is made inside a call that may write."""
    attempt: Attempt = "first"
    can_pretend: bool = False
    is_minor: bool = False
    """True for a write that only serves others, such as a commit."""
    can_send: bool = True
    """False if its tool or node has had a write served already."""


@dataclass(frozen=True, slots=True)
class Policy:
    """A write goes out unasked only on a live branch, the first time."""

    branch: BranchKind = "live"
    """The kind of the branch that is running. In a command's options, that of a new run."""
    can_ask: bool = False
    """True if there is a person to ask."""
    yes: bool = False
    dry_run: bool | None = None
    """None leaves it to the branch. False asks even on a branch that began dry."""
    allowed: tuple[str, ...] = ()
    """The tools and nodes that really run, in a dry run too, and without a question."""
    offline: bool = False
    recordings: Literal["usual", "fresh", "only", "renew"] = "usual"
    """`fresh` uses none for models. `only` refuses a model call or an HTTP read that has none.

    `renew` makes the recordings that `only` needs: it sends those, and every HTTP read.
    """
    pretend: bool = False
    """True if a dry run goes on past a write that has no recording, without sending it."""
    records_lines: bool = False
    """True if the user's lines are recorded. All code then runs, at least up to a write."""

    @property
    def is_dry(self) -> bool:
        """True if no write goes out, and nobody is asked about one, apart from `allowed`."""
        if self.dry_run:
            return True
        if self.branch == "live" or self.yes:
            return False
        return not self.can_ask or (self.branch == "dry" and self.dry_run is None)

    @property
    def is_wholly_dry(self) -> bool:
        return self.is_dry and not self.allowed

    @property
    def writes_unasked(self) -> bool:
        return not self.is_dry and (self.branch == "live" or self.yes)

    @property
    def labels(self) -> list[str]:
        """The words for it in a heading, such as "re-run" and "dry run"."""
        labels = ["live" if self.branch == "live" else "re-run"]
        if self.is_dry:
            labels.append("dry run")
            if self.pretend:
                labels.append("--pretend")
        elif self.yes and self.branch != "live":
            labels.append("--yes")
        return labels

    def allows(self, name: str) -> bool:
        return is_named(name, self.allowed)

    def guard(self) -> Guard:
        """Returns the part of this policy that the worker applies by itself."""
        return Guard(
            is_dry=self.is_dry,
            holds_writes=not self.writes_unasked,
            allowed=self.allowed,
            uploads_traces=self.writes_unasked and not self.offline,
            serves_http=self.offline or self.recordings in ("only", "renew"),
        )

    def decide(self, case: Case) -> Action:
        if case.is_stubbed or case.attempt == "finished":
            return Action.SERVE
        if case.access == "model":
            return self._decide_model(case)
        if case.is_http and case.is_recorded and self._serves_http(case):
            return Action.SERVE
        if (case.is_allowed or self.allows(case.name)) and case.can_send:
            return Action.SEND
        if case.access == "write":
            return self._decide_write(case)
        return self._decide_read(case) if case.access == "read" else Action.SEND

    def _decide_model(self, case: Case) -> Action:
        if self.offline or self.recordings == "only":
            return Action.SERVE if case.is_recorded else Action.REFUSE
        is_live = self.branch == "live" and case.attempt == "first" and not self.is_dry
        # A retry asks again, as it would in production: that reply may be why the step failed.
        if is_live or case.attempt == "unsettled" or self.recordings == "fresh":
            return Action.SEND
        return Action.SERVE if case.is_recorded else Action.SEND

    def _serves_http(self, case: Case) -> bool:
        """Returns True if a recorded request is served even where writes may be real."""
        if self.offline or self.recordings == "only":
            return True
        return self.recordings == "renew" and case.access == "write"

    def _decide_read(self, case: Case) -> Action:
        # Where a write may be real, it must not be worked out from an old read.
        if not self.is_dry or (self.recordings == "renew" and case.is_http):
            return Action.SEND
        if case.is_recorded:
            return Action.SERVE
        return Action.REFUSE if case.is_http and self.recordings == "only" else Action.SEND

    def _decide_write(self, case: Case) -> Action:
        if self.is_dry:
            if case.is_recorded and case.attempt != "unsettled":
                return Action.SERVE
            pretends = case.can_pretend and (self.pretend or case.is_minor)
            return Action.PRETEND if pretends else Action.HOLD
        if case.can_send and (self.yes or (self.branch == "live" and case.attempt == "first")):
            return Action.SEND
        return Action.ASK if self.can_ask else Action.HOLD
