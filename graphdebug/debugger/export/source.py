"""Generates the text of a test file."""

import os
import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from graphdebug.core.checkpoints import Change
from graphdebug.core.launch import Launch
from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.references import referenced_names
from graphdebug.core.values import Json
from graphdebug.debugger.export.literals import INDENT, WIDTH, Code, Item, call, collection, quoted
from graphdebug.debugger.export.trial import ExportedTest, TestStep
from graphdebug.debugger.options import Overrides
from graphdebug.debugger.playback.patterns import has_wildcard
from graphdebug.debugger.remote.credentials import SECRET_PREFIX
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.debugger.targets.targets import resolve_target

_MAX_NAME = 64
_MAX_REPEATED = 50


class Constants:
    def __init__(self, uses: Iterable[tuple[str, Json]]) -> None:
        """Makes a constant of each long value that is used more than once.

        Each use comes with a name for the constant. A name that is taken gets a number.
        """
        self.lines: list[str] = []
        self._names: dict[str, Code] = {}
        long = [
            (name, text, value)
            for name, value in uses
            if isinstance(value, dict | list) and len(text := repr(value)) > _MAX_REPEATED
        ]
        counts, numbers = Counter(text for _, text, _ in long), Counter[str]()
        for name, text, value in long:
            if counts[text] > 1 and text not in self._names:
                numbers[name] += 1
                self._names[text] = Code(f"{name}_{numbers[name]}" if numbers[name] > 1 else name)
                self.lines += ["", *collection(0, f"{self._names[text]} = ", value, "")]

    def name_or_value(self, value: Json) -> Json:
        """Returns the name of the value's constant if it has one, else the value."""
        return self._names.get(repr(value), value)


def name_for(test: ExportedTest, taken: Collection[str]) -> str:
    """Names a test after its decisions, as in `rejected_then_approved`."""
    name = "_then_".join(_slug(label) or "answered" for label in test.labels) or "no_decisions"
    name = name if len(name) <= _MAX_NAME else name.replace("_then_", "_")[:_MAX_NAME].rstrip("_")
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 2))
    return name if name not in taken else next(n for n in numbered if n not in taken)


def _slug(label: str) -> str:
    plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[a-z0-9]+", plain.lower()))


def file_text(exported_tests: dict[str, ExportedTest], test_file: Path) -> str:
    test_steps = [test_step for test in exported_tests.values() for test_step in test.test_steps]
    constants = Constants(
        ("QUESTION", test_step.question)
        if test_step.segment.move.decision
        else ("INPUT", test_step.segment.move.input)
        for test_step in test_steps
    )
    graphs: dict[str, str] = {}
    loads: list[str] = []
    tests: list[str] = []
    for name, test in exported_tests.items():
        arguments = _graph_arguments(test.launch, test_file.parent)
        if (key := repr(arguments)) not in graphs:
            graphs[key] = f"graph_{len(graphs) + 1}" if graphs else "graph"
            loads += call(0, f"{graphs[key]} = GraphUnderTest(", arguments)
        tests += ["", "", *_test(name, graphs[key], test, constants)]
    body = loads + constants.lines + tests
    names = "ANY, " * any(
        has_wildcard([test_step.question, test_step.state]) for test_step in test_steps
    )
    head = [
        '"""Exported by graphdebug. Model calls are replayed, and tools really run."""',
        "",
        f"from graphdebug.testing import {names}GraphUnderTest",
        "",
    ]
    launches = [test.launch for test in exported_tests.values()]
    own = {name for launch in launches for name in launch.secret_names} & referenced_names(body)
    if own:
        head.append("# Each of these credentials is a dummy, unless its variable is set:")
        head += [f"#   {SECRET_PREFIX}{name.upper()}" for name in sorted(own)]
    # A formatter would rewrap long text to its own line length, so it is switched off.
    if any(len(line) > WIDTH or line.endswith((": (", "=(", "  (")) for line in body):
        head.append("# fmt: off")
    return "\n".join([*head, *body, ""])


def _graph_arguments(launch: Launch, tests: Path) -> list[Item]:
    """Returns the arguments of GraphUnderTest. Paths are relative, so the project can be moved."""
    folder, target = Path(launch.folder), launch.target
    resolved = resolve_target(target, folder)
    where = resolved.location
    if where.file and not Path(where.file).is_relative_to(folder):
        folder = Path(where.root)
    if where.file or os.path.isabs(target):
        path, colon, name = os.path.expanduser(target).partition(":")
        target = os.path.relpath(os.path.join(launch.folder, path), folder) + colon + name
    items: list[Item] = [("", target), ("", Code("__file__"))]
    relative = os.path.relpath(folder.resolve(), tests.resolve())
    python = launch.python
    if resolved.is_sample or python == new_launch(target, Overrides(), folder).python:
        python = ""
    elif python and Path(python).is_relative_to(folder):
        python = os.path.relpath(python, folder)
    options = {
        "folder": "" if resolved.is_sample or relative == "." else relative,
        "python": python,
        "model": launch.model,
        "config": launch.config,
        "session": launch.session,
        "mode": "" if launch.is_first_release else launch.mode,
        "stream": launch.has_streamed and not launch.is_first_release,
    }
    items += [(f"{name}=", value) for name, value in options.items() if value]
    return items if launch.context is None else [*items, ("context=", launch.context)]


def _test(name: str, graph: str, test: ExportedTest, constants: Constants) -> Iterator[str]:
    yield f"def test_{name}():"
    for node in dict.fromkeys(each.node for each in test.recorded_calls if each.is_loose):
        remark = f"The prompt of {quoted(node)} differs between runs, so its reply is matched by"
        lead = f"{INDENT}# "
        yield from textwrap.wrap(
            f"{remark} node and occurrence.", WIDTH, initial_indent=lead, subsequent_indent=lead
        )
    first, *rest = test.test_steps
    recording: list[Item] = [("recording=", name)] if test.recorded_calls else []
    opening = [("", constants.name_or_value(first.segment.move.input)), *recording, *_steps(first)]
    yield from call(1, f"with {graph}.run(", opening, ") as run:")
    yield from _expectations(first)
    for test_step in rest:
        yield from _move(test_step, constants)
        yield from _expectations(test_step)


def _move(test_step: TestStep, constants: Constants) -> Iterator[str]:
    move = test_step.segment.move
    if decision := move.decision:
        question = [
            ("", decision.interrupt.path),
            ("", constants.name_or_value(test_step.question)),
        ]
        yield from call(2, "run.expect_question(", question)
        method, value = "answer", decision.answer
    elif move.changes:
        method, value = "edit", {_path_of(change): change.value for change in move.changes}
    else:
        method, value = "send", constants.name_or_value(move.input)
    yield ""
    yield from call(2, f"run.{method}(", [("", value), *_steps(test_step)])


def _expectations(test_step: TestStep) -> Iterator[str]:
    if test_step.segment.path:
        yield from call(2, "run.expect_path(", [("", node) for node in test_step.segment.path])
    if test_step.state is not MISSING:
        yield from call(2, "run.expect_done(", [("", test_step.state)])


def _steps(test_step: TestStep) -> list[Item]:
    return [] if test_step.segment.steps is None else [("steps=", test_step.segment.steps)]


def _path_of(change: Change) -> str:
    return ("/" if change.scope == "" else "") + format_path(change.path, change.scope)
