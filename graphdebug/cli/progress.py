"""Prints a run's events as they happen."""

import sys

from graphdebug.cli import terminal
from graphdebug.core.errors import UsageError
from graphdebug.core.events import Event, NoticeEvent, PrintEvent, WarningEvent
from graphdebug.core.launch import Launch
from graphdebug.core.limits import MAX_LINE
from graphdebug.core.text import one_line
from graphdebug.debugger.queries.descriptions import describe_event, describe_foreign_run
from graphdebug.debugger.session.listener import Listener
from graphdebug.store.model import LoadedCheckpoint

_STYLES = {"node": "green", "error": "red", "warning": "yellow", "notice": "yellow"}
_WIDTH = 160
_RESULTS = ("input", "node", "decision", "edit")
"""These are printed only once they are stored."""


class Progress(Listener):
    def __init__(self, *, quiet: bool) -> None:
        """With `quiet`, stdout is left for a report, and warnings and prints go to stderr."""
        self._quiet = quiet

    def on_event(self, event: Event) -> None:
        if isinstance(event, WarningEvent | NoticeEvent):
            terminal.warn(describe_event(event, 400))
        elif self._quiet and isinstance(event, PrintEvent):
            terminal.say(event.text, error=True)
        elif not self._quiet and event.kind not in ("token", "interrupt", "error", *_RESULTS):
            say_event(event)

    def on_checkpoint(self, loaded: LoadedCheckpoint, events: list[Event]) -> None:
        for event in events:
            if event.kind in _RESULTS and not self._quiet:
                say_event(event)

    def on_answer_warning(self, text: str) -> None:
        terminal.warn(text)

    async def on_foreign_run(self, launch: Launch) -> bool:
        return approve_foreign_run(launch, may_ask=not self._quiet)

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


def approve_foreign_run(launch: Launch, *, may_ask: bool) -> bool:
    """Names what a run from elsewhere starts. Returns True if the user was asked, and agreed."""
    terminal.warn(describe_foreign_run(launch))
    if not (may_ask and terminal.is_interactive()):
        return False
    if not terminal.confirm("Run it?"):
        raise UsageError("nothing was run. The show command reads a run without its code")
    return True


def say_event(event: Event, prefix: str = "") -> None:
    node = f"{one_line(event.node)}  " if event.node else ""
    text = describe_event(event, MAX_LINE if isinstance(event, PrintEvent) else _WIDTH)
    kind = (f"{event.kind:<9} ", _STYLES.get(event.kind, "cyan"))
    terminal.say((prefix, "dim"), kind, (node, "bold"), text)
