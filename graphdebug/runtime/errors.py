"""The runtime's exceptions. Each message names the cause and the way out."""

from pydantic import ValidationError

from graphdebug.core.errors import UsageError
from graphdebug.core.paths import format_path
from graphdebug.core.text import one_line


class GraphError(UsageError):
    """The graph is invalid, or an input, update or answer does not fit it."""


class ModelError(GraphError):
    """A model could not be reached, or its reply can't be used."""


def complaints(error: ValidationError, *root: str) -> str:
    """Returns pydantic's first few errors on one line, with paths that start at `root`."""
    lines = []
    for item in error.errors()[:3]:
        path = format_path((*root, *item["loc"]))
        line = f"{path}: {item['msg']}" if path else item["msg"]
        if (item["loc"] or root) and item["type"] != "missing":
            line += f", not {one_line(repr(item['input']), 60)}"
        lines.append(line)
    return "; ".join(lines)
