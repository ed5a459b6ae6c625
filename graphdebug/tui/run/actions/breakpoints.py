"""Sets, lists and switches breakpoints."""

from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from graphdebug.core.errors import UsageError
from graphdebug.core.paths import format_path
from graphdebug.core.text import listing, one_line
from graphdebug.debugger.session.breakpoints import Breakpoint, BreakpointKind
from graphdebug.tui.dialogs import Dialog, Prompt
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.rows import Item, Menu

_NONE_YET = "None yet. Add one with c, k or t here, or with b on a node in the map."


async def toggle(view: RunView) -> None:
    breakpoints, node = view.cursor.breakpoints, view.screen.panes.node_map.picked
    if not node:
        raise UsageError("pick a node on the map first, with f or the arrow keys")
    if (point := breakpoints.find("node", node)) and point.enabled:
        await breakpoints.remove(point)
        view.say(f"Cleared the breakpoint {point}")
    else:
        await breakpoints.add("node", node)
        view.say(f"Set a breakpoint before {node}. B lists them, and adds other kinds")
    view.updater.repaint()


async def show_list(view: RunView) -> None:
    await view.dialog(_BreakpointList(view))
    view.updater.repaint()


class _BreakpointList(Dialog[None]):
    BINDINGS = [
        Binding("c", "add('condition')", "Condition"),
        Binding("k", "add('change')", "Key changes", priority=True),
        Binding("t", "add('tool')", "Tool"),
        Binding("space", "switch", "On/off"),
        Binding("delete,backspace", "remove", "Remove"),
    ]

    def __init__(self, view: RunView) -> None:
        super().__init__("Breakpoints")
        self._view, self._breakpoints = view, view.cursor.breakpoints
        self._menu: Menu[Breakpoint] = Menu()

    def contents(self) -> ComposeResult:
        yield self._menu

    def on_mount(self) -> None:
        self._list()

    async def on_menu_chosen(self) -> None:
        await self.action_switch()

    def action_add(self, kind: BreakpointKind) -> None:
        graph, row = self._view.updater.graph, self._view.screen.panes.inspector.row
        tools = [tool for node in graph.nodes for tool in node.tools] if graph else []
        key = format_path(row.location.path, row.location.scope) if row else ""
        title, hint, value = {
            "condition": ("Stop when", "A Python expression on the state: balance < 600", ""),
            "change": ("Stop when this changes", "A path in the state: order.items[0]", key),
            "tool": ("Stop at the tool", f"This graph has: {listing(tools)}", "".join(tools[:1])),
        }[kind]
        prompt = Prompt(title, hint, value, partial(self._breakpoints.add, kind))
        self.app.push_screen(prompt, lambda _: self._list())

    async def action_switch(self) -> None:
        if point := self._menu.value:
            await self._breakpoints.switch(point)
            self._list()

    async def action_remove(self) -> None:
        if point := self._menu.value:
            await self._breakpoints.remove(point)
            self._list()

    def _list(self) -> None:
        cursor = self._menu.cursor
        items = [Item(_line_for(point), point) for point in self._breakpoints.items]
        self._menu.show(items or [Item(Text(_NONE_YET, "dim"))])
        self._menu.put_cursor(cursor)


def _line_for(point: Breakpoint) -> Text:
    mark = ("● ", "red") if point.enabled else ("○ ", "dim")
    return Text.assemble(mark, one_line(str(point)), ("" if point.enabled else "  off", "dim"))
