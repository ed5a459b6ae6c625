"""Asks before exploring, and takes the options that `graphdebug explore` has."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from graphdebug.core.errors import UsageError
from graphdebug.core.graph import Graph
from graphdebug.core.text import one_line
from graphdebug.debugger.explore import DEFAULT_DEPTH, ExtraAnswers, Limits
from graphdebug.debugger.session.conditions import Condition
from graphdebug.tui.dialogs import Dialog, Prompt
from graphdebug.tui.widgets.reader import Reader

_OPTIONS = {
    "e": ("--expect", "Add a condition for the end of each branch. Nothing clears them all."),
    "v": ("--vary", "How many answers may differ from this branch. Nothing means all of them."),
    "t": ("--try", "Add an answer, as in review=escalate. Nothing clears them all."),
    "l": ("--max-loops", "How often a branch may return to a question."),
    "d": ("--max-depth", "The most decisions on one branch."),
    "b": ("--max-branches", "The most branches in all."),
    "s": ("--max-steps", "The most steps in all."),
}


@dataclass(frozen=True, slots=True)
class ExploreSettings:
    conditions: tuple[str, ...]
    max_steps: int
    tries: tuple[str, ...] = ()
    limits: Limits = field(default_factory=Limits)


class ExploreDialog(Dialog[bool]):
    BINDINGS = [
        Binding("y", "dismiss(True)", "Yes"),
        Binding("n", "dismiss(False)", "No"),
        *(Binding(key, f"ask({key!r})", show=False) for key in _OPTIONS),
    ]

    def __init__(
        self, question: str, lines: Sequence[Text], settings: ExploreSettings, graph: Graph
    ) -> None:
        super().__init__(question)
        self.settings = settings
        self._notice, self._graph = lines, graph

    def contents(self) -> ComposeResult:
        yield Reader(self._lines())

    def action_ask(self, key: str) -> None:
        option, hint = _OPTIONS[key]

        async def take(text: str) -> None:
            self.settings = self._with(option, text.strip())
            self.query_one(Reader).show(self._lines())

        self.app.push_screen(Prompt(option, hint, take=take))

    def _with(self, option: str, text: str) -> ExploreSettings:
        """Returns the settings with one option changed. Raises UsageError if `text` is wrong."""
        old = self.settings
        if option == "--expect":
            if text:
                Condition(text)
            return replace(old, conditions=(*old.conditions, text) if text else ())
        if option == "--try":
            tries = (*old.tries, text) if text else ()
            ExtraAnswers(tries, self._graph)
            return replace(old, tries=tries)
        if option == "--vary" and not text:
            return replace(old, limits=replace(old.limits, vary=None))
        least = int(option != "--vary")
        if not (text.isdecimal() and len(text) < 10 and int(text) >= least):
            raise UsageError(f"{option} takes a whole number from {least} up, not {text!r}")
        if option == "--max-steps":
            return replace(old, max_steps=int(text))
        return replace(old, limits=replace(old.limits, **{option.split("-")[-1]: int(text)}))

    def _lines(self) -> list[Text]:
        settings, limits = self.settings, self.settings.limits
        values = [
            "; ".join(settings.conditions) or "nothing",
            "every answer" if limits.vary is None else limits.vary,
            "; ".join(settings.tries) or "only each form's choices",
            limits.loops,
            limits.depth or (DEFAULT_DEPTH if limits.vary is None else "any"),
            limits.branches,
            settings.max_steps,
        ]
        rows = [
            Text.assemble((key, "bold yellow"), (f" {option:<16}", "dim"), one_line(str(value)))
            for (key, (option, _)), value in zip(_OPTIONS.items(), values, strict=True)
        ]
        keys = Text.assemble(("y", "bold yellow"), " yes   ", ("n", "bold yellow"), " no")
        return [*self._notice, Text(), *rows, Text(), keys]
