"""The selected checkpoint's output, failure or question."""

from rich.text import Text
from textual.binding import Binding

from graphdebug.core.text import listing, one_line
from graphdebug.debugger.queries.report import output_at
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.tui.render.events import failure_summary, warning_lines
from graphdebug.tui.render.values import text_lines, value_lines
from graphdebug.tui.widgets.reader import Reader


class Outcome(Reader):
    BINDINGS = [Binding("enter", "screen.view_outcome", "Open", tooltip="Show it in full.")]

    _loaded: LoadedCheckpoint | None = None

    def show_checkpoint(self, loaded: LoadedCheckpoint | None) -> None:
        if loaded is self._loaded:
            return
        self._loaded = loaded
        title, lines = _contents(loaded) if loaded else ("", [])
        if self.display or lines:
            self.display = bool(lines)
            self.set_classes(loaded.checkpoint.status if loaded else "")
            self.set_titles(one_line(title))
            self.show(lines)

    def on_click(self) -> None:
        self.call_later(self.run_action, "screen.view_outcome")


def _contents(loaded: LoadedCheckpoint) -> tuple[str, list[Text]]:
    checkpoint = loaded.checkpoint
    if failure := checkpoint.failure:
        return f"Failed at {failure.node}" if failure.node else "Failed", failure_summary(failure)
    if checkpoint.interrupts:
        payloads = (line for each in checkpoint.interrupts for line in value_lines(each.payload))
        title = f"Asked by {listing(dict.fromkeys(each.path for each in checkpoint.interrupts))}"
        return title, [*warning_lines(checkpoint.warnings), *payloads]
    output = output_at(loaded)
    return "Output", text_lines(output) if output else []
