"""The line at the top: which branch this is, where it stands, and what it runs with."""

import os

from rich.text import Text

from graphdebug.core.graph import Graph
from graphdebug.core.text import listing, one_line
from graphdebug.debugger.queries.descriptions import describe_setup, describe_status
from graphdebug.tui.colours import STATUS_STYLES
from graphdebug.tui.run.cursor import RunCursor

_MAX_NAME = 28


def heading_of(cursor: RunCursor, graph: Graph | None, activity: str) -> Text:
    session, selection = cursor.session, cursor.selection
    parts = [Text(one_line(_name_of(session.launch.target), _MAX_NAME), "bold")]
    if selection:
        branch = cursor.branches[selection.branch]
        parts.append(Text(one_line(f"{branch.ref} {branch.name}".strip(), 40), "bold"))
        if not cursor.is_at_tip:
            parts.append(Text(f"step {selection.step} of {branch.tip}", "reverse"))
    if activity:
        parts.append(Text(one_line(f"{activity}…"), "bold cyan"))
    elif selection:
        checkpoint = selection.checkpoint
        parts.append(Text(describe_status(checkpoint), f"bold {STATUS_STYLES[checkpoint.status]}"))
    parts += map(Text, describe_setup(session.launch, graph) if graph else ())
    parts += (Text(f"--{flag}") for flag in ("live", "offline") if getattr(session.options, flag))
    return Text.assemble((" · ", "dim")).join(parts)


def _name_of(target: str) -> str:
    name = os.path.basename(target.rstrip("/")) or target
    return name.rpartition(":")[2] if len(name) > _MAX_NAME else name


def changed_line(files: list[str]) -> Text:
    names = one_line(listing(map(os.path.basename, files[:3])), 60)
    line = f"↻ {names} changed, and the old code is still loaded. R reloads"
    return Text.assemble((line, "bold yellow"))
