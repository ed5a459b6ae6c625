"""Generates the text of a test file."""

import itertools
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
from graphdebug.core.text import listing
from graphdebug.core.values import Json, same
from graphdebug.debugger.export.expectations import wildcards_in
from graphdebug.debugger.export.literals import (
    INDENT,
    WIDTH,
    Code,
    Item,
    call_lines,
    collection_lines,
    quoted,
)
from graphdebug.debugger.export.trial import ExportedTest, TestStep, project_folder
from graphdebug.debugger.options import Options, Overrides
from graphdebug.debugger.playback.patterns import Like
from graphdebug.debugger.playback.recordings import split_at_folder
from graphdebug.debugger.queries.descriptions import describe_stub
from graphdebug.debugger.remote.credentials import SECRET_PREFIX
from graphdebug.debugger.replay.trace import stubbed_failure
from graphdebug.debugger.targets.environment import given_env_files
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.debugger.targets.targets import path_from, resolve_target

_MAX_NAME = 64
_MAX_REPEATED = 50


class _Constants:
    def __init__(self, uses: Iterable[tuple[str, Json]], folder: Path) -> None:
        """Makes a constant of each long value that is used more than once.

        Each use comes with a name for the constant. A name that is taken gets a number.
        """
        self.lines: list[str] = []
        self.names_folder = False
        self.folder = folder
        self._names: dict[str, Code] = {}
        long = [
            (name, text, value)
            for name, value in uses
            if isinstance(value, dict | list) and len(text := repr(value)) > _MAX_REPEATED
        ]
        counts = Counter(text for _, text, _ in long)
        numbers = Counter[str]()
        for name, text, value in long:
            if counts[text] > 1 and text not in self._names:
                numbers[name] += 1
                self._names[text] = Code(f"{name}_{numbers[name]}" if numbers[name] > 1 else name)
                lead = f"{self._names[text]} = "
                self.lines += ["", *collection_lines(0, lead, self.portable(value), "")]

    def name_or_value(self, value: Json) -> Json:
        """Returns the name of the value's constant if it has one, else the value."""
        return self._names.get(repr(value)) or self.portable(value)

    def portable(self, value: Json) -> Json:
        """Returns the value with the constant FOLDER wherever it names the project's folder."""
        if isinstance(value, dict):
            return {key: self.portable(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.portable(item) for item in value]
        if type(value) is not str or len(texts := split_at_folder(value, str(self.folder))) == 1:
            return value
        self.names_folder = True
        terms = [term for text in texts for term in ("FOLDER", quoted(text))][1:]
        return Code(" + ".join(term for term in terms if term != '""'))


def name_for(test: ExportedTest, taken: Collection[str]) -> str:
    """Names a test after its decisions, as in `rejected_then_approved`."""
    slugs = [_slug(label) or "answered" for label in test.labels]
    name = "_then_".join(slugs) or "no_decisions"
    if len(name) > _MAX_NAME:
        runs = ((slug, len(list(run))) for slug, run in itertools.groupby(slugs))
        name = "_then_".join(f"{slug}_x{count}" if count > 1 else slug for slug, count in runs)
    name = name if len(name) <= _MAX_NAME else name.replace("_then_", "_")[:_MAX_NAME].rstrip("_")
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 2))
    return name if name not in taken else next(n for n in numbered if n not in taken)


def _slug(label: str) -> str:
    plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[a-z0-9]+", plain.lower()))


def file_text(exported_tests: dict[str, ExportedTest], test_file: Path) -> str:
    test_steps = [test_step for test in exported_tests.values() for test_step in test.test_steps]
    folder = project_folder(next(iter(exported_tests.values())).launch)
    uses = [
        ("QUESTION", test_step.question) if move.decision else ("INPUT", move.input)
        for test_step in test_steps
        if (move := test_step.segment.move)
    ]
    constants = _Constants(uses, folder)
    graphs: dict[str, str] = {}
    loads: list[str] = []
    tests: list[str] = []
    launch = None
    for name, test in exported_tests.items():
        if test.launch != launch:  # The tests of one run mostly share it.
            launch, arguments = test.launch, _graph_arguments(test.launch, test_file.parent)
        if (key := repr(arguments)) not in graphs:
            graphs[key] = f"graph_{len(graphs) + 1}" if graphs else "graph"
            loads += call_lines(
                0,
                f"{graphs[key]} = GraphUnderTest(",
                [(k, constants.portable(v)) for k, v in arguments],
            )
        tests += ["", "", *_test(name, graphs[key], test, constants)]
    body = loads + constants.lines + tests
    return "\n".join([*_head(exported_tests, test_file, constants, body), *body, ""])


