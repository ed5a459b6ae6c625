"""Follows the answer through expressions."""

import abc
import ast
from dataclasses import replace

from graphdebug.debugger.forms.inferred.calls import Call, enum_members, result_of
from graphdebug.debugger.forms.inferred.readings import Guard
from graphdebug.debugger.forms.inferred.syntax import dotted
from graphdebug.debugger.forms.inferred.uses import Uses
from graphdebug.debugger.forms.inferred.values import (
    Holder,
    Known,
    Value,
    container,
    either,
    holders,
    knowns,
    members,
    parts,
)

_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp


class Evaluator(abc.ABC):
    def __init__(self, uses: Uses, variables: dict[str, Value]) -> None:
        self.uses = uses
        self.variables = variables

    @abc.abstractmethod
    def follow(self, call: Call) -> Value | None:
        """Returns the result of the interrupted call or of a user's function, or else None."""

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

    def test(self, node: ast.expr) -> Guard | None:
        """Evaluates a condition. Returns its guard, or None if it does not test the answer."""
        before = self.uses.noted
        if isinstance(node, ast.BoolOp):
            guards = [guard for guard in map(self.test, node.values) if guard and guard.values]
            if guards and isinstance(node.op, ast.And):
                return guards[0]
        elif isinstance(node, ast.Compare):
            if guard := self._compare(node):
                return guard
        else:
            value = self.evaluate(node)
            self._at(node).tested(value)
            if len(found := parts(value)) == 1:
                return Guard(found[0].path, (True,))
        return Guard() if self.uses.noted > before else None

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
        call = Call(node, receiver, arguments, keywords, spread)
        followed = self.follow(call)
        return result_of(call, self._at(node.func)) if followed is None else followed

    def _compare(self, node: ast.Compare) -> Guard | None:
        operands = [self.evaluate(operand) for operand in (node.left, *node.comparators)]
        for left, operator, right in zip(operands, node.ops, operands[1:], strict=False):
            self._at(node.comparators[0]).related(left, operator, right)
        subjects, literals = parts(operands[0]), knowns(operands[1])
        if subjects and literals and isinstance(node.ops[0], ast.Eq | ast.Is | ast.In):
            values = members(literals[0]) or members(literals)
            return Guard(max((part.path for part in subjects), key=len), tuple(values))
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
