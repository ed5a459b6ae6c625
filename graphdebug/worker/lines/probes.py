"""Puts a call of the recorder before each statement of the user's functions.

A trace function would need no rewriting. But on Python 3.11 and 3.12, one that reads a frame's
variables also writes them back, and so undoes what another thread has done to a closure.
The calls add no variable to a function, and its lines keep their numbers.
"""

import ast
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from graphdebug.core.lines import Statement
from graphdebug.core.values import Json

_Node = TypeVar("_Node", bound=ast.AST)

_BLOCKS = ("body", "orelse", "handlers", "finalbody", "cases")
_NOT_RUN = ("annotation", "returns", "type_params")
# Each of these may change a variable that its statement does not assign.
_EFFECTS = (
    *(ast.Call, ast.Await, ast.NamedExpr, ast.Delete, ast.Match),
    *(ast.For, ast.AsyncFor, ast.With, ast.AsyncWith),
)


@dataclass(slots=True, eq=False)
class Probe:
    """A statement, with what the recorder must know of it."""

    statement: Statement
    function: "ProbedFunction"
    stores: tuple[str, ...] = ()
    """The variables that it assigns whenever it runs to its end."""
    binds: tuple[str, ...] = ()
    """Its `stores`, and the variables that it may assign or delete."""
    writes: tuple[Json, ...] = ()
    """The paths into a variable that it assigns."""
    has_effects: bool = False
    """True if it may change more than its `stores`."""
    is_raise: bool = False
    is_loop: bool = False
    """True for a `for`, which has made its stores only if another round begins."""
    runs: int = 0
    """How many times it has been recorded in this move."""


probes: dict[int, Probe] = {}
_numbers = itertools.count()


def hook_name(name: str) -> str:
    """Returns the built-in name by which the rewritten code calls one of the recorder's hooks."""
    return f"__graphdebug_{name}__"


