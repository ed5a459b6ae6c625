"""A piece of source text as a syntax tree. Parsing runs none of it."""

import ast
import warnings


def tree_of(text: str) -> ast.Module | None:
    """Line 1 of the tree is the first of `text`, indented or not. None if it does not parse."""
    # Dedenting fails on a string with a line at the margin.
    is_indented = text[:1].isspace()
    with warnings.catch_warnings(action="ignore"):
        try:
            tree = ast.parse(f"if 1:\n{text}" if is_indented else text)
        except (SyntaxError, ValueError):
            return None
    return ast.increment_lineno(tree, -1) if is_indented else tree
