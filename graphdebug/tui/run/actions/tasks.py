"""Lists a branch's parallel tasks in a table, and follows one."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.geometry import Size
from textual.message import Message
from textual.widgets import Static

from graphdebug.core.errors import UsageError
from graphdebug.core.paths import MISSING
from graphdebug.core.text import brief, one_line, plural
from graphdebug.debugger.queries.descriptions import compact_path, describe_event, describe_place
from graphdebug.debugger.queries.task_table import TaskTable
from graphdebug.debugger.queries.tasks import NO_TASKS, TaskRun
from graphdebug.tui.dialogs import Dialog, LineInput, Picker
from graphdebug.tui.run.actions.running import open_question
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.rows import Rows


async def pick_task(view: RunView) -> None:
    selected, focus = view.cursor.selected, view.updater.focus
    tip = view.cursor.branches[selected.branch].tip
    whole = await focus.read(view.controller.history, selected.branch, tip)
    runs = [run for run in whole if run.steps[0] <= selected.step]
    if not runs:
        later = whole and f"the first task starts at step {whole[0].steps[0]}. Select a later step"
        raise UsageError(later or NO_TASKS)
    shown = runs if selected.step == tip else [run.until(selected.step) for run in runs]
    odd = (index for index, run in enumerate(shown) if run.needs_a_look)
    start = runs.index(focus.run) if focus.run in runs else next(odd, 0)
    if (index := await view.dialog(_TaskPicker(shown, start))) is None:
        return
    focus.pick(runs[index])
    if shown[index].status == "asks" and selected.checkpoint.interrupts:
        view.close_question()
        await open_question(view)
    else:
        await view.select(selected.branch, shown[index].steps[-1])


_STATUS_STYLES = {"done": "green", "asks": "yellow", "failed": "red"}
_DETAIL_WIDTH = 400


class _TaskPicker(Dialog[int]):
    """Returns the index of the picked task. Typing narrows the table."""

    DEFAULT_CSS = """
    TaskPicker {
        & > VerticalGroup { width: 100%; max-width: 160; }
        #header, #details { text-wrap: nowrap; text-overflow: ellipsis; }
        #header { height: 1; text-style: bold; }
        #details { height: 6; border-top: solid $foreground 25%; }
    }
    """
    BINDINGS = Picker.BINDINGS
    AUTO_FOCUS = "Input"

    def __init__(self, runs: Sequence[TaskRun], start: int) -> None:
        odd = sum(run.needs_a_look for run in runs)
        title = plural(len(runs), "task")
        super().__init__(f"{title} · {odd:,} to look at" if odd else title)
        self._runs, self._start = runs, start
        self._rows = _TaskRows(runs)
        self._header, self._details = Static(id="header"), Static(id="details")

    def contents(self) -> ComposeResult:
        yield self._header
        yield self._rows
        yield self._details
        yield LineInput(placeholder="Enter follows this task. Type to narrow the list")

    def on_mount(self) -> None:
        self._rows.set_count(len(self._runs))
        self._rows.cursor = self._start

    def action_move(self, by: int) -> None:
        self._rows.action_move(by)

    def on_input_changed(self, event: LineInput.Changed) -> None:
        self._rows.narrow(event.value.casefold().split())

    def on_input_submitted(self) -> None:
        self._rows.action_choose()

    def on__task_rows_changed(self, event: "_TaskRows.Changed") -> None:
        rows = self._rows
        if event.is_chosen:
            self.dismiss(rows.shown[rows.cursor])
            return
        self._header.update(Text("".join(rows.table.header(rows.room))), layout=False)
        lines = _details(self._runs[rows.shown[rows.cursor]]) if rows.shown else []
        self._details.update(Text("\n").join(lines), layout=False)


class _TaskRows(Rows, can_focus=False):
    class Changed(Message):
        def __init__(self, *, is_chosen: bool = False) -> None:
            super().__init__()
            self.is_chosen = is_chosen

    def __init__(self, runs: Sequence[TaskRun]) -> None:
        super().__init__()
        self.table, self._runs = TaskTable(runs), runs
        self.shown = list(range(len(runs)))
        self._texts = [" ".join(cells).casefold() for cells in self.table.cells]

    @property
    def shows_cursor(self) -> bool:
        return True

    def narrow(self, words: list[str]) -> None:
        kept = self.shown[self.cursor] if self.shown else None
        self.shown = [n for n, text in enumerate(self._texts) if all(w in text for w in words)]
        self.set_count(len(self.shown))
        if words or kept is not None:
            self.put_cursor(self.shown.index(kept) if not words and kept is not None else 0)
        self.moved()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(min(len(self._runs), viewport.height - 11), 1)

    def text_of(self, index: int) -> Text:
        run = self._runs[self.shown[index]]
        status = "bold red" if run.needs_a_look else _STATUS_STYLES.get(run.status, "cyan")
        styles = ("dim", "bold", status, "", "dim", "", "dim", "dim")
        return Text.assemble(
            *zip(self.table.row(self.shown[index], self.room), styles, strict=True)
        )

    def on_resize(self) -> None:
        self.put_cursor(self.cursor)
        self.moved()

    def moved(self) -> None:
        self.post_message(self.Changed())

    def chosen(self) -> None:
        self.post_message(self.Changed(is_chosen=True))


def _details(run: TaskRun) -> list[Text]:
    answers = ", ".join(brief(each, 60) for each in run.answers)
    path = one_line(" → ".join(compact_path(run.path)))
    faults = [event for _, event in run.events if event.kind in ("dropped", "error", "retry")]
    rows = {
        "input": brief(run.input, _DETAIL_WIDTH),
        "path": f"{path}, answered {answers}" if answers else path,
        "output": "" if run.output is MISSING else brief(run.output, _DETAIL_WIDTH),
    }
    lines = [Text.assemble((describe_place(run.node, run.task), "bold"))]
    lines += [Text.assemble((f"{name:<8}", "dim"), text) for name, text in rows.items()]
    for event in faults[-1:]:
        lines.append(Text.assemble((f"{event.kind:<8}{describe_event(event)}", "bold red")))
    return lines
