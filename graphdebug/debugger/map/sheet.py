"""A layout as rows of pieces, without the rows and columns that only lengthen a line."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from rich.cells import cell_len

from graphdebug.debugger.map.diagram import Box, Link
from graphdebug.debugger.map.layout import Layout, Point, Rect

UP, RIGHT, DOWN, LEFT = 1, 2, 4, 8
UPRIGHT, LEVEL = UP | DOWN, LEFT | RIGHT

_ARMS = {(0, -1): UP, (1, 0): RIGHT, (0, 1): DOWN, (-1, 0): LEFT}
_OPPOSITE = {UP: DOWN, DOWN: UP, LEFT: RIGHT, RIGHT: LEFT}
_ARROWS = {UP: "▼", DOWN: "▲", LEFT: "►", RIGHT: "◄"}
_OUTLETS = {UP: "┴", DOWN: "┬", LEFT: "┤", RIGHT: "├"}


@dataclass(slots=True)
class Piece:
    role: Literal["line", "arrow", "label", "frame", "box"]
    text: str = ""
    width: int = 1
    box: Box | None = None
    arms: dict[Link, int] = field(default_factory=dict)
    """The links that it is part of, each with the sides by which it leaves this cell."""

    def runs(self, direction: int) -> bool:
        """Returns True if this is a straight line in `direction`, with no corner or joint."""
        return self.role == "line" and all(arms == direction for arms in self.arms.values())


@dataclass(frozen=True, slots=True)
class Sheet:
    rows: list[list[tuple[int, Piece]]] = field(default_factory=list)
    """Each piece with its column, from left to right."""
    width: int = 0
    places: dict[str, Rect] = field(default_factory=dict)
    """Where each node's name is, in reading order."""


async def sheets_of(layout: Layout) -> tuple[Sheet, Sheet]:
    """Returns a sheet with frames and one without. They are built in a thread."""
    return await asyncio.to_thread(
        lambda: (sheet_of(layout, framed=True), sheet_of(layout, framed=False))
    )


def sheet_of(layout: Layout, *, framed: bool) -> Sheet:
    """Draws a layout. Without frames a node takes one row, which suits a small pane."""
    canvas = _Canvas()
    for box, rect in zip(layout.diagram.boxes, layout.rects, strict=True):
        canvas.add_box(box, rect, framed=framed and bool(box.badge))
    routes = zip(layout.diagram.links, layout.routes, strict=False)
    paths = [(link, _points_along(corners)) for link, corners in routes if len(corners) > 1]
    for link, points in paths:
        canvas.add_line(link, points)
    for link, points in paths:
        canvas.add_label(link, points)
    return _squeezed(canvas.pieces)


class _Canvas:
    def __init__(self) -> None:
        self.pieces: dict[Point, Piece] = {}
        self._covered: set[Point] = set()

    def add_box(self, box: Box, rect: Rect, *, framed: bool) -> None:
        left, top = rect.x, rect.y
        right, bottom = left + rect.width - 1, top + rect.height - 1
        # Lines that arrive beside the name, and not at it, need a frame to arrive at.
        if framed or rect.height > 3 or rect.width > box.width + 4:
            edges = {(x, y): "─" for x in range(left, right) for y in (top, bottom)}
            edges |= {(x, y): "│" for x in (left, right) for y in range(top, bottom)}
            corners = [(left, top), (right, top), (left, bottom), (right, bottom)]
            for point, text in (edges | dict(zip(corners, "╭╮╰╯", strict=True))).items():
                self.pieces[point] = Piece("frame", text, box=box)
        name = Piece("box", width=box.width, box=box)
        self._cover(left + (rect.width - box.width) // 2, (top + bottom) // 2, name)

    def add_line(self, link: Link, points: list[Point]) -> None:
        arms: dict[Point, int] = defaultdict(int)
        for here, there in pairwise(points):
            arm = _ARMS[there[0] - here[0], there[1] - here[1]]
            arms[here] |= arm
            arms[there] |= _OPPOSITE[arm]
        first, last = points[0], points[-1]
        self._add_arrow(last, link, arms.pop(last))
        outward = arms.pop(first, 0)
        if link.is_two_way:
            self._add_arrow(first, Link(link.target, link.source), outward)
        elif first in self.pieces and self.pieces[first].role == "frame":
            self.pieces[first].text = _OUTLETS.get(outward, "┼")
        else:
            arms[first] = outward | _OPPOSITE.get(outward, 0)
        for point, sides in arms.items():
            if point not in self._covered:
                self.pieces.setdefault(point, Piece("line")).arms[link] = sides

    def add_label(self, link: Link, points: list[Point]) -> None:
        """Puts the label on the first stretch that only this link uses, centred if it fits."""
        width = cell_len(link.label)
        shifts = sorted(range(width), key=lambda shift: abs(shift - width // 2))
        own = [point for point in points if self._is_only(link, point)] if width else []
        for x, y in own:
            for left in (x - shift for shift in shifts):
                span = [(column, y) for column in range(left - 1, left + width + 1)]
                if all(self._is_free(link, point, (x, y)) for point in span):
                    for point in span[1:-1]:
                        self.pieces.pop(point, None)
                    self._cover(left, y, Piece("label", link.label, width, arms={link: 0}))
                    return

    def _add_arrow(self, point: Point, link: Link, arm: int) -> None:
        if point not in self.pieces or self.pieces[point].role != "arrow":
            self.pieces[point] = Piece("arrow", _ARROWS.get(arm, "•"))
        self.pieces[point].arms[link] = arm

    def _cover(self, x: int, y: int, piece: Piece) -> None:
        self.pieces[x, y] = piece
        self._covered.update((x + offset, y) for offset in range(piece.width))

    def _is_only(self, link: Link, point: Point) -> bool:
        piece = self.pieces.get(point)
        is_straight = piece and (piece.runs(UPRIGHT) or piece.runs(LEVEL))
        return bool(piece and is_straight and piece.arms.keys() == {link})

    def _is_free(self, link: Link, point: Point, anchor: Point) -> bool:
        if point not in self.pieces:
            return point not in self._covered
        return point == anchor or (self._is_only(link, point) and self.pieces[point].runs(LEVEL))


def _points_along(corners: list[Point]) -> list[Point]:
    points = corners[:1]
    for corner in corners[1:]:
        while (point := points[-1]) != corner:
            (x, y), (to_x, to_y) = point, corner
            if x != to_x:
                points.append((x + 1 if to_x > x else x - 1, y))
            else:
                points.append((x, y + 1 if to_y > y else y - 1))
    return points


def _squeezed(pieces: dict[Point, Piece]) -> Sheet:
    if not pieces:
        return Sheet()
    needed_rows = {y for (_, y), piece in pieces.items() if not piece.runs(UPRIGHT)}
    needed_columns = {
        x + offset
        for (x, _), piece in pieces.items()
        if not piece.runs(LEVEL)
        for offset in range(piece.width + 1)
    }
    row_at = {y: row for row, y in enumerate(sorted(needed_rows))}
    column_at = {x: column for column, x in enumerate(sorted(needed_columns))}
    rows: list[list[tuple[int, Piece]]] = [[] for _ in row_at]
    for (x, y), piece in sorted(pieces.items()):
        if x in column_at and y in row_at:
            rows[row_at[y]].append((column_at[x], piece))
    places = {
        piece.box.path: Rect(x, y, piece.width, 1)
        for y, row in enumerate(rows)
        for x, piece in row
        if piece.role == "box" and piece.box and piece.box.badge
    }
    return Sheet(rows, len(column_at) - 1, places)
