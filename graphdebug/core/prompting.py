"""Finds a script's prompts in its source, without running any of it."""

import ast
from collections.abc import Iterator

END_OF_INPUT = "^D"
"""The answer that ends a script's input, as Ctrl-D does in a terminal."""

_PROMPTS = (
    *("input", "getpass.getpass", "sys.stdin", "click.prompt", "click.confirm", "typer.prompt"),
    *("typer.confirm", "rich.prompt", "questionary", "prompt_toolkit.prompt"),
    "prompt_toolkit.shortcuts",
)
_PROMPTING_METHODS = ("input", "prompt_async")
_NOT_READING = ("isatty", "fileno", "reconfigure", "encoding", "close", "Style", "Choice")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def question_text(payload: dict[str, str]) -> str:
    """Returns a script's question as its terminal would show it."""
    return (payload["printed"] + payload["prompt"]).strip("\n")


class Prompts:
    """The places in one file that ask a person."""

    def __init__(self, tree: ast.Module) -> None:
        self._tree = tree
        self._imported: dict[str, str] = {}
        self._functions: dict[str, list[ast.stmt]] = {}
        for node in ast.walk(tree):
            match node:
                case ast.Import(aliases):
                    self._imported |= {each.asname: each.name for each in aliases if each.asname}
                case ast.ImportFrom(module, aliases):
                    self._imported |= {a.asname or a.name: f"{module}.{a.name}" for a in aliases}
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                    self._functions.setdefault(name, []).extend(node.body)

    def is_prompt(self, node: ast.AST) -> bool:
        match node:
            case ast.For(iter=source) | ast.comprehension(iter=source):
                return self._name_of(source) == "sys.stdin"
            case ast.Call(ast.Attribute(attr=method)) if method in _PROMPTING_METHODS:
                return True
            case ast.Call(ast.Attribute(attr="to_thread" | "run_in_executor"), arguments):
                return any(map(self._names_prompt, arguments))
            case ast.Call(function):
                return self._names_prompt(function)
        return False

    def on_import(self) -> bool:
        """Returns True if importing the file runs a prompt, directly or through its functions."""
        waiting, called = list(self._tree.body), set()
        while waiting:
            for node in running_nodes(waiting.pop(), is_main=False):
                if self.is_prompt(node):
                    return True
                match node:
                    case ast.Call(ast.Name(name) | ast.Attribute(ast.Call(), name)):
                        if name not in called:
                            called.add(name)
                            waiting += self._functions.get(name, [])
        return False

    def count(self) -> int:
        """Returns how many times the file may prompt. One in a loop counts as two."""
        loops = (node for node in ast.walk(self._tree) if isinstance(node, ast.While | ast.For))
        repeated = any(self.is_prompt(node) for loop in loops for node in ast.walk(loop))
        return sum(map(self.is_prompt, ast.walk(self._tree))) + int(repeated)

    def _names_prompt(self, node: ast.expr) -> bool:
        name = self._name_of(node)
        is_known = any(f"{name}.".startswith(f"{each}.") for each in _PROMPTS)
        is_variable = name.startswith("input.")
        return is_known and not is_variable and not name.endswith(_NOT_READING)

    def _name_of(self, node: ast.expr) -> str:
        match node:
            case ast.Name(name):
                return self._imported.get(name, name)
            case ast.Attribute(owner, name):
                return f"{self._name_of(owner)}.{name}"
        return ""


def running_nodes(statement: ast.AST, *, is_main: bool = True) -> Iterator[ast.AST]:
    """Yields the nodes that run with a statement. A function that it only defines does not."""
    waiting = [statement]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.If) and not is_main and _tests_for_main(node.test):
            waiting += node.orelse
        elif not isinstance(node, _DEFINITIONS):
            yield node
            waiting += ast.iter_child_nodes(node)


def _tests_for_main(test: ast.expr) -> bool:
    return any(isinstance(each, ast.Name) and each.id == "__name__" for each in ast.walk(test))
