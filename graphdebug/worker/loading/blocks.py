"""Compiles a script so that its blocks can be left as by `return`, from inside a call.

Only an exception can leave a call that has no result. A transaction's `with` would see that and
roll back, and a bare `except` would go on to the lines that follow.
"""

import ast
import builtins
import re
from collections.abc import Callable

Catches = Callable[[], tuple[type[BaseException], ...]]
"""Gives an `except` clause its types. Python calls it only once there is an exception."""

_ENDS, _ENDS_WELL = "__graphdebug_ends__", "__graphdebug_ends_well__"
_CAUGHT = "__graphdebug_caught__"
# These wait for their other tasks, unless an exception has those cancelled.
_TASK_GROUP = re.compile(r"TaskGroup|task_group")
_CATCHES_ALL = re.compile(r"BaseException|Cancelled|SystemExit")
_COMMIT = re.compile(r"(?:await )?(\w+)[\w.]*\.commit\(\)")
_TURNS_BACK = (ast.Return, ast.Raise, ast.Assert, ast.Break, ast.Continue)


# Until a script is taken over, they catch nothing.
vars(builtins).update({_ENDS: tuple, _ENDS_WELL: tuple})


def install(ends: Catches, ends_well: Catches) -> None:
    """`ends` catches what unwinds the script. So does `ends_well`, unless the graph has failed."""
    vars(builtins).update({_ENDS: ends, _ENDS_WELL: ends_well})


def make_endable(node: ast.AST) -> None:
    """Rewrites a tree in place. Its lines keep their numbers."""
    if isinstance(node, ast.With | ast.AsyncWith) and node.items[1:]:
        # The end may come while an inner item is left, as when a pool waits for its threads.
        inner = ast.copy_location(type(node)(items=node.items[1:], body=node.body), node)
        node.items, node.body = node.items[:1], [inner]
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            make_endable(child)
    if isinstance(node, ast.Try):
        if any(not h.type or _CATCHES_ALL.search(ast.unparse(h.type)) for h in node.handlers):
            node.handlers[:0] = _try([], _ENDS, "raise", node).handlers
        if node.orelse and (commit := _commit_in(node.orelse[0])):
            node.handlers[:0] = _try([], _ENDS_WELL, f"{commit[0]}; raise", node).handlers
    for field in ("body", "orelse"):
        if isinstance(block := getattr(node, field, None), list):
            block[:] = [new for old in _committing(block) for new in _ending_quietly(old)]


def _ending_quietly(node: ast.stmt) -> list[ast.stmt]:
    """Has a `with` catch the script's end inside itself, and raise it again once it has ended."""
    if not isinstance(node, ast.With | ast.AsyncWith):
        return [node]
    if any(_TASK_GROUP.search(ast.unparse(item)) for item in node.items):
        return [node]
    node.body = [_try(node.body, _ENDS_WELL, f"{_CAUGHT} = {_CAUGHT}error__", node)]
    return [_parse(f"{_CAUGHT} = None", node), node, _parse(f"if {_CAUGHT}: raise {_CAUGHT}", node)]


def _committing(block: list[ast.stmt]) -> list[ast.stmt]:
    """Has a `commit()` be made if the script ends in a statement that leads straight to it."""
    result: list[ast.stmt] = []
    for statement in block:
        if commit := _commit_in(statement):
            start = len(result)
            while start and _leads_on(result[start - 1], commit[1]):
                start -= 1
            if leading := [new for old in result[start:] for new in _ending_quietly(old)]:
                result[start:] = [_try(leading, _ENDS_WELL, f"{commit[0]}; raise", statement)]
        result.append(statement)
    return result


def _commit_in(statement: ast.stmt) -> re.Match[str] | None:
    return _COMMIT.fullmatch(ast.unparse(statement)) if isinstance(statement, ast.Expr) else None


def _leads_on(statement: ast.stmt, connection: str) -> bool:
    """Returns False if a statement makes the connection, or may keep it from being committed."""
    match statement:
        case ast.ImportFrom() | ast.Import() | ast.Expr(ast.Constant()):
            return False  # Some of these must stay at the top.
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return True
    for node in ast.walk(statement):
        match node:
            case ast.Name(name, ast.Store()) if name == connection:
                return False
            case ast.Attribute(attr="commit" | "rollback" | "exit") | ast.Name("exit"):
                return False
        # Those of `_try` have no column.
        if isinstance(node, _TURNS_BACK) and node.end_col_offset:
            return False
    return True


def _try(body: list[ast.stmt], catches: str, handler: str, place: ast.stmt) -> ast.Try:
    made = _parse(f"try: pass\nexcept {catches}() as {_CAUGHT}error__: {handler}", place)
    assert isinstance(made, ast.Try)
    made.body = body
    return made


def _parse(text: str, place: ast.stmt) -> ast.stmt:
    [statement] = ast.parse(text).body
    for node in ast.walk(statement):
        vars(node).update(lineno=place.lineno, end_lineno=place.lineno)
        vars(node).update(col_offset=0, end_col_offset=0)
    return statement