def _head(
    exported_tests: dict[str, ExportedTest], test_file: Path, constants: _Constants, body: list[str]
) -> list[str]:
    """Returns the docstring, the imports and the comments that the lines of `body` need."""
    test_steps = [step for test in exported_tests.values() for step in test.test_steps]
    found = list(
        wildcards_in([[each.question, each.state, each.added, each.writes] for each in test_steps])
    )
    names = ["ANY", "GraphUnderTest"] if found else ["GraphUnderTest"]
    if any(isinstance(each, Like) for each in found):
        names.append("Like")
    head = [*_docstring(exported_tests.values()), ""]
    if constants.names_folder:
        head += ["from pathlib import Path", ""]
    head += [f"from graphdebug.testing import {', '.join(names)}", ""]
    if constants.names_folder:
        relative = quoted(os.path.relpath(constants.folder.resolve(), test_file.parent.resolve()))
        head += [f"FOLDER = str((Path(__file__).parent / {relative}).resolve())", ""]
    launches = [test.launch for test in exported_tests.values()]
    own = {name for launch in launches for name in launch.secret_names} & referenced_names(body)
    if own:
        head.append("# Each of these credentials is a dummy, unless its variable is set:")
        head += [f"#   {SECRET_PREFIX}{name.upper()}" for name in sorted(own)]
    # A formatter would rewrap long text to its own line length, so it is switched off.
    if any(len(line) > WIDTH or line.endswith((": (", "=(", "  (")) for line in body):
        head.append("# fmt: off")
    return head


def _docstring(tests: Iterable[ExportedTest]) -> list[str]:
    allowed = sorted({name for test in tests for name in test.options.policy.allowed})
    if not allowed:
        return ['"""Exported by graphdebug. Model calls are replayed, and so is each write."""']
    names = quoted(listing(allowed))[1:-1]
    verb = "write" if allowed[1:] else "writes"
    first = f'"""Exported by graphdebug. In each run, {names} really {verb}.'
    return [first, "", "Model calls and the other writes are replayed.", '"""']


def own_interpreter(launch: Launch) -> str:
    """Returns the interpreter that a run was given, if a test would not pick it by itself."""
    default = new_launch(launch.target, Overrides(), Path(launch.folder)).python
    return "" if launch.python == default else launch.python


def _graph_arguments(launch: Launch, tests: Path) -> list[Item]:
    """Returns the arguments of GraphUnderTest. Paths are relative, so the project can be moved."""
    folder, target = project_folder(launch), launch.target
    resolved = resolve_target(target, Path(launch.folder))
    if resolved.location.file or os.path.isabs(target):
        path, colon, name = target.partition(":")
        target = os.path.relpath(path_from(Path(launch.folder), path), folder) + colon + name
    items: list[Item] = [("", target), ("", Code("__file__"))]
    relative = os.path.relpath(folder.resolve(), tests.resolve())
    python = "" if resolved.is_sample else own_interpreter(launch)
    env_files = [os.path.relpath(file, folder) for file in given_env_files(launch, resolved)]
    options = {
        "folder": "" if (resolved.is_sample and not env_files) or relative == "." else relative,
        "python": os.path.relpath(python, folder) if Path(python).is_relative_to(folder) else "",
        "model" if launch.model_is_pinned else "default_model": launch.model,
        "config": launch.config,
        "rewind": list(launch.rewound),
        "session": launch.session,
        "mode": "" if launch.mode == "auto" else launch.mode,
        "stream": launch.has_streamed,
        "context_from": launch.context_from,
        "env_file": env_files[0] if len(env_files) == 1 else env_files,
    }
    items += [(f"{name}=", value) for name, value in options.items() if value]
    if script := launch.script:
        items += [("script=" if script.is_whole else "main=", list(script.arguments))]
        if script.line is not None:
            items.append(("script_input=", script.line))
    return items if launch.context is None else [*items, ("context=", launch.context)]


