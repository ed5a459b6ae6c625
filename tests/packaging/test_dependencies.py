"""pyproject.toml declares each package that the source imports."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
OURS = ("graphdebug", "sample_graphs")


def names_of(requirements):
    return {re.sub("[_.]", "-", re.match(r"[\w.-]+", each)[0]).lower() for each in requirements}


def modules_imported_by(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_each_import_is_declared_and_only_an_engine_needs_an_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    required = names_of(project["dependencies"])
    extras = (each for name, each in project["optional-dependencies"].items() if name != "dev")
    optional = set().union(*map(names_of, extras))
    distributions = packages_distributions()

    undeclared = set()
    for file in (file for package in OURS for file in (ROOT / package).rglob("*.py")):
        is_engine = file.is_relative_to(ROOT / "graphdebug" / "engines")
        declared = required | optional if is_engine else required
        for module in set(modules_imported_by(file)) - {*OURS, *sys.stdlib_module_names}:
            if not declared & names_of(distributions.get(module, [module])):
                undeclared.add(f"{module} in {file.relative_to(ROOT)}")
    assert undeclared == set()
