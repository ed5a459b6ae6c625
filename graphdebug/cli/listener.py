"""Prints a run's events as they happen, and asks the controller's questions at the terminal."""

import sys
from collections.abc import Iterator
from itertools import takewhile

from graphdebug.cli import terminal
from graphdebug.core.chat import calls_in, content_text, conversation_key, message_type, unusual_end
from graphdebug.core.errors import UsageError
from graphdebug.core.events import (
    Event,
    ModelEvent,
    NodeEvent,
    NoticeEvent,
    PrintEvent,
    WarningEvent,
)
from graphdebug.core.launch import Launch
from graphdebug.core.limits import MAX_LINE
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.debugger.parsing.user_input import read_user_input
from graphdebug.debugger.queries.descriptions import (
    describe_event,
    describe_foreign_run,
    describe_place,
)
from graphdebug.debugger.queries.questions import rejected_calls
from graphdebug.debugger.session.listener import Listener, PendingWrite, WriteChoice
from graphdebug.store.model import LoadedCheckpoint

_STYLES = {"node": "green", "error": "red", "warning": "yellow", "notice": "yellow"}
_STYLES |= {"retry": "yellow", "dropped": "yellow", "held": "yellow"}
_WIDTH = 160
_NOT_PRINTED = ("token", "task", "interrupt", "error")
_RESULTS = ("input", "node", "decision", "edit")
"""These are printed only once they are stored."""


class TerminalListener(Listener):
    def __init__(self, *, quiet: bool, trusts: bool = False) -> None:
        """With `quiet`, stdout is left for a report, and warnings and prints go to stderr.

        With `trusts`, someone else's run starts without a question.
        """
        self._quiet, self._trusts = quiet, trusts
        self._skipped: set[str] = set()
        self._rejected: list[str] = []
        """The tools that have been rejected since the last model call."""

    def on_event(self, event: Event) -> None:
        if isinstance(event, WarningEvent | NoticeEvent):
            terminal.warn(describe_event(event, 400))
        elif self._quiet and isinstance(event, PrintEvent):
            terminal.say(event.text, error=True)
        elif not self._quiet and event.kind not in (*_NOT_PRINTED, *_RESULTS):
            say_event(event)

    def on_checkpoint(self, loaded: LoadedCheckpoint, events: list[Event]) -> None:
        self._rejected += [name for name, _ in rejected_calls(loaded.checkpoint)]
        for event in events:
            if isinstance(event, ModelEvent):
                self._rejected.clear()
            if event.kind in _RESULTS and not self._quiet:
                say_event(event)
                if isinstance(event, NodeEvent):
                    for remark in _remarks_on(event.update, self._rejected):
                        terminal.say((f"{'':<10}{one_line(remark, _WIDTH)}", "yellow"))

    def on_answer_warning(self, text: str) -> None:
        terminal.warn(text)

    def on_skipped_write(self, name: str) -> None:
        if name not in self._skipped:
            self._skipped.add(name)
            terminal.warn(
                f"{one_line(name) or 'a hook'} wrote nothing, and got last time's reply."
                " Only a live branch writes unasked; --yes lets a re-run write"
            )

    async def on_foreign_run(self, launch: Launch) -> None:
        if self._trusts:
            return
        if self._quiet or not terminal.is_interactive():
            await super().on_foreign_run(launch)
        terminal.warn(describe_foreign_run(launch))
        if not terminal.confirm("Run it?"):
            raise UsageError("nothing was run. The show command reads a run without its code")

    async def on_pending_write(self, pending: PendingWrite) -> WriteChoice:
        return _ask_about(pending)

    async def on_console(self, text: str) -> str | None:
        if not (sys.stdin and sys.stdin.isatty()):
            terminal.warn("a node called breakpoint(), and pdb has no terminal here. Continuing")
            return None
        output, _, prompt = text.rpartition("\n")
        self.on_console_closed(output)
        return terminal.ask(prompt)

    def on_console_closed(self, text: str) -> None:
        if text.strip() and sys.stdin and sys.stdin.isatty():
            terminal.say(text.rstrip("\n"), error=True)


def _remarks_on(update: Json, rejected: list[str]) -> Iterator[str]:
    """Yields an update's failures, reasoning and broken calls, which its line may cut off."""
    key = conversation_key(update) if isinstance(update, dict) else None
    turn = takewhile(
        lambda m: message_type(m) in ("ai", "tool"), reversed(update[key] if key else [])
    )
    for message in reversed(list(turn)):
        if message.get("status") == "error":
            name = message.get("name") or "a tool"
            ending = "was rejected" if name in rejected else "failed"
            yield f"{name} {ending}: {content_text(message['content'])}"
        if reasoning := message.get("reasoning"):
            yield f"reasoning: {reasoning}"
        for call in calls_in(message, "invalid_tool_calls"):
            yield f"broken call of {call.get('name')}: {call.get('args')} ({call.get('error')})"
        if reason := unusual_end(message):
            yield f"finish reason: {reason}"


def say_event(event: Event, prefix: str = "") -> None:
    node = f"{describe_place(event.node, event.task)}  " if event.node else ""
    text = describe_event(event, MAX_LINE if isinstance(event, PrintEvent) else _WIDTH)
    kind = (f"{event.kind:<9} ", _STYLES.get(event.kind, "cyan"))
    terminal.say((prefix, "dim"), kind, (node, "bold"), text)


def _ask_about(pending: PendingWrite) -> WriteChoice:
    """Returns the user's choice about a call. Leaving the prompt holds it."""
    choices = pending.choices()
    terminal.say()
    terminal.say((f"◆ About to run {pending}", "bold"))
    terminal.say(f"  {one_line(pending.reason[0].upper() + pending.reason[1:], 600)}.")
    for shown in pending.write:
        terminal.say("  ", (shown, "yellow"))
    for key, (_, text) in choices.items():
        terminal.say("  ", (key, "cyan"), f"  {text}")
    terminal.say(("  A capital letter holds for the rest of this run. /exit stops here.", "dim"))
    while (line := terminal.ask(f"{'/'.join(choices)}> ")) is not None and line.strip() != "/exit":
        if (key := line.strip()).lower() not in choices:
            continue
        choice = WriteChoice(choices[key.lower()][0], is_lasting=key.isupper())
        if choice.action not in ("return", "fail"):
            return choice
        if typed := terminal.ask("its result> " if choice.action == "return" else "its error> "):
            try:
                value = typed if choice.action == "fail" else read_user_input(typed).value
                return pending.checked(choice._replace(value=value))
            except UsageError as error:
                terminal.complain(error.message)
    return WriteChoice("hold")
