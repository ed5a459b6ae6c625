"""Compiles the user's code, with the rewriting that this worker needs."""

import ast
from collections.abc import Callable
from types import CodeType
from typing import Any

rewrites: list[Callable[[ast.AST, str], None]] = []
"""Each changes the tree of one file in place. Most workers have none."""


def compile_users(source: str | bytes, file: str, flags: int = 0) -> CodeType:
    tree: Any = source
    if rewrites:
        tree = compile(source, file, "exec", flags | ast.PyCF_ONLY_AST, True)
    for rewrite in rewrites:
        rewrite(tree, file)
    code: CodeType = compile(tree, file, "exec", flags, True)
    return code
