"""Run one stored step or tool call again, and print your lines with the values that each set.

It is dry and offline: nothing is paid for or written, and no branch is added.
"""

import argparse

from graphdebug.cli import options, statuses, terminal
from graphdebug.cli.listener import TerminalListener
from graphdebug.core.events import ToolEvent
from graphdebug.core.paths import MISSING
from graphdebug.core.text import one_line, plural
from graphdebug.core.values import Json
from graphdebug.debugger.lines import origins, words
from graphdebug.debugger.lines.model import Line
from graphdebug.debugger.lines.origins import assignments_of
from graphdebug.debugger.lines.rerun import LineRerunner
from graphdebug.debugger.lines.step import StepLines
from graphdebug.debugger.options import Overrides
from graphdebug.debugger.queries.calls import calls_of, numbered
from graphdebug.store.store import Store

EXAMPLE = """\
graphdebug lines last --step 4
graphdebug lines 3.2 --call 7 --find 65.0 --json"""

_WIDTH = 160
_MAX_INDENT = 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ref", metavar="REF", help=options.REF_HELP)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--step", metavar="N", type=options.whole_number, help="that step")
    what.add_argument(
        "--call",
        metavar="N",
        type=options.positive,
        help="that tool call, or the step of any other call, as `calls` numbers them",
    )
    parser.add_argument(
        "--find", metavar="TEXT", help="only the lines that set a value with TEXT, earliest first"
    )
    options.add_python(parser)
    options.add_trust(parser)
    options.add_database(parser)


async def run(arguments: argparse.Namespace) -> int:
    async with await Store.open(options.database_of(arguments), create=False) as store:
        ref, step, tool = await store.resolve(arguments.ref), arguments.step, None
        if arguments.call:
            call = numbered(await calls_of(store.history(ref.run), ref.branch), arguments.call, ref)
            step, tool = call.step, call.event if isinstance(call.event, ToolEvent) else None
        listener = TerminalListener(quiet=arguments.json, trusts=arguments.trust)
        async with LineRerunner(store, listener, Overrides(arguments.python or "")) as rerunner:
            found = await rerunner.run(ref, step, tool)
    if arguments.find is None:
        lines = list(found.lines)
    else:
        lines = [change.note.line for change in origins.find(found.lines, arguments.find)]
    if arguments.json:
        terminal.say_json(_as_json(found, lines))
    else:
        _say_lines(found, lines, arguments.find)
    return statuses.OK


def _as_json(found: StepLines, lines: list[Line]) -> Json:
    return {
        "branch": str(found.ref),
        "step": found.step,
        "same": not found.difference,
        "difference": found.difference or None,
        "code_changed": found.has_new_code,
        "held": found.end.held and found.end.held.report(),
        "skipped": found.lines.skipped,
        "notes": found.remarks(),
        "lines": [_line_as_json(found, line) for line in lines],
    }


def _line_as_json(found: StepLines, line: Line) -> Json:
    statement, raised = line.statement, line.note_of("raised")
    calls = [
        {"kind": call.type, "name": call.name, "source": call.source, "writes": call.writes} | parts
        for call, parts in found.calls_at(line)
    ]
    rare = {"calls": calls, "raised": raised and words.describe_raised(raised, 2_000)}
    return {
        "number": line.index + 1,
        "file": statement.file,
        "line": statement.line,
        "function": statement.function,
        "depth": line.depth,
        "lane": words.describe_lane(line),
        "text": line.text,
        "set": {
            c.name: "<removed>" if c.value is MISSING else c.value for c in assignments_of(line)
        },
    } | {key: value for key, value in (rare | {"cut": line.cut}).items() if value}


def _say_lines(found: StepLines, lines: list[Line], wanted: str | None) -> None:
    count = plural(len(found.lines), "line")
    ending = "" if found.difference else ", and it ends as the stored one did"
    terminal.say((one_line(f"{found.ref} step {found.step}: {found.title}", _WIDTH), "bold"))
    terminal.say(f"A dry re-run of {count}{ending}.")
    for remark in found.remarks():
        terminal.say((f"{remark}.", "yellow"))
    if not found.lines:
        terminal.say("None of your own code ran in it.")
    elif wanted is not None and not lines:
        terminal.say(f"No line sets a value that has {one_line(wanted)!r}.")
    width = max((len(words.describe_position(line)) for line in lines), default=0)
    last: Line | None = None
    for line in lines:
        if not last or last.lane is not line.lane:
            terminal.say("\n", (words.describe_lane(line), "bold"))
        indent = "  " * min(line.depth, _MAX_INDENT)
        margin = f"{line.index + 1:>6}  {words.describe_position(line):<{width}}  {indent}"
        terminal.say((margin, "dim"), one_line(line.text, _WIDTH))
        details = [(words.describe_call(each, _WIDTH), "cyan") for each in found.calls_at(line)]
        details += [
            (words.describe_assignment(each, _WIDTH), "green") for each in assignments_of(line)
        ]
        if raised := line.note_of("raised"):
            details.append((words.describe_raised(raised, _WIDTH), "red"))
        if line.cut and not (last and last.cut == line.cut):
            details.append((words.CUTS[line.cut], "yellow"))
        for text, style in details:
            terminal.say(" " * len(margin), (f"  → {text}", style))
        last = line
