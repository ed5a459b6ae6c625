"""Gives a sheet's pieces their glyphs. Each tone has a shape of its own, so colour is optional."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from graphdebug.debugger.map.diagram import Box, Link
from graphdebug.debugger.map.marks import Marks, Tone
from graphdebug.debugger.map.sheet import DOWN, LEFT, LEVEL, RIGHT, UP, UPRIGHT, Piece, Sheet

STATUS_GLYPHS: dict[Tone, str] = {
    "idle": "○",
    "done": "✓",
    "next": "►",
    "waiting": "◆",
    "failed": "✗",
    "left": "-",
    "right": "+",
    "untaken": "∅",
}
BREAKPOINT = "●"

# Indexed by the weights (0 none, 1 light, 2 heavy) of the up, right, down and left arms, in base 3.
_JOINTS = " ╴╸╷╮┑╻┒┓╶─╾╭┬┭┎┰┱╺╼━┍┮┯┏┲┳╵╯┙│┤┥╽┧┪╰┴┵├┼┽┟╁╅┕┶┷┝┾┿┢╆╈╹┚┛╿┦┩┃┨┫┖┸┹┞╀╃┠╂╉┗┺┻┡╄╇┣╊╋"
_DASHED = str.maketrans("│─┃━", "╎╌╏╍")
_DOUBLE = str.maketrans("╭╮╰╯│─┬┴├┤", "╔╗╚╝║═╤╧╟╢")
_CURRENT = ("next", "waiting", "failed")
_TAKEN = ("done", "left", "right")


class Span(NamedTuple):
    text: str
    tone: Tone = "idle"
    part: Literal["line", "label", "frame", "breakpoint", "status", "name", "badge"] = "line"
    node: str = ""


def paint_row(sheet: Sheet, row: int, marks: Marks) -> Iterator[Span]:
    column = 0
    for x, piece in sheet.rows[row]:
        if x > column:
            yield Span(" " * (x - column))
        column = x + piece.width
        if piece.box is None:
            yield _edge(piece, marks)
        elif piece.role == "box":
            yield from _name(piece.box, marks)
        else:
            tone = marks.nodes.get(piece.box.path, "idle")
            text = piece.text.translate(_DOUBLE) if tone in _CURRENT else piece.text
            yield Span(text, tone, "frame", piece.box.path)


def as_text(sheet: Sheet, marks: Marks) -> str:
    rows = (paint_row(sheet, row, marks) for row in range(len(sheet.rows)))
    return "\n".join("".join(span.text for span in row).rstrip() for row in rows)


def _name(box: Box, marks: Marks) -> Iterator[Span]:
    if not box.badge:
        yield Span(f" {box.name} ", part="badge")
        return
    tone, path = marks.nodes.get(box.path, "idle"), box.path
    yield Span(BREAKPOINT if path in marks.breakpoints else " ", tone, "breakpoint", path)
    yield Span(f"{STATUS_GLYPHS[tone]} ", tone, "status", path)
    yield Span(box.name, tone, "name", path)
    yield Span(f" {box.badge} ", tone, "badge", path)


def _edge(piece: Piece, marks: Marks) -> Span:
    tones = {link: _tone_of(link, marks, is_arrow=piece.role == "arrow") for link in piece.arms}
    tone = _strongest(set(tones.values()))
    if piece.role == "label":
        return Span(piece.text, tone, "label")
    if piece.role == "arrow":
        return Span("×" if tone == "untaken" else piece.text, tone)
    arms = piece.arms
    if set(arms.values()) == {UPRIGHT, LEVEL}:
        # These cross without meeting, so one passes over the other.
        arms = {link: sides for link, sides in arms.items() if sides == UPRIGHT}
        tone = _strongest({tones[link] for link in arms})
    index = 0
    for arm in (UP, RIGHT, DOWN, LEFT):
        weights = (1 + (tones[link] in _TAKEN) for link, sides in arms.items() if sides & arm)
        index = index * 3 + max(weights, default=0)
    is_dashed = tone not in _TAKEN and all(link.is_conditional for link in arms)
    return Span(_JOINTS[index].translate(_DASHED) if is_dashed else _JOINTS[index], tone)


def _tone_of(link: Link, marks: Marks, *, is_arrow: bool) -> Tone:
    tone = marks.edges.get((link.source, link.target), "idle")
    if link.is_two_way and not is_arrow:
        return _strongest({tone, marks.edges.get((link.target, link.source), "idle")})
    return tone


def _strongest(tones: set[Tone]) -> Tone:
    if {"left", "right"} <= tones:
        return "done"
    order: tuple[Tone, ...] = ("done", "left", "right", "idle", "untaken")
    return next(tone for tone in order if tone in tones)
