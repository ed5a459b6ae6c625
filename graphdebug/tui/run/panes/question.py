"""What the graph asks, beside the form for the answer. It leaves the state in sight."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup, VerticalGroup, VerticalScroll
from textual.widgets import Static

from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.tui.form import AnswerForm
from graphdebug.tui.form.controls import ChoiceRow
from graphdebug.tui.run.keys import action
from graphdebug.tui.widgets.reader import Reader

_ROWS_AROUND = 6
"""The heading, the status line, the key bar, and one framed row of the panes."""


class QuestionPane(VerticalGroup):
    DEFAULT_CSS = """
    QuestionPane {
        border: round $warning;
        border-title-color: $text-warning;
        border-title-style: bold;
        border-subtitle-color: $text-muted;
        padding: 0 1;
        &:focus-within { border: heavy $warning; }
        & > #halves { layout: vertical; }
        & > #waiting { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
        Reader { height: auto; max-height: 21vh; }
        Reader:focus { background: $foreground 6%; }
        & > #consequences { max-height: 13vh; }
        VerticalScroll { height: auto; max-height: 34vh; scrollbar-size-vertical: 1; }
    }
    .-short.-narrow QuestionPane #halves > Reader { max-height: 30vh; }
    .-wide QuestionPane {
        & > #halves { layout: horizontal; }
        #halves > Reader { width: 1fr; max-height: 36vh; margin-right: 2; }
        VerticalScroll { width: 1fr; max-height: 36vh; }
    }
    """
    SCOPED_CSS = False  # A rule depends on the screen's width.
    BINDINGS = [
        Binding("ctrl+n", "next_question", "Next", tooltip="Show the next question."),
        Binding("ctrl+o", "send_to_all", "Send to all"),
        Binding("ctrl+t", "list_questions", "List", tooltip="Pick a waiting question."),
        Binding("ctrl+g", "goto", "Go to"),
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
        takes_goto: bool = False,
        starts_at_end: bool = False,
        send_to_all: Callable[[Json], None] | None = None,
    ) -> None:
        """`waiting` names each waiting interrupt, and `index` is this one's position in it."""
        super().__init__()
        self.form, self._consequences, self.switch = form, consequences, switch
        self.goto, self._takes_goto = "", takes_goto
        self._send_to_all, self._starts_at_end = send_to_all, starts_at_end
        self._reader = Reader(lines)
        self._reader.display = bool(lines)
        self._form_scroll = VerticalScroll(form, can_focus=False)
        self._waiting = waiting
        self._index, self._count = index, len(waiting)
        self.border_title, self._subtitle = Text(one_line(title)), subtitle

    def compose(self) -> ComposeResult:
        if self._count > 1:
            # The names have no digits of their own, as a digit picks one of the form's choices.
            others = [*self._waiting[self._index + 1 :], *self._waiting[: self._index]]
            line = Text.assemble(
                (self._waiting[self._index], "bold"),
                (one_line(f" · {self._count - 1:,} more: {', '.join(others)}", 300), "dim"),
            )
            yield Static(line, id="waiting")
        with HorizontalGroup(id="halves"):
            yield self._reader
            yield self._form_scroll
        if self._consequences:
            yield Reader(self._consequences, id="consequences")

    def on_resize(self) -> None:
        self._make_room_for_options()
        # Nobody should approve a text without knowing that there is more of it.
        is_cut = self._reader.virtual_size.height > self._reader.size.height > 0
        if self._starts_at_end:  # A script's prompt comes after what it has printed.
            self._reader.scroll_end(animate=False)
        notes = [
            f"{'PgUp' if self._starts_at_end else 'PgDn'} for more" if is_cut else "",
            self.goto and f"also goes to {self.goto}",
            self._subtitle,
        ]
        self.border_subtitle = Text(one_line(" · ".join(filter(None, notes))))

    def _make_room_for_options(self) -> None:
        """Lets a form with many options take rows from the panes above it."""
        scroll = self._form_scroll
        is_beside = self.screen.has_class("-wide")
        others = self.outer_size.height - scroll.size.height
        if is_beside:
            others -= max(self._reader.size.height - scroll.size.height, 0)
        rows = min(self.form.rows_to_answer, self.screen.size.height - others - _ROWS_AROUND)
        if rows > scroll.size.height > 0 and self.form.query(ChoiceRow):
            scroll.styles.max_height = rows
            self.form.hide_evidence()

    def set_goto(self, node: str) -> None:
        self.goto = node
        self.on_resize()

    async def action_goto(self) -> None:
        await self.run_action(action("running.choose_goto"))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "send_to_all":
            return self._send_to_all is not None
        if action == "goto":
            return self._takes_goto
        return self._count > 1 if action in ("next_question", "list_questions") else True

    def action_send_to_all(self) -> None:
        if self._send_to_all:
            self.form.submit(self._send_to_all)

    def action_next_question(self) -> None:
        self.switch((self._index + 1) % self._count)

    async def action_list_questions(self) -> None:
        await self.run_action(action("running.pick_question"))

    def action_page(self, by: int) -> None:
        self._reader.scroll_relative(y=by * max(self._reader.size.height - 1, 1), animate=False)
