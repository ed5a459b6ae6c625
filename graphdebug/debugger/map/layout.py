"""Positions a diagram's boxes and lines, without blocking the event loop."""

import asyncio
import contextlib
import json
import sys
from dataclasses import dataclass
from typing import NamedTuple

from rich.cells import cell_len

from graphdebug.core.values import Json
from graphdebug.debugger.map.diagram import Diagram

Point = tuple[int, int]

# More links than this can take seconds. A thread would slow each key, and can't be stopped.
_MAX_LINKS_IN_A_THREAD = 24
_MAX_SECONDS = 60


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Layout:
    diagram: Diagram
    rects: list[Rect]
    """For each box, with its frame."""
    routes: list[list[Point]]
    """For each link, its corners from one frame to the other. Empty if nothing was routed."""


def stacked(diagram: Diagram) -> Layout:
    """Returns the boxes in a column with no lines, which takes no time to compute."""
    rects = [Rect(0, 3 * row, box.width + 2, 3) for row, box in enumerate(diagram.boxes)]
    return Layout(diagram, rects, [])


async def lay_out(diagram: Diagram) -> Layout:
    """Returns a routed layout, or a stacked one if routing takes over a minute."""
    numbers = {box.path: number for number, box in enumerate(diagram.boxes)}
    widths = [box.width for box in diagram.boxes]
    links = [
        (numbers[link.source], numbers[link.target], cell_len(link.label), link.is_two_way)
        for link in diagram.links
    ]
    if len(links) <= _MAX_LINKS_IN_A_THREAD:
        found = await asyncio.to_thread(_route_here, widths, links)
    elif not (found := await _route_in_a_process(widths, links)):
        return stacked(diagram)
    rects, routes = found
    return Layout(
        diagram, [Rect(*rect) for rect in rects], [[(x, y) for x, y in each] for each in routes]
    )


def _route_here(widths: list[int], links: list[Json]) -> Json:
    from graphdebug.debugger.map.routing import route  # Slow to import, so off the loop too.

    return route(widths, links)


async def _route_in_a_process(widths: list[int], links: list[Json]) -> Json:
    pipe = asyncio.subprocess.PIPE
    # -P keeps the user's folder off the import path.
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", f"{__package__}.routing", stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        async with asyncio.timeout(_MAX_SECONDS):
            output, _ = await process.communicate(json.dumps([widths, links]).encode())
    except TimeoutError:
        return None
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    return json.loads(output) if process.returncode == 0 else None
