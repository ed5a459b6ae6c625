"""Prints a branch's outcome as text."""

import json
import textwrap

from graphdebug.cli import terminal
from graphdebug.cli.next_commands import NextCommands
from graphdebug.core.checkpoints import Checkpoint, Interrupt
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.debugger.forms import Form, hint
from graphdebug.debugger.queries.descriptions import describe_outcome, describe_place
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
    say_value(interrupt.payload)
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
        terminal.say("  ", (label, "cyan"), textwrap.indent(text, "    ").lstrip(" "))


async def say_outcome(
    history: History,
    ref: Ref,
    loaded: LoadedCheckpoint,
    commands: NextCommands,
    *,
    questions: bool = True,
) -> None:
    checkpoint = loaded.checkpoint
    for interrupt in checkpoint.interrupts if questions else ():
        form = await form_of(history, checkpoint, interrupt)
        say_question(interrupt, form, with_id=len(checkpoint.interrupts) > 1)
    terminal.say()
    terminal.say(
        (f"{ref} {describe_outcome(checkpoint)}", "bold"), _what_next(ref, loaded, commands)
    )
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
    if checkpoint.held:
        terminal.warn(f"held {checkpoint.held}")


def _what_next(ref: Ref, loaded: LoadedCheckpoint, commands: NextCommands) -> str:
    checkpoint, command = loaded.checkpoint, commands.command
    match checkpoint.status:
        case "paused" if not all(each.unanswerable for each in checkpoint.interrupts):
            many = ". --answer-all answers them together" * (len(checkpoint.interrupts) > 1)
            return f"{many}. Answer with: {command('resume', ref, '--answer', 'V')}"
        case "paused" if any(each.needs_edit for each in checkpoint.interrupts):
            return f". {commands.edit_at(ref, checkpoint.step)}"
        case "failed":
            return f". Retry with: {command('resume', ref)}"
        case "stopped" if held := checkpoint.held:
            name = held.tool or held.node
            stub = command("resume", ref, "--stub", f"{name}=V")
            allow = command("resume", ref, "--allow", name)
            return f". Give it a result: {stub}\nOr really run it: {allow}"
        case "stopped" if checkpoint.static_pause:
            update = command("resume", ref, "--update", "V")
            return f". Continue with: {command('resume', ref)}\nOr update the state: {update}"
        case "stopped":
            return f". Continue with: {command('resume', ref)}"
        case "done" if decisions := totals_of(loaded).decisions:
            replay = command("replay", ref, "--decision", decisions, "--answer", "V")
            return f". Try another answer: {replay}"
    return "."
