"""Prints a branch's outcome as text."""

import json
import textwrap

from graphdebug.cli import terminal
from graphdebug.cli.next_commands import NextCommands
from graphdebug.core.calls import Held
from graphdebug.core.checkpoints import Checkpoint, Interrupt
from graphdebug.core.engine_specs import Capability
from graphdebug.core.prompting import question_text
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.debugger.forms import Form, hint
from graphdebug.debugger.queries.descriptions import (
    describe_held,
    describe_intent,
    describe_outcome,
    describe_place,
)
from graphdebug.debugger.queries.questions import form_of
from graphdebug.debugger.queries.report import output_at
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint, Ref

_MAX_VALUE = 4_000


def say_question(interrupt: Interrupt, form: Form, *, with_id: bool) -> None:
    name = f" (interrupt {interrupt.id})" if with_id else ""
    terminal.say()
    terminal.say(
        (f"◆ {describe_place(interrupt.path, interrupt.task)} asks", "bold"), (name, "dim")
    )
    say_value(question_text(interrupt.payload) if form.takes_line else interrupt.payload)
    if interrupt.unanswerable:
        terminal.say(f"It takes no answer: {interrupt.unanswerable}")
    else:
        terminal.say((f"Answer ({form.source}): ", "dim"), hint(form))


def say_value(value: Json, limit: int = _MAX_VALUE) -> None:
    """Prints an object with a line for each key, and any other value as it is."""
    items = value.items() if isinstance(value, dict) and value else [(None, value)]
    for key, item in items:
        text = item if isinstance(item, str) and item else json.dumps(item, ensure_ascii=False)
        if len(text) > limit:
            text = f"{text[:limit]}… [{len(text) - limit:,} more characters; --json has them]"
        label = "" if key is None else f"{one_line(key)}: "
        terminal.say(
            "  ", (label, "cyan"), textwrap.indent(text, "    " if label else "  ").lstrip(" ")
        )


async def say_outcome(
    history: History,
    ref: Ref,
    loaded: LoadedCheckpoint,
    commands: NextCommands,
    *,
    questions: bool = True,
    error: bool = False,
) -> None:
    """Prints where a branch's tip is, and the ways on. With `error`, a hold goes to stderr."""
    checkpoint, standing = loaded.checkpoint, await history.standing(ref.branch)
    if standing.is_running:
        terminal.say("\n", (f"Another command is running {ref}", "bold"), ". Wait for it to end.")
        return
    graph = await history.graph(checkpoint.code)
    can_stub = not graph.lacks(Capability.STUB_CODE)
    if checkpoint.held:
        _say_held(ref, checkpoint.held, commands, error=error, can_stub=can_stub)
        return
    for interrupt in checkpoint.interrupts if questions else ():
        form = await form_of(history, checkpoint, interrupt)
        say_question(interrupt, form, with_id=len(checkpoint.interrupts) > 1)
    terminal.say()
    for intent in standing.intents:
        terminal.say((describe_intent(intent), "yellow"))
    outcome = f"{ref} {describe_outcome(checkpoint)}"
    if unsettled := next((each for each in standing.intents if not each.has_result), None):
        if checkpoint.status == "stopped":
            outcome = f"{ref} was stopped in {one_line(unsettled.node or 'a step')}"
        terminal.say((outcome, "bold"), ". See whether it has written, and then:")
        _say_ways_on(
            ref, unsettled.tool or unsettled.node, commands, error=False, can_stub=can_stub
        )
    else:
        terminal.say((outcome, "bold"), _what_next(ref, loaded, commands))
    if graph.left_out:
        terminal.say((f"With --main, {graph.left_out}.", "yellow"))
    if len(versions := totals_of(loaded).versions) > 1:
        terminal.say((f"It spans {len(versions)} versions of the code.", "yellow"))


def say_output(loaded: LoadedCheckpoint) -> None:
    if output := output_at(loaded):
        terminal.say()
        terminal.say(output)
    elif loaded.checkpoint.status == "done":
        terminal.say()
        say_value(loaded.state, 400)


def say_failure(checkpoint: Checkpoint) -> None:
    if failure := checkpoint.failure:
        if failure.traceback:
            terminal.say(failure.traceback, error=True)
        terminal.say(("graphdebug: ", "red"), str(failure), error=True)


def _say_held(ref: Ref, held: Held, commands: NextCommands, *, error: bool, can_stub: bool) -> None:
    lines, why = describe_held(held)
    place = f" at {one_line(held.name)}" if held.name else ", outside any node"
    terminal.say("\n", (f"{ref} is held{place}", "bold"), error=error)
    for line in lines:
        terminal.say("  ", (line, "yellow"), error=error)
    if held.is_at_breakpoint:
        terminal.say(f"Continue with: {commands.command('resume', ref)}", error=error)
    else:
        terminal.say(why, error=error)
        _say_ways_on(
            ref, held.name, commands, error=error, can_stub=can_stub, can_pretend=held.can_pretend
        )


def _say_ways_on(
    ref: Ref,
    name: str,
    commands: NextCommands,
    *,
    error: bool,
    can_stub: bool,
    can_pretend: bool = False,
) -> None:
    ways = {}
    if can_pretend:
        ways["Pretend it wrote"] = commands.command("resume", ref, "--pretend")
    if name and can_stub:
        ways["Give it a result"] = commands.command("resume", ref, "--stub", f"{name}=V")
        ways["Make it fail"] = commands.command("resume", ref, "--fail", f"{name}=TEXT")
    if name:
        ways["Let it write"] = commands.command("resume", ref, "--allow", name)
    ways["Let all write"] = commands.command("resume", ref, "--yes", without="dry_run")
    for purpose, command in ways.items():
        terminal.say(f"  {purpose + ':':<18}{command}", error=error)


def _what_next(ref: Ref, loaded: LoadedCheckpoint, commands: NextCommands) -> str:
    checkpoint, command = loaded.checkpoint, commands.command
    match checkpoint.status:
        case "paused" if not all(each.unanswerable for each in checkpoint.interrupts):
            many = ". --answer-all answers them together" if len(checkpoint.interrupts) > 1 else ""
            return f"{many}. Answer with: {command('resume', ref, '--answer', 'V')}"
        case "paused" if any(each.needs_edit for each in checkpoint.interrupts):
            return f". {commands.edit_at(ref, checkpoint.step)}"
        case "failed" if checkpoint.failure and checkpoint.failure.code:
            return f". To let it go out: {command('resume', ref, without='offline')}"
        case "failed":
            return f". Retry with: {command('resume', ref)}"
        case "stopped" if checkpoint.static_pause:
            update = command("resume", ref, "--update", "V")
            return f". Continue with: {command('resume', ref)}\nOr update the state: {update}"
        case "stopped":
            return f". Continue with: {command('resume', ref)}"
        case "done" if decisions := totals_of(loaded).decisions:
            replay = command("replay", ref, "--decision", decisions, "--answer", "V")
            return f". Try another answer: {replay}"
    return "."