def add_probes(tree: ast.AST, file: str, *, is_script: bool) -> None:
    """Rewrites a file's tree in place. A whole script's top-level lines get probes too."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        waiting += _children(node, skipping=_NOT_RUN)
        match node:
            case ast.Module() if is_script:
                ProbedFunction(file, "<module>").rewrite_module(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                ProbedFunction(file, node.name).rewrite(node)
            case ast.Lambda():
                entry = ProbedFunction(file, "<lambda>").probe(node, [node.body], entry=node.args)
                node.body = _call("result", node, _either(_call("lambda", node, entry), node.body))
            case ast.Yield(ast.expr() as value):
                node.value = _call("yield", node, value)


class ProbedFunction:
    """Rewrites one function."""

    def __init__(self, file: str, name: str) -> None:
        self._file, self._name = file, name
        self.names: dict[str, dict[str, None]] = {}
        """The variables that it reads or assigns, each with the attributes that it names."""
        self.globals: tuple[str, ...] | None = None
        """Those of `names` that are a module's data. The recorder sets them at the first call."""

    def rewrite(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        start = int(ast.get_docstring(node, clean=False) is not None)
        entry = _call("enter", node, self.probe(node, [], entry=node.args))
        node.body[start:] = [
            _with(entry, self._block(node.body[start:]) or [_at(node, ast.Pass())])
        ]

    def rewrite_module(self, node: ast.Module) -> None:
        start = int(ast.get_docstring(node, clean=False) is not None)
        start += sum(getattr(each, "module", "") == "__future__" for each in node.body)
        if body := self._block(node.body[start:]):
            last = _call("block", body[-1], self.probe(_at(body[-1], ast.Pass()), []))
            node.body[start:] = [_with(last, body)]

    def probe(
        self, node: Any, parts: list[ast.AST] | None = None, *, entry: ast.arguments | None = None
    ) -> Probe:
        """Describes a statement. `parts` are what it evaluates, by default all but its blocks."""
        head = list(_children(node, skipping=(*_BLOCKS, *_NOT_RUN)))
        parts = head if parts is None else parts
        inner = [each for part in parts for each in ast.walk(part)]
        if isinstance(node, ast.Lambda):
            head.append(node.body)
        ends = (getattr(each, "end_lineno", 0) for part in head for each in ast.walk(part))
        is_compound = any(hasattr(node, block) for block in _BLOCKS)
        last_line = max([node.lineno, *ends]) if is_compound else node.end_lineno
        targets = [] if entry else list(_targets_of(node, parts))
        stores = [each.id for each in targets if isinstance(each, ast.Name)]
        writes = [path for each in targets if (path := _path_of(each)) and path[1:]]
        reads = [path for part in parts for path in _reads_in(part)]
        if isinstance(node, ast.AugAssign) and (path := _path_of(node.target)):
            reads.insert(0, path)
        if entry:
            stores = [each.arg for each in ast.iter_child_nodes(entry) if isinstance(each, ast.arg)]
        place = (self._file, self._name, node.lineno, last_line)
        statement = Statement(next(_numbers), *place, tuple(reads), is_entry=bool(entry))
        for name, *keys in (*reads, *writes, *([each] for each in stores)):
            attributes = self.names.setdefault(name, {})
            attributes |= dict.fromkeys(each for each in keys[:1] if isinstance(each, str))
        has_effects = any(isinstance(each, _EFFECTS) for each in (node, *inner))
        has_effects |= any(not isinstance(each, ast.Name) for each in targets)
        patterns = [each for case in getattr(node, "cases", ()) for each in ast.walk(case.pattern)]
        binds = [*stores, *filter(None, map(_name_bound_by, (*inner, *patterns)))]
        probe = probes[statement.number] = Probe(
            statement,
            self,
            stores=tuple(stores),
            binds=tuple(dict.fromkeys(binds)),
            writes=tuple(writes),
            has_effects=has_effects and not entry,
            is_raise=isinstance(node, ast.Raise),
            is_loop=isinstance(node, ast.For | ast.AsyncFor),
        )
        return probe

    def _block(self, block: list[ast.stmt], loop: Probe | None = None) -> list[ast.stmt]:
        """Adds probes to a block. `loop` is the `for` that a `continue` in it goes straight to."""
        return [new for old in block for new in self._statement(old, loop)]

    def _statement(self, node: ast.stmt, loop: Probe | None) -> list[ast.stmt]:
        if isinstance(node, ast.Try | ast.TryStar):
            self._rewrite_try(node, None if node.finalbody else loop)
            return [node]
        # A script's own rewriting adds statements, which have no column.
        if isinstance(node, ast.Global | ast.Nonlocal) or not node.end_col_offset:
            return [node]
        probe = self.probe(node)
        before = [_line(probe, node)]
        match node:
            case ast.If():
                node.body = self._block(node.body, loop)
                node.orelse = self._block(node.orelse, loop)
            case ast.While():
                before, node.test = [], _either(_call("line", node, probe), node.test)
                node.body, node.orelse = self._block(node.body), self._block(node.orelse, loop)
            case ast.For() | ast.AsyncFor():
                body = self._block(node.body, probe)
                node.body = [_line(probe, node, "round"), *body, _line(probe, node)]
                node.orelse = self._block(node.orelse, loop)
            case ast.With() | ast.AsyncWith():
                leaving = _call("block", node, self.probe(node, []))
                node.body = [_with(leaving, self._block(node.body))]
            case ast.Match():
                for case in node.cases:
                    case.body = self._block(case.body, loop)
            case ast.Continue() if loop:
                before.append(_line(loop, node))
            case ast.Return(ast.expr() as value):
                node.value = _call("return", node, value)
        return [*before, node]

    def _rewrite_try(self, node: ast.Try | ast.TryStar, loop: Probe | None) -> None:
        """Rewrites a `try`, so that the recorder sees an exception before the user's code does."""

        def watched(block: list[ast.stmt]) -> list[ast.stmt]:
            return [_with(_call("block", node), block)] if block else []

        node.body = watched(self._block(node.body, loop))
        for handler in node.handlers:
            first = [_line(self.probe(handler), handler)] if handler.end_col_offset else []
            handler.body = [*first, *self._block(handler.body, loop)]
        node.orelse = self._block(node.orelse, loop)
        if node.finalbody:
            node.orelse, node.finalbody = watched(node.orelse), self._block(node.finalbody)
            for handler in node.handlers:
                handler.body = watched(handler.body)


def _children(node: ast.AST, skipping: tuple[str, ...]) -> Iterator[ast.AST]:
    for field, value in ast.iter_fields(node):
        if field not in skipping:
            items = value if isinstance(value, list) else [value]
            yield from (each for each in items if isinstance(each, ast.AST))


def _targets_of(node: ast.AST, parts: list[ast.AST]) -> Iterator[ast.AST]:
    """Yields what a statement assigns whenever it runs to its end."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler():
            yield from [ast.Name(node.name)] if node.name else []
        case ast.Import(aliases) | ast.ImportFrom(names=aliases):
            yield from (ast.Name(each.asname or each.name.partition(".")[0]) for each in aliases)
        case ast.Expr(ast.Call(ast.Attribute(receiver, "append"))):
            yield ast.Subscript(receiver, ast.Constant(-1))
        case ast.AnnAssign(value=None):
            return
    for part in parts:
        if isinstance(part, ast.withitem | ast.Tuple | ast.List | ast.Starred):
            yield from _targets_of(part, list(ast.iter_child_nodes(part)))
        elif isinstance(getattr(part, "ctx", None), ast.Store):
            yield part


def _name_bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.NamedExpr(ast.Name(name)) | ast.Name(name, ast.Del()):
            return name
        case ast.MatchAs(name=captured) | ast.MatchStar(captured) | ast.MatchMapping(rest=captured):
            return captured
    return None


def _reads_in(node: ast.AST) -> Iterator[Json]:
    path = _path_of(node)
    if not path:
        for child in ast.iter_child_nodes(node):
            yield from _reads_in(child)
    elif not isinstance(getattr(node, "ctx", None), ast.Store):
        yield path
        yield from (part for part in path if isinstance(part, list))


def _path_of(node: ast.AST) -> list[Json] | None:
    """Returns the path of an expression such as `order.items[n]["price"]`, or else None."""
    part: Json
    match node:
        case ast.Name(name):
            return [name]
        case ast.Attribute(owner, name):
            part = name
        case ast.Subscript(owner, key) | ast.Call(ast.Attribute(owner, "get"), [key]):
            match key:
                case ast.Constant(str() | int() as constant):
                    part = constant
                case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                    part = -number
                case _:
                    if not (part := _path_of(key)):
                        return None
        case _:
            return None
    return [*start, part] if (start := _path_of(owner)) else None


def _line(probe: Probe, place: ast.AST, hook: str = "line") -> ast.stmt:
    return _at(place, ast.Expr(_call(hook, place, probe)))


def _call(hook: str, place: ast.AST, *arguments: Probe | ast.expr) -> ast.expr:
    given = [
        _at(place, ast.Constant(each.statement.number)) if isinstance(each, Probe) else each
        for each in arguments
    ]
    return _at(place, ast.Call(_at(place, ast.Name(hook_name(hook), ast.Load())), given, []))


def _with(manager: ast.expr, body: list[ast.stmt]) -> ast.stmt:
    return _at(manager, ast.With([ast.withitem(manager)], body))


def _either(hook: ast.expr, value: ast.expr) -> ast.expr:
    """Returns an expression that calls a hook, which gives None, and then evaluates `value`."""
    return _at(hook, ast.BoolOp(ast.Or(), [hook, value]))


def _at(place: Any, node: _Node) -> _Node:
    vars(node).update(lineno=place.lineno, end_lineno=place.lineno, col_offset=0, end_col_offset=0)
    return node
