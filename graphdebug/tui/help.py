"""Help and the command palette. Both are built from the key bindings."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text
from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen

from graphdebug.debugger.map.diagram import KIND_GLYPHS, OPEN_ENDED
from graphdebug.debugger.map.painting import BREAKPOINT, STATUS_GLYPHS
from graphdebug.tui.render.values import heading, value_lines
from graphdebug.tui.run.layout import RunLayout
from graphdebug.tui.widgets.line_view import LineView

_EVERYWHERE = {
    "tab": "Go to the next pane or field.",
    "n N": "Go to the next or the previous match of a search. Esc ends it.",
}
_IN_A_PANE = {
    "↑ ↓": "Move in a pane. In Checkpoints, every other pane follows.",
    "enter": "Open the value, event, node or branch under the cursor.",
}
_IN_A_FORM = {
    "1-9": "Pick a choice.",
    "enter": "Send the value shown.",
    "esc": "Send nothing. The run stays paused.",
    "^r": "Switch between the fields and raw JSON.",
    "^g": "Pick a node that the graph also goes to, with the answer.",
    "^n": "Go to the next question, if several are waiting.",
    "^o": "Send this answer to all the waiting questions of this node.",
    "^t": "Pick one of the waiting questions from a list.",
}
_STATUSES = ("done", "next", "waiting", "failed", "untaken")


def explained_keys(node: DOMNode) -> Iterator[Binding]:
    """Returns the bindings of `node`'s own class that have a tooltip."""
    return (each for each in node.BINDINGS if isinstance(each, Binding) and each.tooltip)


def help_lines(screen: Screen[Any]) -> list[Text]:
    def keys_of(*nodes: DOMNode) -> dict[str, str]:
        return {
            screen.app.get_key_display(each.with_key(each.key.split(",")[0])): each.tooltip
            for node in nodes
            for each in explained_keys(node)
        }

    general = _EVERYWHERE if screen.has_class("lines") else _EVERYWHERE | _IN_A_PANE
    sections = {"Keys": keys_of(screen, screen.app) | general}
    for pane in screen.query(LineView):
        if pane.display and (keys := keys_of(pane)):
            sections[f"In {pane.title.split(' · ')[0]}"] = keys
    lines, legend = [], []
    if isinstance(screen, RunLayout):
        sections["In a form"], legend = _IN_A_FORM, _legend()
        if screen.limits:
            lines = [*heading("This engine's limits"), *value_lines(screen.limits, 2)]
    for title, keys in sections.items():
        lines += heading(title)
        lines += [Text.assemble((f"{key:>6}  ", "bold yellow"), does) for key, does in keys.items()]
    return lines[1:] + legend


def _legend() -> list[Text]:
    statuses = (f"{glyph} {tone}" for tone, glyph in STATUS_GLYPHS.items() if tone in _STATUSES)
    return [
        *heading("On the map"),
        Text("  " + "   ".join([*statuses, f"{BREAKPOINT} breakpoint"])),
        Text("  " + "   ".join(f"{glyph} {kind}" for kind, glyph in KIND_GLYPHS.items())),
        Text(f"  ━ taken   ╌ conditional   {OPEN_ENDED} routes known only when it runs"),
        *heading("In Checkpoints"),
        Text("  » input   ◆ interrupt   ↳ decision   ✎ edit   ✗ failure   ⊘ held   ↻ new code"),
    ]
