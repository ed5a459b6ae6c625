"""Compiles the user's code, with the rewriting that this worker needs."""

import ast
from collections.abc import Callable
from types import CodeType
from typing import Any

rewrites: list[Callable[[ast.AST, str], None]] = []
"""Functions that change a file's syntax tree in place. Most workers have none."""


def compile_users(source: str | bytes, file: str, flags: int = 0) -> CodeType:
    tree: Any = source
    if rewrites:
        tree = compile(source, file, "exec", flags | ast.PyCF_ONLY_AST, dont_inherit=True)
    for rewrite in rewrites:
        rewrite(tree, file)
    code: CodeType = compile(tree, file, "exec", flags, dont_inherit=True)
    return code
