"""What the graph asks, beside the form for the answer. It leaves the state in sight."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup, VerticalGroup, VerticalScroll

from graphdebug.core.text import one_line
from graphdebug.tui.form import AnswerForm
from graphdebug.tui.form.controls import ChoiceRow
from graphdebug.tui.widgets.reader import Reader


class Question(VerticalGroup):
    DEFAULT_CSS = """
    Question {
        border: round $warning;
        border-title-color: $text-warning;
        border-title-style: bold;
        border-subtitle-color: $text-muted;
        padding: 0 1;
        &:focus-within { border: heavy $warning; }
        & > #halves { layout: vertical; }
        Reader { height: auto; max-height: 21vh; }
        Reader:focus { background: $foreground 6%; }
        & > #consequences { max-height: 13vh; }
        VerticalScroll { height: auto; max-height: 34vh; scrollbar-size-vertical: 1; }
    }
    .-wide Question {
        & > #halves { layout: horizontal; }
        #halves > Reader { width: 1fr; max-height: 36vh; margin-right: 2; }
        VerticalScroll { width: 1fr; max-height: 36vh; }
    }
    """
    SCOPED_CSS = False  # A rule depends on the screen's width.
    BINDINGS = [
        Binding("ctrl+n", "next_question", "Next question", tooltip="Show the next question."),
        Binding("pagedown", "page(1)", "Page down", show=False, priority=True),
        Binding("pageup", "page(-1)", "Page up", show=False, priority=True),
    ]

    def __init__(
        self,
        title: str,
        lines: Sequence[Text],
        form: AnswerForm,
        *,
        consequences: Sequence[Text] = (),
        waiting: Sequence[str] = (),
        index: int = 0,
        switch: Callable[[int], None] = lambda index: None,
        subtitle: str = "",
    ) -> None:
        """`waiting` names each waiting interrupt, and `index` is this one's position in it."""
        super().__init__()
        self.form, self._consequences, self._switch = form, consequences, switch
        self._reader = Reader(lines)
        self._reader.display = bool(lines)
        self._waiting = ChoiceRow(waiting) if len(waiting) > 1 else None
        self._index, self._count = index, len(waiting)
        self.border_title, self._subtitle = Text(one_line(title)), subtitle

    def compose(self) -> ComposeResult:
        if self._waiting:
            self._waiting.chosen = self._index
            yield self._waiting
        with HorizontalGroup(id="halves"):
            yield self._reader
            yield VerticalScroll(self.form, can_focus=False)
        if self._consequences:
            yield Reader(self._consequences, id="consequences")

    def on_resize(self) -> None:
        # Nobody should approve a text without knowing that there is more of it.
        is_cut = self._reader.virtual_size.height > self._reader.size.height > 0
        notes = ["PgDn for more" * is_cut, self._subtitle]
        self.border_subtitle = Text(" · ".join(filter(None, notes)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._count > 1 if action == "next_question" else True

    def action_next_question(self) -> None:
        self._switch((self._index + 1) % self._count)

    def action_page(self, by: int) -> None:
        self._reader.scroll_relative(y=by * max(self._reader.size.height - 1, 1), animate=False)

    def on_key(self, event: events.Key) -> None:
        if self._waiting and self._waiting.has_focus:
            self._waiting.choose_by_digit(event.key)

    def on_choice_row_changed(self) -> None:
        if self._waiting and self._waiting.chosen not in (None, self._index):
            self._switch(self._waiting.chosen or 0)
