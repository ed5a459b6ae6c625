"""The start screen: the samples, the graphs in this folder, and the stored runs."""

import asyncio
import dataclasses
import time
from collections.abc import Iterable
from pathlib import Path

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Static

from graphdebug.core.errors import UsageError
from graphdebug.core.text import one_line, plural
from graphdebug.debugger.targets.discovery import SAMPLES
from graphdebug.store.model import StoredRun
from graphdebug.tui.colours import STATUS_STYLES
from graphdebug.tui.navigation import Chosen, Failed
from graphdebug.tui.opening import OpenRequest
from graphdebug.tui.widgets.keybar import KeyBar
from graphdebug.tui.widgets.rows import Item, Menu
from graphdebug.tui.widgets.status_line import StatusLine

_MAX_BRANCHES = 3

_Item = Item[str | int]
"""A target, or a run's number."""


class StartScreen(Screen[None]):
    DEFAULT_CSS = """
    StartScreen {
        #heading { height: 1; padding: 0 1; background: $panel; }
        Menu { height: 1fr; padding: 0 1; }
    }
    """
    BINDINGS = [
        Binding("enter", "open", "Open", priority=True, tooltip="Open the graph or the run."),
        Binding("slash", "search", "Search", tooltip="Search by target, input, name or status."),
        Binding("delete,D", "delete", "Delete run", tooltip="Delete the run. It asks first."),
    ]

    def __init__(self, opening: OpenRequest) -> None:
        super().__init__(classes="panes")
        self._opening = opening
        self._menu: Menu[str | int] = Menu()
        self._note = StatusLine()
        self._targets: list[str] | None = None
        self._runs: list[StoredRun] | None = None
        self._search = ""

    def compose(self) -> ComposeResult:
        tagline = " · a debugger for agent graphs that stop to ask a human"
        yield Static(Text.assemble(("graphdebug", "bold"), tagline), id="heading")
        yield self._menu
        yield self._note
        yield KeyBar()

    def on_mount(self) -> None:
        self._list()
        self.app.call_later(self.call_after_refresh, self._find_runs_and_graphs)

    def on_menu_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if isinstance(value := self._menu.value, int):
            self.post_message(Chosen(dataclasses.replace(self._opening, ref=str(value))))
        elif value:
            self.post_message(Chosen(dataclasses.replace(self._opening, target=value)))

    @work
    async def action_search(self) -> None:
        from graphdebug.tui.dialogs import Prompt

        hint = "Words of a target, input, branch name or status. Leave it empty for all."
        text = await self.app.push_screen_wait(Prompt("Search", hint, self._search))
        if text is not None:
            self._search = text
            await self._read_runs()

    @work
    async def action_delete(self) -> None:
        from graphdebug.tui.dialogs import Confirm

        run = next((each for each in self._runs or () if each.number == self._menu.value), None)
        if run is None:
            self._note.say("Select a stored run first")
            return
        what = f"{run.launch.target}, with {plural(len(run.branches), 'branch', 'branches')}"
        question = Confirm(f"Delete run {run.number}?", [Text(one_line(what))])
        if await self.app.push_screen_wait(question):
            await self._read_runs(deleting=run.number)

    @work
    async def _find_runs_and_graphs(self) -> None:
        from graphdebug.debugger.targets.discovery import find_targets

        await self._read_runs()
        self._targets = await asyncio.to_thread(find_targets, Path.cwd())
        self._list()

    async def _read_runs(self, deleting: int | None = None) -> None:
        from graphdebug.store.store import Store  # The first frame does not wait for it.

        try:
            async with await Store.open(self._opening.database, create=False) as store:
                if deleting:
                    await store.delete(deleting)
                self._runs = await store.runs(self._search)
        except UsageError as error:
            if self._runs is None:
                self.post_message(Failed(error))
            self._note.say(error.message, is_error=True)
        self._list()

    def _list(self) -> None:
        words = self._search.casefold().split()
        samples, targets = (
            [name for name in names if all(word in name.casefold() for word in words)]
            for names in (SAMPLES, self._targets or ())
        )
        items = _section("Samples", map(_sample, samples), is_known=True)
        items += _section("Graphs in this folder", map(_target, targets), self._targets is not None)
        items += _section(
            "Stored runs", map(_run, (self._runs or [])[::-1]), self._runs is not None
        )
        self._menu.set_titles(one_line(f"Open · /{self._search}" if words else "Open"))
        self._menu.show(items)


def _section(title: str, items: Iterable[_Item], is_known: bool) -> list[_Item]:
    rows = list(items) or [Item(Text("  none" if is_known else "  looking…", "dim"))]
    return [Item(Text()), Item(Text(title, "bold cyan")), *rows]


def _sample(name: str) -> _Item:
    return Item(Text.assemble((f"  {name:<15}", "bold"), SAMPLES[name]), name)


def _target(target: str) -> _Item:
    return Item(Text(f"  {one_line(target)}", "bold"), target)


def _run(run: StoredRun) -> _Item:
    when = time.strftime("%b %d %H:%M", time.localtime(run.created))
    text = Text.assemble((f"  {run.number:<3} {one_line(run.launch.target, 40)}  ", "bold"))
    text.append(f"{when}  ", "dim")
    text.append("… " if len(run.branches) > _MAX_BRANCHES else "", "dim")
    for branch in run.branches[-_MAX_BRANCHES:]:
        text.append(one_line(f"{branch.ref} {branch.name}".strip(), 40))
        text.append(f" {branch.status}  ", STATUS_STYLES[branch.status])
    return Item(text + Text(one_line(run.summary), "dim"), run.number)
