"""The run's tree. The cursor is the selection, which every other pane follows."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from rich.text import Text
from textual.binding import Binding
from textual.message import Message

from graphdebug.core.checkpoints import Checkpoint, Kind
from graphdebug.core.text import one_line
from graphdebug.debugger.queries.tasks import TaskRun
from graphdebug.store.model import Branch
from graphdebug.tui.colours import STATUS_STYLES
from graphdebug.tui.models.captions import chat_caption_of
from graphdebug.tui.models.conversation import Conversation
from graphdebug.tui.models.outline import Outline, Row
from graphdebug.tui.widgets.rows import Rows

Captions = Callable[[int, int, int], Awaitable[list[tuple[Checkpoint, str]]]]
"""Reads a branch's checkpoints from one step to another."""

_GLYPHS: dict[Kind, tuple[str, str]] = {
    "input": ("»", "cyan"),
    "step": ("✓", "green"),
    "interrupt": ("◆", "yellow"),
    "decision": ("↳", "yellow"),
    "edit": ("✎", "yellow"),
    "failure": ("✗", "red"),
    "held": ("⊘", "magenta"),
}
_MAX_INDENT = 6


class CheckpointTree(Rows):
    BINDINGS = [
        Binding("right,l", "choose", "Unfold the branch", show=False),
        Binding(
            "full_stop",
            "toggle_quiet",
            "All steps",
            tooltip="In a conversation, show or fold the steps that changed nothing.",
        ),
    ]

    @dataclass
    class Selected(Message):
        branch: int
        step: int

    def __init__(self) -> None:
        super().__init__()
        self.read: Captions | None = None
        self.conversation: Conversation | None = None
        self.task_run: TaskRun | None = None
        """The task whose steps alone are shown."""
        self._shows_quiet = False
        self._eventful: dict[int, list[int]] = {}
        """By branch, as the cursor can be on a folded branch while another is unfolded."""
        self._outline: Outline | None = None
        self._branches: Mapping[int, Branch] = {}
        self._captions: dict[tuple[int, int], tuple[Checkpoint, str]] = {}
        self._selected = (0, 0)
        self._asked: list[tuple[int, int]] = []
        """The selections that the cursor asked for. One that arrives late must not move it back."""
        self.set_titles("Checkpoints")

    async def show(self, branches: Mapping[int, Branch], branch: int, step: int) -> None:
        self._branches, place = dict(branches), (branch, step)
        is_lagging = place in self._asked and place != self._asked[-1]
        if not is_lagging:
            self._asked = [place] if place in self._asked else []
        self._selected, old = place, self._outline
        stays = self._asked and self.task_run is None
        self._lay_out(old.unfolded if old and stays else branch, follow=not is_lagging)
        await self._read_visible()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "toggle_quiet" or self.conversation is not None

    def action_toggle_quiet(self) -> None:
        self._shows_quiet = not self._shows_quiet
        if self._outline:
            self._lay_out(self._outline.unfolded, follow=True)
            self._read_soon()

    def text_of(self, index: int) -> Text:
        assert self._outline
        row = self._outline.row(index)
        width = len(str(self._branches[self._outline.unfolded].tip))
        text = Text.assemble(("›" if index == self.cursor else " ", "bold"))
        text.append(f"{'' if row.is_folded else row.step:>{width}} ", "dim")
        if row.is_folded or row.follows_fork:
            joint = "│ " * min(row.depth, _MAX_INDENT) + ("├ " if row.is_folded else "└ ")
            text.append(joint, "dim")
        if not (row.is_folded or row.names_branch):
            return text + self._caption(row)
        branch = self._branches[row.branch]
        text.append(f"{branch.ref} ", "bold")
        text.append(f"{one_line(branch.name, 40)} " if branch.name else "", "bold cyan")
        text += self._caption(row, is_bare=True)
        text.truncate(max(self.room - len(branch.status) - 1, 8), overflow="ellipsis")
        return text + Text(f" {branch.status}", STATUS_STYLES[branch.status])

    def moved(self) -> None:
        assert self._outline
        row = self._outline.row(self.cursor)
        self._asked.append(
            (row.branch, self._branches[row.branch].tip if row.is_folded else row.step)
        )
        self.post_message(self.Selected(*self._asked[-1]))

    def chosen(self) -> None:
        if self._outline and (row := self._outline.row(self.cursor)).is_folded:
            self._selected, self._asked = (row.branch, self._branches[row.branch].tip), []
            self._lay_out(row.branch, follow=True)
            self._read_soon()

    def clicked(self, *, again: bool) -> None:
        self.chosen()

    def on_resize(self) -> None:
        self.put_cursor(self.cursor)
        self._read_soon()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._read_soon()

    def _lay_out(self, unfolded: int, *, follow: bool) -> None:
        if self.conversation:
            self._eventful[self.conversation.branch] = self.conversation.eventful
        steps = None if self._shows_quiet else self._eventful.get(unfolded)
        branch, step = self._selected
        if self.task_run and branch == unfolded:
            self._outline = Outline.of_steps(
                self._branches[branch], sorted({*self.task_run.steps, step})
            )
            self.set_count(self._outline.count)
            if follow:
                self.put_cursor(self._outline.index_of(branch, step))
            return
        if steps is not None and branch == unfolded and step not in steps:
            steps = sorted([*steps, step])
        self._outline = Outline(self._branches, unfolded, steps)
        self.set_count(self._outline.count)
        if follow and (index := self._outline.index_of(*self._selected)) != self.cursor:
            self.put_cursor(index)
            if self.conversation and not self.has_focus:
                self.bring_into_view(max(index - self.size.height // 2, 0), index)

    def _caption(self, row: Row, *, is_bare: bool = False) -> Text:
        if (row.branch, row.step) not in self._captions:
            return Text("…", "dim")
        own = [e for at, e in self.task_run.events if at == row.step] if self.task_run else []
        if own and all(event.kind == "dropped" for event in own):
            return Text.assemble(("∅ ", "red"), "its write has no effect")
        if finished := [event.node for event in own if event.kind == "node"]:
            return Text.assemble(("✓ ", "green"), one_line(", ".join(finished)))
        checkpoint, caption = self._captions[row.branch, row.step]
        glyph, style = _GLYPHS[checkpoint.kind]
        if checkpoint.kind == "step" and not checkpoint.finished:
            glyph, style = "·", "dim"
        if checkpoint.decision and (is_bare or row.follows_fork):
            return Text(caption)
        parent = self._captions.get((row.branch, row.step - 1))
        new_code = "↻ " if parent and parent[0].code != checkpoint.code else ""
        indent = emphasis = ""
        if step := self.conversation and self.conversation.step_at(checkpoint):
            caption = chat_caption_of(step) or caption
            indent, emphasis = ("", "bold blue") if checkpoint.kind == "input" else (" ", "")
            if any(entry.has_failed for entry in step.said):
                glyph, style = _GLYPHS["failure"]
        if any(0 < stub.used_at == checkpoint.step for stub in checkpoint.stubs):
            caption = f"[stub] {caption}"
        parts = (f"{indent}{glyph} ", style), (new_code, "bold cyan"), (caption, emphasis)
        return Text.assemble(*parts)

    def _read_soon(self) -> None:
        self.call_later(self._read_visible)

    async def _read_visible(self) -> None:
        if not (self._outline and self.read):
            return
        top = self.scroll_offset.y
        visible = range(max(top - 1, 0), min(top + self.size.height + 1, self.count))
        missing: dict[int, list[int]] = {}
        for row in map(self._outline.row, visible):
            if (row.branch, row.step) not in self._captions:
                missing.setdefault(row.branch, []).append(row.step)
        for branch, steps in missing.items():
            for checkpoint, caption in await self.read(branch, steps[0], steps[-1]):
                self._captions[branch, checkpoint.step] = checkpoint, caption
            self.refresh()
