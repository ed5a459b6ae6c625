"""Follows the answer through a function, and into the user's functions that it is passed to.

Every branch is taken, and a variable then stands for all that it may have become.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from graphdebug.core.graph import Source
from graphdebug.debugger.forms.inferred.readings import TYPE_NAMES, Precondition, Readings
from graphdebug.debugger.forms.inferred.syntax import (
    dotted,
    ends_abruptly,
    last_name,
    only_raises,
    parameters,
    parse_function,
)
from graphdebug.debugger.forms.inferred.uses import EvaluatedCall, Uses, enum_members, result_of
from graphdebug.debugger.forms.inferred.values import (
    Holder,
    Known,
    Value,
    container,
    either,
    holders,
    is_tainted,
    knowns,
    members,
    parts,
)

_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp


_MAX_CALL_DEPTH = 4


@dataclass(slots=True)
class Analysis:
    """The state that is shared while one answer is followed through several functions."""

    functions: Mapping[str, Source]
    readings: Readings = field(default_factory=Readings)
    given: dict[ast.Call, Value] = field(default_factory=dict)
    """What the interrupted calls will return."""
    calling: list[str] = field(default_factory=list)
    fuel: int = 20_000
    """Statements left to read, since loops and calls multiply."""

    def run(
        self, source: Source, arguments: dict[str, Value], precondition: Precondition | None
    ) -> Value:
        """Traces a function, and returns each value that it may return."""
        function = parse_function(source)
        tracer = _Tracer(Uses(source, self.readings, precondition), arguments, self)
        if isinstance(function, ast.Lambda):
            return tracer.evaluate(function.body)
        tracer.block(function.body if function else [])
        return tracer.returned


class _Tracer:
    """Reads one function. `variables` has each value that a local name may stand for."""

    def __init__(self, uses: Uses, variables: dict[str, Value], analysis: Analysis) -> None:
        self.uses = uses
        self.variables = variables
        self._analysis = analysis
        self.returned: Value = ()

    def block(self, body: list[ast.stmt]) -> None:
        for index, statement in enumerate(body):
            self._analysis.fuel -= 1
            if self._analysis.fuel > 0:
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
        is_known = name in ("interrupt", "input") or name in self._analysis.functions
        return node in self._analysis.given and not is_known

    def _if(self, node: ast.If, rest: list[ast.stmt]) -> None:
        precondition = self.test(node.test)
        if only_raises(node.body):
            self._refused(node.test)
        if only_raises(node.orelse or (rest if ends_abruptly(node.body) else [])):
            self._close(precondition)
        self._branches([(node.body, precondition), (node.orelse, precondition and Precondition())])
        if precondition and ends_abruptly(node.body) and not only_raises(node.body):
            self.uses.precondition = self.uses.precondition or Precondition()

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

    def _close(self, precondition: Precondition | None) -> None:
        if precondition and precondition.values:
            self.uses.readings[precondition.path].is_closed = True

    def _branches(self, branches: list[tuple[list[ast.stmt], Precondition | None]]) -> None:
        start, outer = self.variables, self.uses.precondition
        merged: dict[str, Value] = {}
        for body, precondition in branches:
            self.variables = dict(start)
            # Of two preconditions, keep the one that says which choice this is.
            self.uses.precondition = outer if outer and outer.values else precondition or outer
            self.block(body)
            if not (body and isinstance(body[-1], ast.Return | ast.Raise)):
                for name, value in self.variables.items():
                    merged[name] = either(merged.get(name, ()), value)
        self.variables, self.uses.precondition = merged, outer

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
        preconditions = [self._pattern(case.pattern, subject) for case in node.cases]
        if only_raises(node.cases[-1].body) and not preconditions[-1].values:
            self._close(preconditions[0])
        self._branches(
            [
                (c.body, precondition)
                for c, precondition in zip(node.cases, preconditions, strict=True)
            ]
        )

    def _pattern(self, pattern: ast.pattern, subject: Value) -> Precondition:
        self.uses.line = pattern.lineno
        inner: list[Precondition] = []
        match pattern:
            case ast.MatchValue(value=value) | ast.MatchSingleton(value=value):
                literal = value if isinstance(value, ast.expr) else ast.Constant(value)
                literals = members(knowns(self.evaluate(literal)))
                self.uses.compared(subject, literals)
                inner = [Precondition(part.path, tuple(literals)) for part in parts(subject)]
            case ast.MatchOr():
                inner = [self._pattern(option, subject) for option in pattern.patterns]
                return Precondition(
                    inner[0].path, tuple(v for precondition in inner for v in precondition.values)
                )
            case ast.MatchMapping():
                outer = self.uses.precondition
                for key, option in zip(pattern.keys, pattern.patterns, strict=True):
                    inner.append(self._pattern(option, self.uses.item(subject, self.evaluate(key))))
                    self.uses.precondition = inner[0]
                self.uses.precondition = outer
            case ast.MatchClass():
                self.uses.used_as(subject, TYPE_NAMES.get(last_name(pattern.cls), ""))
            case ast.MatchAs():
                inner = [self._pattern(pattern.pattern, subject)] if pattern.pattern else []
                self.variables[pattern.name or "_"] = subject
        return next((precondition for precondition in inner if precondition.values), Precondition())

    def _annotated(self, value: Value, annotation: ast.expr) -> None:
        self.uses.line = annotation.lineno
        if isinstance(annotation, ast.Subscript) and last_name(annotation.value) == "Literal":
            literals = knowns(self.evaluate(annotation.slice))
            self.uses.compared(value, [v for k in literals for v in members(k) or [k]], closed=True)
        elif kind := TYPE_NAMES.get(dotted(annotation)):
            self.uses.used_as(value, kind)

    def evaluate(self, node: ast.expr | None) -> Value:
        match node:
            case ast.Constant(value=str() | int() | float() | None as value):
                return (Known(value),)
            case ast.Name(id=name) if name in self.variables:
                return self.variables[name]
            case ast.Name() | ast.Attribute() if constant := self._constant(node):
                return constant
            case ast.Attribute():
                return self._attribute(node)
            case ast.Subscript():
                return self._subscript(node)
            case ast.Call():
                return self._call(node)
            case ast.Compare():
                self._compare(node)
            case ast.BoolOp():
                values = [self.evaluate(operand) for operand in node.values]
                if isinstance(node.op, ast.Or):
                    self.uses.falls_back(either(*values[:-1]), values[-1])
                return either(*values)
            case ast.UnaryOp(op=ast.Not()):
                self.test(node.operand)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return (Known(-number),)
            case ast.BinOp():
                left, right = self.evaluate(node.left), self.evaluate(node.right)
                return self._at(node).combined(left, node.op, right)
            case ast.IfExp():
                self.test(node.test)
                return either(self.evaluate(node.body), self.evaluate(node.orelse))
            case ast.NamedExpr():
                self.bind(node.target, self.evaluate(node.value))
                return self.variables[node.target.id]
            case ast.Await():
                return self.evaluate(node.value)
            case ast.JoinedStr():
                return self._formatted(node)
            case ast.Dict():
                return self._dict(node)
            case ast.List() | ast.Tuple() | ast.Set():
                return container(dict(enumerate(map(self.evaluate, node.elts))), is_list=True)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                return self._comprehension(node)
            case ast.Starred() | ast.Yield():
                self.evaluate(node.value)
        return ()

    def test(self, node: ast.expr) -> Precondition | None:
        """Evaluates a condition. Returns what it says of the answer, or None if it says nothing."""
        before = self.uses.noted
        if isinstance(node, ast.BoolOp):
            preconditions = [
                precondition
                for precondition in map(self.test, node.values)
                if precondition and precondition.values
            ]
            if preconditions and isinstance(node.op, ast.And):
                return preconditions[0]
        elif isinstance(node, ast.Compare):
            if precondition := self._compare(node):
                return precondition
        else:
            value = self.evaluate(node)
            self._at(node).tested(value)
            if len(found := parts(value)) == 1:
                return Precondition(found[0].path, (True,))
        return Precondition() if self.uses.noted > before else None

    def bind(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(id=name):
                self.variables[name] = value
                self.uses.named(value, name)
            case ast.Tuple() | ast.List():
                for place, inner in enumerate(target.elts):
                    self.bind(inner, self._at(target).item(value, (Known(place),)))
            case ast.Subscript() | ast.Attribute():
                index = (
                    target.slice if isinstance(target, ast.Subscript) else ast.Constant(target.attr)
                )
                owner = self.evaluate(target.value)
                if isinstance(target.value, ast.Name) and not (holders(owner) or parts(owner)):
                    owner = self.variables[target.value.id] = (Holder(),)
                for key in members(knowns(self.evaluate(index))):
                    self.uses.named(value, str(key))
                    for holder in holders(owner):
                        holder.items[key] = either(holder.items.get(key, ()), value)

    def _at(self, node: ast.expr) -> Uses:
        # A subscript of a call that spans lines is on its last one.
        is_trailing = isinstance(node, ast.Subscript | ast.Attribute)
        self.uses.line = (node.end_lineno if is_trailing else None) or node.lineno
        return self.uses

    def _constant(self, node: ast.expr) -> Value:
        constants = self.uses.source.constants
        name = dotted(node).removesuffix(".value")
        return (Known(constants[name]),) if name in constants else ()

    def _attribute(self, node: ast.Attribute) -> Value:
        owner = self.evaluate(node.value)
        if node.attr == "value" and parts(owner):  # Of an enum member.
            return owner
        models = (part for part in parts(owner) if part.is_model)
        return self._at(node).item((*holders(owner), *models), (Known(node.attr),), ())

    def _subscript(self, node: ast.Subscript) -> Value:
        owner, key = self.evaluate(node.value), self.evaluate(node.slice)
        if names := enum_members(dotted(node.value), self.uses):
            owner = (Known(names),)
        return self._at(node).item(owner, key)

    def _call(self, node: ast.Call) -> Value:
        receiver = self.evaluate(node.func.value) if isinstance(node.func, ast.Attribute) else ()
        arguments = [self.evaluate(argument) for argument in node.args]
        keywords = {keyword.arg or "": self.evaluate(keyword.value) for keyword in node.keywords}
        spread = keywords.pop("", ())
        call = EvaluatedCall(node, receiver, arguments, keywords, spread)
        followed = self._follow(call)
        return result_of(call, self._at(node.func)) if followed is None else followed

    def _follow(self, call: EvaluatedCall) -> Value | None:
        """Returns the result of the interrupted call or of a user's function, or else None."""
        analysis = self._analysis
        if call.node in analysis.given:
            return analysis.given[call.node]
        source = analysis.functions.get(call.name)
        function = parse_function(source) if source else None
        if not source or not function or is_tainted(call.receiver):
            return None
        arguments = dict(zip(parameters(function), call.arguments, strict=False)) | call.keywords
        is_deep = call.name in analysis.calling or len(analysis.calling) >= _MAX_CALL_DEPTH
        if is_deep or not any(map(is_tainted, arguments.values())):
            return ()
        analysis.calling.append(call.name)
        result = analysis.run(source, arguments, self.uses.precondition)
        analysis.calling.pop()
        return result

    def _compare(self, node: ast.Compare) -> Precondition | None:
        operands = [self.evaluate(operand) for operand in (node.left, *node.comparators)]
        for left, operator, right in zip(operands, node.ops, operands[1:], strict=False):
            self._at(node.comparators[0]).related(left, operator, right)
        subjects, literals = parts(operands[0]), knowns(operands[1])
        if subjects and literals and isinstance(node.ops[0], ast.Eq | ast.Is | ast.In):
            values = members(literals[0]) or members(literals)
            return Precondition(max((part.path for part in subjects), key=len), tuple(values))
        return None

    def _formatted(self, node: ast.JoinedStr) -> Value:
        pieces = [
            self.evaluate(piece.value if isinstance(piece, ast.FormattedValue) else piece)
            for piece in node.values
        ]
        texts = [str(knowns(p)[0]) if len(p) == 1 and knowns(p) else None for p in pieces]
        if texts.count(None) != 1:
            return ()
        gap = texts.index(None)
        prefix, suffix = ("".join(map(str, side)) for side in (texts[:gap], texts[gap + 1 :]))
        return tuple(replace(part, prefix=prefix, suffix=suffix) for part in parts(pieces[gap]))

    def _dict(self, node: ast.Dict) -> Value:
        items: dict[str | int, Value] = {}
        spread: Value = ()
        for key, inner in zip(node.keys, node.values, strict=True):
            value = self.evaluate(inner)
            if key is None:
                items.update(item for holder in holders(value) for item in holder.items.items())
                spread = either(spread, tuple(parts(value)))
                self._at(inner).used_as(spread, "object")
            for name in members(knowns(self.evaluate(key))):
                items[name] = value
                self.uses.named(value, str(name))
        if "role" in items:
            self._at(node).used_as(items.get("content", ()), "string")
        return either(container(items, is_list=False), spread)

    def _comprehension(self, node: _Comprehension) -> Value:
        for loop in node.generators:
            items = self.evaluate(loop.iter)
            self.bind(loop.target, self._at(loop.iter).elements(items))
            for condition in loop.ifs:
                self.test(condition)
        element = self.evaluate(node.elt)
        return (Known(knowns(element)),) if knowns(element) else (Holder({0: element}),)
