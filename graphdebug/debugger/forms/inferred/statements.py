"""Follows the answer through a function, and into the user's functions that it is passed to.

Every branch is taken, and a variable then stands for all that it may have become.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field

from graphdebug.core.graph import Source
from graphdebug.debugger.forms.inferred.calls import Call
from graphdebug.debugger.forms.inferred.expressions import Evaluator
from graphdebug.debugger.forms.inferred.readings import TYPE_NAMES, Guard, Readings
from graphdebug.debugger.forms.inferred.syntax import (
    dotted,
    ends_abruptly,
    function_of,
    last_name,
    only_raises,
    parameters,
)
from graphdebug.debugger.forms.inferred.uses import Uses
from graphdebug.debugger.forms.inferred.values import (
    Holder,
    Value,
    either,
    is_tainted,
    knowns,
    members,
    parts,
)

_MAX_CALL_DEPTH = 4


@dataclass(slots=True)
class Trace:
    """What the tracers of one answer share."""

    functions: Mapping[str, Source]
    readings: Readings = field(default_factory=Readings)
    given: dict[ast.Call, Value] = field(default_factory=dict)
    """What the interrupted calls will return."""
    calling: list[str] = field(default_factory=list)
    fuel: int = 20_000
    """Statements left to read, since loops and calls multiply."""

    def run(self, source: Source, arguments: dict[str, Value], guard: Guard | None) -> Value:
        """Traces a function, and returns each value that it may return."""
        function = function_of(source)
        tracer = _Tracer(Uses(source, self.readings, guard), arguments, self)
        if isinstance(function, ast.Lambda):
            return tracer.evaluate(function.body)
        tracer.block(function.body if function else [])
        return tracer.returned


class _Tracer(Evaluator):
    def __init__(self, uses: Uses, variables: dict[str, Value], trace: Trace) -> None:
        super().__init__(uses, variables)
        self._trace = trace
        self.returned: Value = ()

    def follow(self, call: Call) -> Value | None:
        trace = self._trace
        if call.node in trace.given:
            return trace.given[call.node]
        source = trace.functions.get(call.name)
        function = function_of(source) if source else None
        if not source or not function or is_tainted(call.receiver):
            return None
        arguments = dict(zip(parameters(function), call.arguments, strict=False)) | call.keywords
        is_deep = call.name in trace.calling or len(trace.calling) >= _MAX_CALL_DEPTH
        if is_deep or not any(map(is_tainted, arguments.values())):
            return ()
        trace.calling.append(call.name)
        result = trace.run(source, arguments, self.uses.guard)
        trace.calling.pop()
        return result

    def block(self, body: list[ast.stmt]) -> None:
        for index, statement in enumerate(body):
            self._trace.fuel -= 1
            if self._trace.fuel > 0:
                self._statement(statement, body[index + 1 :])

    def _statement(self, node: ast.stmt, rest: list[ast.stmt]) -> None:
        match node:
            case ast.Assign():
                value = self.evaluate(node.value)
                if isinstance(node.targets[0], ast.Tuple) and self._is_library_wrapper(node.value):
                    value = (Holder({0: value}),)
                for target in node.targets:
                    self.bind(target, value)
            case ast.AnnAssign(value=ast.expr()):
                value = self.evaluate(node.value)
                self._annotated(value, node.annotation)
                self.bind(node.target, value)
            case ast.Return():
                self.returned = either(self.returned, self.evaluate(node.value))
            case ast.Expr() | ast.AugAssign():
                self.evaluate(node.value)
            case ast.Assert():
                self._close(self.test(node.test))
            case ast.If():
                self._if(node, rest)
            case ast.While() | ast.For() | ast.AsyncFor():
                self._loop(node)
            case ast.With() | ast.AsyncWith():
                self.block(node.body)
            case ast.Try():
                self.block([*node.body, *node.orelse])
                self._branches([([], None), *((handler.body, None) for handler in node.handlers)])
                self.block(node.finalbody)
            case ast.Match():
                self._match(node)

    def _is_library_wrapper(self, node: ast.expr) -> bool:
        """Returns True for a library's wrapper of `interrupt()`. In a pair, the answer is first."""
        name = last_name(node.func) if isinstance(node, ast.Call) else ""
        return node in self._trace.given and name not in (
            "interrupt",
            "input",
            *self._trace.functions,
        )

    def _if(self, node: ast.If, rest: list[ast.stmt]) -> None:
        guard = self.test(node.test)
        if only_raises(node.body):
            self._refused(node.test)
        if only_raises(node.orelse or (rest if ends_abruptly(node.body) else [])):
            self._close(guard)
        self._branches([(node.body, guard), (node.orelse, guard and Guard())])
        if guard and ends_abruptly(node.body) and not only_raises(node.body):
            self.uses.guard = self.uses.guard or Guard()

    def _refused(self, test: ast.expr) -> None:
        """Notes a test whose body only raises. It validates the answer, and is not a choice."""
        for node in ast.walk(test):
            match node:
                case ast.Compare(ops=[ast.NotIn() | ast.NotEq()], left=subject):
                    pass
                case ast.UnaryOp(op=ast.Not(), operand=subject):
                    pass
                case _:
                    continue
            for part in parts(self.evaluate(subject)):
                self.uses.readings[part.path].is_closed = True

    def _close(self, guard: Guard | None) -> None:
        if guard and guard.values:
            self.uses.readings[guard.path].is_closed = True

    def _branches(self, branches: list[tuple[list[ast.stmt], Guard | None]]) -> None:
        start, outer = self.variables, self.uses.guard
        merged: dict[str, Value] = {}
        for body, guard in branches:
            self.variables = dict(start)
            # Of two guards, keep the one that says which choice this is.
            self.uses.guard = outer if outer and outer.values else guard or outer
            self.block(body)
            if not (body and isinstance(body[-1], ast.Return | ast.Raise)):
                for name, value in self.variables.items():
                    merged[name] = either(merged.get(name, ()), value)
        self.variables, self.uses.guard = merged, outer

    def _loop(self, node: ast.While | ast.For | ast.AsyncFor) -> None:
        # Twice, since the top of a loop may read the answer that its bottom asked for.
        for _ in range(2):
            if isinstance(node, ast.While):
                self.test(node.test)
            else:
                items = self.evaluate(node.iter)
                self.uses.line = node.lineno
                self.bind(node.target, self.uses.elements(items))
            self._branches([(node.body, None), (node.orelse, None)])

    def _match(self, node: ast.Match) -> None:
        subject = self.evaluate(node.subject)
        guards = [self._pattern(case.pattern, subject) for case in node.cases]
        if only_raises(node.cases[-1].body) and not guards[-1].values:
            self._close(guards[0])
        self._branches([(c.body, guard) for c, guard in zip(node.cases, guards, strict=True)])

    def _pattern(self, pattern: ast.pattern, subject: Value) -> Guard:
        self.uses.line = pattern.lineno
        inner: list[Guard] = []
        match pattern:
            case ast.MatchValue(value=value) | ast.MatchSingleton(value=value):
                literal = value if isinstance(value, ast.expr) else ast.Constant(value)
                literals = members(knowns(self.evaluate(literal)))
                self.uses.compared(subject, literals)
                inner = [Guard(part.path, tuple(literals)) for part in parts(subject)]
            case ast.MatchOr():
                inner = [self._pattern(option, subject) for option in pattern.patterns]
                return Guard(inner[0].path, tuple(v for guard in inner for v in guard.values))
            case ast.MatchMapping():
                outer = self.uses.guard
                for key, option in zip(pattern.keys, pattern.patterns, strict=True):
                    inner.append(self._pattern(option, self.uses.item(subject, self.evaluate(key))))
                    self.uses.guard = inner[0]
                self.uses.guard = outer
            case ast.MatchClass():
                self.uses.used_as(subject, TYPE_NAMES.get(last_name(pattern.cls), ""))
            case ast.MatchAs():
                inner = [self._pattern(pattern.pattern, subject)] if pattern.pattern else []
                self.variables[pattern.name or "_"] = subject
        return next((guard for guard in inner if guard.values), Guard())

    def _annotated(self, value: Value, annotation: ast.expr) -> None:
        self.uses.line = annotation.lineno
        if isinstance(annotation, ast.Subscript) and last_name(annotation.value) == "Literal":
            literals = knowns(self.evaluate(annotation.slice))
            self.uses.compared(value, [v for k in literals for v in members(k) or [k]], closed=True)
        elif kind := TYPE_NAMES.get(dotted(annotation)):
            self.uses.used_as(value, kind)