def _test(name: str, graph: str, test: ExportedTest, constants: _Constants) -> Iterator[str]:
    yield f"def test_{name}():"
    lead = f"{INDENT}# "
    for remark in _remarks(test):
        yield from textwrap.wrap(remark, WIDTH, initial_indent=lead, subsequent_indent=lead)
    first, *rest = test.test_steps
    settings = [*_steps(first), *_run_options(test.options, constants)]
    if move := first.segment.move:
        recording: list[Item] = [("recording=", name)] if test.recording.calls else []
        given = [] if test.launch.is_whole_script else [("", constants.name_or_value(move.input))]
        opening = [*given, *recording, *settings]
        yield from call_lines(1, f"with {graph}.run(", opening, ") as run:")
    else:
        yield from call_lines(1, f"with {graph}.run_from(", [("", name), *settings], ") as run:")
    pins_writes = test.options.policy.pretend
    yield from _expectations(first, pins_writes=pins_writes)
    for test_step in rest:
        yield from _move(test_step, constants)
        yield from _expectations(test_step, pins_writes=pins_writes)
    if test.broken:
        yield f"{INDENT * 2}# The branch broke a condition, so its other values are not expected."
        yield f"{INDENT * 2}run.expect_done()"
    end = test.test_steps[-1].segment.end
    if end.failure:
        yield from call_lines(
            2, "run.expect_failure(", [("", end.failure.node), ("", stubbed_failure(end))]
        )
        return
    for condition in test.launch.conditions:
        yield from call_lines(2, "run.expect_true(", [("", condition)])


def _remarks(test: ExportedTest) -> Iterator[str]:
    if "" in test.from_thread:
        yield (
            "Model replies come from an imported thread, which holds no prompts. They are matched"
            " by the prompts that the code made when this test was exported."
        )
    if tools := [quoted(name) for name in test.from_thread if name]:
        yield f"Results of {listing(tools)} come from an imported thread, as stubs."
    for node in dict.fromkeys(each.node for each in test.recording.calls if each.is_loose):
        remark = f"The prompt of {quoted(node)} differs between runs, so its reply is matched by"
        yield f"{remark} node and occurrence."
    for stub in test.recorded_stubs:
        yield f"A stub in its recording: {describe_stub(stub)}"


def _move(test_step: TestStep, constants: _Constants) -> Iterator[str]:
    move = test_step.segment.move
    assert move, "only a test's first step may have none"
    options: dict[str, Json] = {}
    if decision := move.decision:
        options = {"goto": decision.goto, "update": constants.portable(decision.update)}
        question = [
            ("", decision.interrupt.path),
            ("", constants.name_or_value(test_step.question)),
        ]
        yield from call_lines(2, "run.expect_question(", question)
        method, value = "answer", constants.portable(decision.answer)
        if move.more_decisions:
            answers = [constants.portable(each.answer) for each in move.decisions]
            answers = answers[:1] if all(same(each, value) for each in answers) else answers
            yield ""
            yield from call_lines(
                2, "run.answer_all(", [*(("", a) for a in answers), *_steps(test_step)]
            )
            return
    elif update := move.update:
        method, value = "update", constants.portable(update.values)
        options = {"as_node": update.as_node}
    elif move.changes and move.changes[0].removes:
        method, value = "remove", _path_of(move.changes[0])
    elif move.changes:
        method, value = "edit", constants.portable({_path_of(c): c.value for c in move.changes})
    else:
        method, value = "send", constants.name_or_value(move.input)
        options = {"skip_question": move.skips_question}
    given = [(f"{name}=", option) for name, option in options.items() if option]
    yield ""
    yield from call_lines(2, f"run.{method}(", [("", value), *given, *_steps(test_step)])


def _expectations(test_step: TestStep, *, pins_writes: bool) -> Iterator[str]:
    if test_step.segment.path:
        yield from call_lines(
            2, "run.expect_path(", [("", node) for node in test_step.segment.path]
        )
    if pins_writes:
        yield from call_lines(2, "run.expect_writes(", [("", write) for write in test_step.writes])
    if test_step.added is not None:
        changed: list[Item] = [("", test_step.state)] if test_step.state else []
        added: list[Item] = [("added=", test_step.added)] if test_step.added else []
        yield from call_lines(2, "run.expect_turn(", changed + added)
    elif test_step.state is not MISSING:
        yield from call_lines(2, "run.expect_done(", [("", test_step.state)])


def _run_options(options: Options, constants: _Constants) -> list[Item]:
    given = {
        "pretend": options.policy.pretend,
        "allow": list(options.policy.allowed),
        "stubs": constants.portable(dict(options.stubs)),
        "fails": dict(options.fails),
    }
    return [(f"{name}=", value) for name, value in given.items() if value]


def _steps(test_step: TestStep) -> list[Item]:
    return [] if test_step.segment.steps is None else [("steps=", test_step.segment.steps)]


def _path_of(change: Change) -> str:
    return ("/" if change.scope == "" else "") + format_path(change.path, change.scope)
