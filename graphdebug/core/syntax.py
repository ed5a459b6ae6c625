"""Parses source text, without running it."""

import ast
import warnings
from pathlib import Path


def tree_of(text: str) -> ast.Module | None:
    """Returns the syntax tree of `text`, or None if it does not parse.

    The text may be indented. Line 1 of the tree is its first line.
    """
    # Dedenting fails on a string with a line at the margin.
    is_indented = text[:1].isspace()
    with warnings.catch_warnings(action="ignore"):
        try:
            tree = ast.parse(f"if 1:\n{text}" if is_indented else text)
        except (SyntaxError, ValueError):
            return None
    return ast.increment_lineno(tree, -1) if is_indented else tree


def parse_file(file: Path) -> ast.Module | None:
    """Returns a file's syntax tree, or None if it can't be read or parsed."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return None
