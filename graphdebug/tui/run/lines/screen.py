"""Moves through a step's recorded lines. Only a reload runs anything."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Static

from graphdebug.core.errors import Stopped, UsageError
from graphdebug.core.events import ModelEvent
from graphdebug.core.text import one_line
from graphdebug.debugger.lines import origins, words
from graphdebug.debugger.lines.model import Line, Lines
from graphdebug.debugger.lines.origins import Assignment
from graphdebug.debugger.lines.step import STOPPED, StepLines
from graphdebug.tui.dialogs import Picker, Viewer
from graphdebug.tui.keyboard import Input
from graphdebug.tui.render.events import event_lines
from graphdebug.tui.render.values import exact_text, heading, value_lines
from graphdebug.tui.run.lines.frames import LocalsPane, StackPane
from graphdebug.tui.run.lines.source import SourcePane
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.keybar import KeyBar
from graphdebug.tui.widgets.rows import Item
from graphdebug.tui.widgets.status_line import StatusLine

_hidden = partial(Binding, show=False)


class LinesScreen(Screen[None]):
    DEFAULT_CSS = """
    LinesScreen {
        #heading { height: 1; padding: 0 1; background: $panel; }
        #heading { text-wrap: nowrap; text-overflow: ellipsis; }
        #remarks { height: auto; max-height: 3; padding: 0 1; }
        #body, SourcePane, LocalsPane, StackPane { height: 1fr; width: 1fr; }
        #frames { layout: horizontal; height: 35%; }
        LocalsPane { width: 5fr; }
        StackPane { width: 2fr; }
        KeyBar { dock: bottom; }
        &.-wide {
            #body { layout: horizontal; }
            SourcePane { width: 2fr; }
            #frames { layout: vertical; height: 1fr; width: 1fr; }
            LocalsPane, StackPane { width: 1fr; }
            LocalsPane { height: 3fr; }
        }
    }
    """
    AUTO_FOCUS = ""
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]
    BINDINGS = [
        Binding(
            "w",
            "where_from",
            "Where from",
            tooltip="Go to the line that set the marked value, and then to what that line read.",
        ),
        Binding("e", "edit", "Edit", tooltip="Open $EDITOR at this line."),
        Binding("R", "reload", "Reload", tooltip="Run the step again, on the code as it is now."),
        _hidden("slash", "search", "Search", tooltip="Find the first line that set a value."),
        _hidden("down", "over(1)", "Next line", tooltip="Go to the next line, over any call."),
        _hidden("up", "over(-1)", "Previous line", tooltip="Go to the previous line."),
        _hidden("right", "into", "Into", tooltip="Go into the call of a line that is marked +."),
        _hidden("left", "out", "Out", tooltip="Go out to the line that made this call."),
        Binding(
            "right_square_bracket",
            "again(1)",
            "Next time",
            tooltip="Go to the next time that this line ran.",
        ),
        _hidden("left_square_bracket", "again(-1)", "Last time", tooltip="Go to the time before."),
        _hidden("enter", "view_call", "View", tooltip="Show the line's call, or the marked value."),
        _hidden("backspace", "go_back", "Go back", tooltip="Undo a jump."),
        Binding("T", "pick_lane", "Tasks", tooltip="List the parallel tasks and the threads."),
        Binding("escape", "dismiss", "Close", tooltip="Go back to the run."),
    ]

    _step: StepLines
    _line: Line

    def __init__(self, view: RunView, reload: Callable[[], Awaitable[StepLines]]) -> None:
        """The screen shows that it is waiting, until `show_step` is called."""
        super().__init__(classes="panes lines")
        self._view, self._reload = view, reload
        self._early_keys: list[Input] | None = []
        """The keys that are typed while the step runs. None once it has run."""
        self._jumped_from: list[tuple[Line, Assignment | None]] = []
        self._heading, self._remarks = Static(id="heading"), Static(id="remarks")
        self._note = StatusLine()
        self._source, self._locals, self._stack = SourcePane(), LocalsPane(), StackPane()

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._remarks
        yield Container(self._source, Container(self._locals, self._stack, id="frames"), id="body")
        yield self._note
        yield KeyBar()

    def on_mount(self) -> None:
        self._wait()

    def on_key(self, event: events.Key) -> None:
        if self._early_keys is not None:
            event.stop()
            # A key stops rising at its sender, and it is the app that runs a binding.
            self._early_keys.append(events.Key(event.key, event.character).set_sender(self.app))
            if event.key == "escape":
                self._early_keys.clear()
                self._view.controller.stop()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._early_keys is None

    def show_step(self, step: StepLines, start: Line | Assignment) -> None:
        self._step, self._line = step, step.lines[0]
        remarks = one_line(". ".join(step.remarks()), 600)
        self._remarks.update(Text.assemble((f"! {remarks}", "yellow")), layout=bool(remarks))
        self._remarks.display = bool(remarks)
        self._jump(start)
        self._jumped_from.clear()
        self._stop_waiting()

    def on_searchable_said(self, event: SourcePane.Said) -> None:
        self._note.say(event.text)

    def on_source_pane_found(self, event: SourcePane.Found) -> None:
        self._jumped_from.append((self._line, self._locals.selected))
        self._select(event.change.note.line, event.change)

    # Stepping.

    def action_over(self, by: int) -> None:
        if by > 0:
            self._step_to(self._at(self._line.end), "This is the last line")
        else:
            self._step_to(self._line.previous, "This is the first line")

    def action_into(self) -> None:
        self._step_to(self._at(self._line.index + 1), "This is the last line")

    def action_out(self) -> None:
        self._step_to(self._line.caller, "None of your lines has called this function")

    def action_edge(self, index: int) -> None:
        *_, outermost = self._step.lines[index].stack()
        self._jump(outermost)

    def action_again(self, by: int) -> None:
        runs, count = self._line.runs()
        other = self._at(runs[count + by]) if 0 <= count + by < len(runs) else None
        self._step_to(other, f"This is the {'last' if by > 0 else 'first'} time that this line ran")

    def action_go_to_caller(self) -> None:
        self._jump(self._stack.stack[self._stack.cursor])

    def action_go_back(self) -> None:
        self._note.say("" if self._jumped_from else "There is no jump to undo")
        if self._jumped_from:
            self._select(*self._jumped_from.pop())

    def action_search(self) -> None:
        self._source.focus()
        self._source.action_search()

    def action_pick_lane(self) -> None:
        items = [
            Item(Text.assemble((words.describe_lane(line), "bold"), f"  {_place_of(line)}"), line)
            for line in self._step.lines.first_of_each_lane()
        ]
        self._jump_to_one("Go to a task or a thread", items)

    # Values.

    def action_where_from(self) -> None:
        line, value = self._line, self._locals.selected
        if value is None:
            self._note.say("This function has no variable here")
            return
        if value.note.kind not in ("gave", "wrote"):
            value = origins.last_assignment(value.note, value.path[1:])
        if value.note.line is not line:
            self._jump(value)
        elif value.note.kind == "seen":
            self._note.say(_why_unknown(value))
        elif only := origins.only_source(value):
            self._jump(only)
        elif sources := origins.sources_of(value):
            items = [Item(_source_text(each), each) for each in sources]
            self._jump_to_one(f"Where did {value.name} come from?", items)
        elif line.statement.is_entry and line.caller:
            self._jump(line.caller)
        elif line.statement.is_entry:
            way_on = "To find the step that set it, press Esc, and then w on it in State"
            self._note.say(f"{value.name} was given to this function. {way_on}")
        else:
            self._note.say(f"{value.name} begins here: this line reads no variable")

    def action_view_value(self) -> None:
        if value := self._locals.selected:
            viewer = Viewer(value.name, value_lines(value.value), exact=exact_text(value.value))
            self._do(partial(self._view.dialog, viewer))

    def action_view_call(self) -> None:
        text: list[Text] = []
        for made in self._step.calls_at(self._line):
            event, parts = made.call.event, {k: v for k, v in made.parts.items() if v is not None}
            text += heading(f"{made.call.type} {made.call.name} · {made.call.source}")
            text += event_lines(event) if isinstance(event, ModelEvent) else value_lines(parts)
        if text:
            self._do(partial(self._view.dialog, Viewer(_place_of(self._line), text[1:])))
        else:
            self.action_view_value()

    # Changing the code.

    def action_edit(self) -> None:
        async def edit() -> None:
            self._view.terminal.open_file(self._line.statement.file, self._line.statement.line)
            self._note.say("R runs the step again, on the code as it is now")

        self._do(edit)

    def action_reload(self) -> None:
        async def reload() -> None:
            self._wait()
            try:
                step = await self._reload()
            except (UsageError, Stopped):
                self._early_keys = []
                self.show_step(self._step, self._line)
                raise
            self.show_step(step, step.line_that_ended_it() or _counterpart(self._line, step.lines))
            self._note.say("Reloaded")

        self._do(reload)

    def _at(self, index: int) -> Line | None:
        return self._step.lines[index] if index < len(self._step.lines) else None

    def _wait(self) -> None:
        self._early_keys, self._remarks.display = [], False
        self._heading.update("Running the step again, dry. Esc stops it", layout=False)
        self.set_focus(None)

    def _stop_waiting(self) -> None:
        self._view.screen.keyboard.put_back(self._early_keys or [])
        self._early_keys = None
        self.set_focus(self._source)

    def _step_to(self, line: Line | None, otherwise: str) -> None:
        if self._note.display or not line:  # Saying nothing anew would lay the screen out.
            self._note.say("" if line else otherwise)
        if line:
            self._select(line)

    def _jump(self, to: Line | Assignment) -> None:
        self._jumped_from.append((self._line, self._locals.selected))
        if isinstance(to, Line):
            self._step_to(to, "")
        else:
            self._note.say(_why_unknown(to) if to.note.kind == "seen" else "")
            self._select(to.note.line, to)

    def _select(self, line: Line, value: Assignment | None = None) -> None:
        step, self._line = self._step, line
        self._source.show(step, line)
        self._locals.show(line, value)
        self._stack.show(line)
        place = f"step {step.step} · line {line.index + 1:,} of {len(step.lines):,}"
        verdict = {"": "same as stored", STOPPED: "stopped"}.get(step.difference, "differs")
        ending = (verdict, "bold yellow" if step.difference else "green")
        title = (one_line(step.title, self.app.size.width // 4), "bold")
        self._heading.update(
            Text.assemble(title, f" · {place} · dry re-run, ", ending), layout=False
        )
        if line.cut == "gap":
            self._note.say(words.CUTS["gap"])

    def _jump_to_one(self, title: str, items: Sequence[Item[Any]]) -> None:
        async def pick() -> None:
            picked = items[0].value
            if items[1:]:
                picked = await self._view.dialog(Picker(title, items, wide=True))
            if picked:
                self._jump(picked)

        self._do(pick)

    def _do(self, job: Callable[[], Awaitable[object]]) -> None:
        async def reporting_errors() -> None:
            try:
                await job()
            except Stopped:
                self._note.say("Stopped")
            except UsageError as error:
                self._note.say(error.message, is_error=True)

        self._view.screen.do_in_background(reporting_errors)


def _place_of(line: Line) -> str:
    return f"{one_line(line.statement.function)} {words.describe_position(line)}"


def _source_text(source: Assignment) -> Text:
    line = source.note.line
    name = f"{line.statement.function}()" if source.note.kind == "gave" else source.name
    value = words.describe_new_value(source, 40)
    return Text.assemble((one_line(name, 40), "bold"), f"  {value}  ", (_place_of(line), "dim"))


def _why_unknown(seen: Assignment) -> str:
    if seen.note.line.statement.is_entry:
        return f"No line of this step has set {seen.name}: it had this value already"
    return f"{seen.name} had changed by this line: in a long loop, or on another thread"


def _counterpart(line: Line, lines: Lines) -> Line:
    """Returns the line of a new recording that is nearest to one of the old."""

    def distance(other: Line) -> tuple[bool, bool, int]:
        old, new = line.statement, other.statement
        is_elsewhere = (new.file, new.function) != (old.file, old.function)
        return is_elsewhere, other.text != line.text, abs(new.line - old.line)

    runs, _ = min(lines, key=distance).runs()
    return lines[runs[min(line.runs()[1], len(runs) - 1)]]
