"""The selected checkpoint's output, failure or question."""

from collections.abc import Sequence

from rich.text import Text
from textual.binding import Binding

from graphdebug.core.events import Task
from graphdebug.core.text import listing, one_line
from graphdebug.debugger.queries.descriptions import describe_event, describe_held
from graphdebug.debugger.queries.report import output_at
from graphdebug.debugger.queries.tasks import TaskRun
from graphdebug.debugger.session.conditions import breaches
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.tui.render.events import failure_summary, warning_lines
from graphdebug.tui.render.values import text_lines, value_lines
from graphdebug.tui.run.keys import action
from graphdebug.tui.widgets.reader import Reader


class OutcomePane(Reader):
    BINDINGS = [
        Binding("enter", action("viewing.view_outcome"), "Open", tooltip="Show it in full.")
    ]

    _shown: tuple[LoadedCheckpoint | None, Task | None, Sequence[str]] = (None, None, ())

    def show_checkpoint(
        self, loaded: LoadedCheckpoint | None, task: TaskRun | None, conditions: Sequence[str]
    ) -> None:
        """Shows what concerns `task`, if there is one, and any condition that the end breaks."""
        shown = loaded, task.task if task else None, conditions
        if loaded is self._shown[0] and shown[1:] == self._shown[1:]:
            return
        self._shown = shown
        title, lines = _contents(loaded, task) if loaded else ("", [])
        if loaded and loaded.checkpoint.status == "done" and not task:
            broken = breaches(conditions, loaded.state)
            lines = [Text.assemble((f"✗ breaks {each}", "red")) for each in broken] + lines
        if self.display or lines:
            self.display = bool(lines)
            self.set_classes(loaded.checkpoint.status if loaded else "")
            self.set_titles(one_line(title))
            self.show(lines)

    def on_click(self) -> None:
        self.call_later(self.run_action, action("viewing.view_outcome"))


def _contents(loaded: LoadedCheckpoint, task: TaskRun | None) -> tuple[str, list[Text]]:
    checkpoint = loaded.checkpoint
    if task and task.status == "done":
        drops = [Text.assemble((f"∅ {describe_event(e)}", "bold red")) for e in task.dropped]
        return f"Output of {task.task}", drops or value_lines(task.output)
    waiting = [each for each in checkpoint.interrupts if not task or task.task.holds(each.task)]
    if failure := checkpoint.failure:
        return f"Failed at {failure.node}" if failure.node else "Failed", failure_summary(failure)
    if held := checkpoint.held:
        shown, why = describe_held(held)
        lines = [Text(line, "bold magenta") for line in shown] + text_lines(why)
        return f"Held at {held.name}" if held.name else "Held", lines
    if waiting:
        lines = warning_lines(checkpoint.warnings)
        for each in waiting:
            lines += [Text(str(each.task), "bold")] if each.task else []
            lines += value_lines(each.payload)
        return f"Asked by {listing(dict.fromkeys(each.path for each in waiting))}", lines
    output = output_at(loaded)
    return "Output", text_lines(output) if output else []
