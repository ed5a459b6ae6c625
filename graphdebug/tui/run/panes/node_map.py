"""The drawing of one graph or subgraph, with the path taken highlighted."""

from dataclasses import dataclass

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events, work
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip

from graphdebug.core.calls import is_named
from graphdebug.core.text import one_line
from graphdebug.debugger.map.diagram import Diagram, Topology
from graphdebug.debugger.map.layout import Layout, lay_out, stacked
from graphdebug.debugger.map.marks import Marks, Tone
from graphdebug.debugger.map.painting import Span, paint_row
from graphdebug.debugger.map.sheet import Sheet, sheet_of, sheets_of
from graphdebug.tui.render.nodes import describe_totals
from graphdebug.tui.widgets.line_view import LineView

_STYLES: dict[Tone, str] = {
    "idle": "dim",
    "done": "green",
    "next": "bold cyan",
    "waiting": "bold yellow",
    "failed": "bold red",
    "left": "red",
    "right": "green",
    "untaken": "magenta",
}
_MAX_BOXES_IN_A_PLACEHOLDER = 2_000
_SHORTER_NAME_WIDTHS = (22, 14)
_MAX_BOXES_TO_SHORTEN = 16
"""A larger graph has to be scrolled, however short its names are."""


class NodeMap(LineView):
    DEFAULT_CSS = "NodeMap { overflow: auto auto; }"
    BINDINGS = [
        Binding("up,k", "pick(-1)", "Previous node", show=False),
        Binding("down,j", "pick(1)", "Next node", show=False),
        Binding("enter", "open", "Node", tooltip="Show the node's source, input, update and time."),
        Binding("i", "inside", "Inside", tooltip="Go into the subgraph."),
        Binding("backspace", "outside", "Out", tooltip="Leave the subgraph."),
    ]

    class Opened(Message):
        pass

    @dataclass
    class Drawn(Message):
        columns: int
        """The width that the narrowest drawing needs, with the border and a scrollbar."""

    def __init__(self, *, shared_is_plain: bool = False) -> None:
        """With `shared_is_plain`, colour is kept for where two branches differ."""
        super().__init__()
        self.topology = Topology({}, {})
        self.picked = ""
        self._tones = _STYLES | ({"done": "bold"} if shared_is_plain else {})
        self._marks, self._scope = Marks(), ""
        self._diagram = Diagram()
        self._drawn: dict[Diagram, tuple[Sheet, Sheet]] = {}
        self._narrower: dict[Diagram, list[Sheet]] = {}
        """Compact drawings with ever shorter names, for a pane that is too narrow for the rest."""
        self._sheet = Sheet()
        self._totals: dict[int, str] = {}
        """By row, the time and tokens of its nodes. They show if there is room beside it."""
        self._totals_width = 0
        self.set_titles("Map")

    def show(self, topology: Topology, marks: Marks) -> None:
        is_new, has_moved = topology is not self.topology, marks.current != self._marks.current
        self.topology, self._marks = topology, marks
        if has_moved and marks.current in topology.nodes:
            self.pick(marks.current, redraw=is_new)
        elif is_new:
            self._draw()
        self._show_totals()

    def rows_needed(self, *, is_compact: bool) -> int:
        """Returns the height of the drawing, or 0 until it has been made."""
        if not (sheets := self._drawn.get(self._diagram)):
            return 0
        framed, compact = sheets[0], self._compact_sheet()
        is_framed = not is_compact and framed.width <= self.size.width
        is_framed = is_framed and len(framed.rows) <= self.screen.size.height // 2
        scrollbar = int(compact.width > self.size.width)
        return len((framed if is_framed else compact).rows) + scrollbar

    def pick(self, path: str, *, redraw: bool = False) -> None:
        self.picked, scope = path, self.topology.scope_of(path)
        if redraw or scope != self._scope:
            self._scope = scope
            self._draw()
        self._follow()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "inside":
            return bool(self.picked) and self.picked in self.topology.scopes
        return bool(self._scope) if action == "outside" else True

    def action_pick(self, by: int) -> None:
        if paths := list(self._sheet.places):
            index = paths.index(self.picked) + by if self.picked in paths else 0
            self.pick(paths[max(min(index, len(paths) - 1), 0)])

    def action_open(self) -> None:
        if self.picked:
            self.post_message(self.Opened())

    def action_inside(self) -> None:
        self.pick(next(n.path for n in self.topology.nodes.values() if n.scope == self.picked))

    def action_outside(self) -> None:
        self.pick(self._scope)

    def on_click(self, event: events.Click) -> None:
        if path := event.style.meta.get("node"):
            self.picked = path
            self.action_open()

    def on_resize(self) -> None:
        self._fit()

    def render_line(self, y: int) -> Strip:
        left, top = self.scroll_offset
        base, sheet = self.rich_style, self._sheet
        if y + top >= len(sheet.rows):
            return self.strip_of(Text())
        spare = self.room - sheet.width
        has_totals = 0 < self._totals_width < spare
        indent = max(min(spare // 2, spare - (self._totals_width + 1) * has_totals), 0)
        spans = list(paint_row(sheet, y + top, self._marks))
        segments = [Segment(span.text, base + self._style_of(span)) for span in spans]
        strip = Strip([Segment(" " * indent, base), *segments])
        if has_totals and y + top in self._totals:
            gap = " " * (indent + sheet.width + 1 - strip.cell_length)
            strip += Strip([Segment(gap + self._totals[y + top], base + Style(dim=True))])
        return strip.crop_extend(left, left + self.room, base)

    def _style_of(self, span: Span) -> Style:
        name = self._tones[span.tone]
        if span.part == "breakpoint":
            name = "red"
        elif span.part == "badge":
            name = "dim"
        elif span.tone == "idle" and span.part in ("name", "label"):
            name = "none"
        if span.part == "name" and span.node == self.picked and self.has_focus:
            name = "reverse bold"
        return Style.parse(name) + (Style.from_meta({"node": span.node}) if span.node else None)

    def _draw(self) -> None:
        diagram = self._diagram = self.topology.diagram(self._scope)
        if diagram.boxes and diagram not in self._drawn:
            self._lay_out(diagram, self._shortened(diagram))
        elif diagram in self._drawn:
            self.post_message(self.Drawn(self._drawn[diagram][1].width + 3))
        self._fit()

    @work(exclusive=True, description="lay out the map")
    async def _lay_out(self, diagram: Diagram, shortened: list[Diagram]) -> None:
        # Routing a large graph takes seconds, and its nodes can be found meanwhile.
        placeholder = self.set_timer(0.3, lambda: self._show_placeholder(stacked(diagram)))
        try:
            layout = await lay_out(diagram)
            sheets = await sheets_of(layout)
            self._narrower[diagram] = [
                sheet_of(await lay_out(each), framed=False) for each in shortened
            ]
            self._drawn[diagram] = sheets
        finally:
            placeholder.stop()
        self.post_message(self.Drawn(self._drawn[diagram][1].width + 3))
        self._fit()

    def _shortened(self, diagram: Diagram) -> list[Diagram]:
        """Returns the shown diagram with ever shorter names, where it has long ones."""
        if len(diagram.boxes) > _MAX_BOXES_TO_SHORTEN:
            return []
        shortened = (self.topology.diagram(self._scope, width) for width in _SHORTER_NAME_WIDTHS)
        return [each for each in dict.fromkeys(shortened) if each != diagram]

    def _compact_sheet(self) -> Sheet:
        """Returns the compact drawing with the longest names that fit, or else with whole names."""
        sheets = [self._drawn[self._diagram][1], *self._narrower[self._diagram]]
        return next((each for each in sheets if each.width <= self.size.width), sheets[0])

    async def _show_placeholder(self, layout: Layout) -> None:
        if len(layout.rects) <= _MAX_BOXES_IN_A_PLACEHOLDER:
            _, compact = await sheets_of(layout)
            if layout.diagram == self._diagram and self._diagram not in self._drawn:
                self._use(compact)

    def _fit(self) -> None:
        if sheets := self._drawn.get(self._diagram):
            framed, _ = sheets
            fits = len(framed.rows) <= self.size.height and framed.width <= self.size.width
            self._use(framed if fits else self._compact_sheet())

    def _use(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self.virtual_size = Size(sheet.width, len(sheet.rows))
        self._follow()
        self.call_after_refresh(self._follow)

    def _row_totals(self, y: int) -> str:
        """Joins the totals of a row's nodes. It names them if a box, such as end, has none."""
        boxes = [piece.box for _, piece in self._sheet.rows[y] if piece.role == "box" and piece.box]
        totals = {box.path: self._totals_of(box.path) if box.badge else "" for box in boxes}
        if all(totals.values()):
            return " | ".join(totals.values())
        named = (f"{path.rpartition('/')[2]} {text}" for path, text in totals.items() if text)
        return one_line(" | ".join(named))

    def _totals_of(self, path: str) -> str:
        if self._has_stub(path):
            return "stub"
        return describe_totals(self._marks.totals[path]) if path in self._marks.totals else ""

    def _show_totals(self) -> None:
        totals, rows = self._marks.totals, {y for _, y, _, _ in self._sheet.places.values()}
        self._totals = {y: text for y in rows if (text := self._row_totals(y))}
        self._totals_width = max(map(len, self._totals.values()), default=0)
        node, subtitle = self.topology.nodes.get(self.picked), ""
        if self._diagram.boxes and self._diagram not in self._drawn:
            subtitle = "drawing edges…"
        elif node:
            facts = describe_totals(totals[node.path]) if node.path in totals else node.kind
            if self._has_stub(node.path):
                facts = f"stub, {facts}"
            subtitle = one_line(f"{node.name}: {facts}")
        self.set_titles(one_line(f"Map · {self._scope}" if self._scope else "Map"), subtitle)
        self.refresh()

    def _has_stub(self, path: str) -> bool:
        node = self.topology.nodes.get(path)
        return any(
            is_named(name, self._marks.stubbed) for name in (path, *(node.tools if node else ()))
        )

    def _follow(self) -> None:
        if place := self._sheet.places.get(self.picked):
            around = Region(*place).grow((min(3, self.size.height // 3), 1) * 2)
            self.scroll_to_region(around, animate=False, immediate=True, force=True)
        self._show_totals()
        if self.has_focus:
            self.refresh_bindings()
