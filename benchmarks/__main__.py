"""Prints the figures as a Markdown table, and exits with 1 if one misses its target."""

import argparse
import compileall
import importlib
import sys
from pathlib import Path

import graphdebug

NAMES = (
    "steps",
    "chats",
    "agents",
    "bulk",
    "space",
    "browsing",
    "conversations",
    "screen",
    "explore",
    "tasks",
    "reads",
    "globals",
    "lines",
    "scripts",
    "imports",
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(NAMES)}")
    names = parser.parse_args().names or NAMES
    if unknown := set(names).difference(NAMES):
        parser.error(f"there is no benchmark {unknown.pop()}")
    # An install compiles the package, and a checkout may never have been.
    compileall.compile_dir(Path(graphdebug.__file__).parent, quiet=1)
    print("| Work | Measured | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    missed = 0
    for name in names:
        for figure in importlib.import_module(f"benchmarks.{name}").measure():
            both = (
                f"{_rounded(number)} {figure.unit}" for number in (figure.value, figure.baseline)
            )
            target = f"{figure.limit or 'none'}{'' if figure.is_met else ', missed'}"
            cells = (figure.work, *both, f"{figure.ratio:.2f}", target)
            print(f"| {' | '.join(cells)} |", flush=True)
            missed += not figure.is_met
    return int(missed > 0)


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


if __name__ == "__main__":
    sys.exit(main())
