"""Drives a controller in this process, which is far quicker than a command for each move.

Tests take what they need of the debugger's internals from here, in the command's own terms.
"""

import contextlib
import re

import pytest

from graphdebug.core.calls import Stub
from graphdebug.core.errors import UsageError
from graphdebug.core.records import to_json
from graphdebug.debugger.lines.rerun import LineRerunner
from graphdebug.debugger.options import Options, Overrides
from graphdebug.debugger.parsing.edits import parse_assignment
from graphdebug.debugger.parsing.user_input import parse_user_input
from graphdebug.debugger.queries.calls import calls_of
from graphdebug.debugger.queries.replays import find_decision
from graphdebug.debugger.queries.report import branch_report, output_at
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.debugger.replay.trace import MOVES
from graphdebug.debugger.session.breakpoints import Breakpoint, Breakpoints
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.session.what_if import CallChange
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.store.store import Store


@contextlib.asynccontextmanager
async def controller_on(store, what, options=None, listener=None, *, folder=None, **overrides):
    """Opens a target in `folder`, or a stored branch such as "1.1"."""
    options, overrides = options or Options(), Overrides(**overrides)
    if re.fullmatch(r"\d+\.\d+", str(what)):
        ref = await store.resolve(str(what))
        controller = await Controller.open(store, ref, options, listener, overrides)
    else:
        controller = Controller(store, new_launch(str(what), overrides, folder), options, listener)
    async with controller:
        yield controller


@contextlib.asynccontextmanager
async def controller_with_database(database, *arguments, **keywords):
    """Opens a controller as `controller_on` does, with a store of its own on `database`."""
    async with (
        await Store.open(database) as store,
        controller_on(store, *arguments, **keywords) as controller,
    ):
        yield controller


def refused(match: str):
    """Expects an error with which a command would exit with 2."""
    return pytest.raises(UsageError, match=match)


def typed(text: str):
    """Returns an input or an answer as `--input` and `--answer` read it."""
    return parse_user_input(text)


async def edit(controller, *assignments: str) -> None:
    """Makes one edit of assignments, each written as for `--set`."""
    await controller.edit([parse_assignment(text, controller.head) for text in assignments])


async def decision_at(controller, number: int, branch: int = 1):
    """Returns the step of the pause before a decision, and the decision."""
    return await find_decision(controller.history, branch, number)


async def back_to_decision(controller, number: int, branch: int = 1):
    """Forks at the pause before a decision, as `replay --decision` does. Returns the decision."""
    step, decision = await decision_at(controller, number, branch)
    await controller.seek(branch, step, fork=True)
    return decision


def add_stub(controller, kind: str, name: str, action: str, value) -> None:
    controller.session.stubs.add(Stub(kind, name, action, value))


def break_at(controller, kind: str, subject: str, *, enabled: bool = True) -> None:
    """Makes this the controller's only breakpoint."""
    point = Breakpoint(kind, subject, enabled)
    controller.breakpoints = Breakpoints(controller.store, "graph", [point])


async def try_call(controller, number: int, **change) -> None:
    """Forks at a call with another `reply`, `model` or `system`, as `replay --call` does."""
    await controller.try_call(number, CallChange(**change))


async def report_of(controller, model_calls=None) -> dict:
    """Returns what `show --json` prints, at the head."""
    return await branch_report(controller.history, controller.branch, controller.head, model_calls)


def output_of(controller) -> str | None:
    return output_at(controller.head)


def edges_taken(controller) -> set[tuple[str, str]]:
    return totals_of(controller.head).edges_taken


async def listed_calls(controller, branch: int | None = None) -> list:
    """Returns the calls that `calls` lists, by default those of the controller's branch."""
    return await calls_of(controller.history, branch or controller.branch)


async def stored_events(controller, kind: str) -> list[dict]:
    """Returns the branch's events of one kind, as JSON."""
    stored = await controller.history.events(controller.branch)
    return [to_json(event) for _, event in stored if event.kind == kind]


async def steps_with_lines(controller, first: int = 0) -> list:
    """Returns the branch's checkpoints that ran code, which an input or an answer does not."""
    checkpoints = await controller.history.checkpoints(controller.branch, first)
    return [each for each in checkpoints if each.kind not in MOVES]


def line_rerunner(store) -> LineRerunner:
    return LineRerunner(store, Listener(), Overrides())
