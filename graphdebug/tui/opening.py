"""What the TUI is asked to open."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from graphdebug.core.launch import Launch
from graphdebug.debugger.options import Options, Overrides
from graphdebug.debugger.parsing.user_input import UserInput
from graphdebug.debugger.replay.policy import Policy


@dataclass(frozen=True, slots=True)
class OpenRequest:
    """A new run of `target`, the stored `ref`, or with neither the start screen."""

    database: Path
    options: Options = field(default_factory=lambda: Options(Policy(can_ask=True)))
    overrides: Overrides = field(default_factory=Overrides)
    target: str = ""
    turns: tuple[UserInput, ...] = ()
    ref: str = ""
    launch: Launch | None = None
    """The launch of `target`, if its graph is already loading."""

    def blank(self) -> Self:
        return replace(self, target="", turns=(), ref="", launch=None)
