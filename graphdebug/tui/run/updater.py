"""Keeps the panes at the selected checkpoint. A burst of changes is drawn once."""

import asyncio
import contextlib
import os
import time
from collections.abc import Collection

from rich.text import Text

from graphdebug.core.chat import calls_in, content_text, message_type
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import Event, Task
from graphdebug.core.graph import Graph
from graphdebug.core.text import listing, one_line, plural
from graphdebug.debugger.map.diagram import Pair, Topology
from graphdebug.debugger.map.marks import Marks, marks_at, marks_of_task, with_untaken
from graphdebug.debugger.queries.descriptions import describe_setup, describe_status
from graphdebug.debugger.queries.report import output_at
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.debugger.replay.policy import Policy
from graphdebug.store.model import LoadedCheckpoint
from graphdebug.tui.colours import STATUS_STYLES
from graphdebug.tui.models.captions import caption_of
from graphdebug.tui.models.conversation import ChatStep, Conversation, has_messages
from graphdebug.tui.models.task_focus import TaskFocus
from graphdebug.tui.run.cursor import RunCursor, Selection
from graphdebug.tui.run.layout import RunLayout

_LONGEST_WAIT = 0.25


class PaneUpdater:
    def __init__(self, screen: RunLayout, cursor: RunCursor) -> None:
        self.graph: Graph | None = None
        self.progress = ""
        """Replaces the controller's activity in the heading, while a long command reports more."""
        self.untaken: tuple[Collection[str], Collection[Pair]] = ((), ())
        """The nodes and edges that an exploration did not reach."""
        self.focus = TaskFocus()
        self._screen, self._cursor = screen, cursor
        self._topology = Topology({}, {})
        self._drawn_graph: Graph | None = None
        self._wanted = asyncio.Event()
        self._is_all_wanted = False
        self._painting = asyncio.Lock()
        screen.panes.checkpoints.read = self._captions
        screen.panes.transcript.read_events = self.events_at

    def repaint(self, *, events_only: bool = False) -> None:
        self._is_all_wanted |= not events_only
        self._wanted.set()

    async def run(self) -> None:
        while await self._wanted.wait():
            self._wanted.clear()
            started = time.perf_counter()
            if self._is_all_wanted:
                await self.paint()
            else:
                self._screen.panes.events.show()
            if self._cursor.controller.activity:
                await self._throttle(started)

    async def _throttle(self, frame_started: float) -> None:
        """Rests for twice as long as the last frame took, so that drawing can't starve the run."""
        drawn = asyncio.Event()
        self._screen.call_after_refresh(drawn.set)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_WAIT):
                await drawn.wait()
                await asyncio.sleep(2 * (time.perf_counter() - frame_started))

    async def paint(self) -> None:
        async with self._painting:
            try:
                if not self._screen.panes.is_chat:
                    await self._paint_ending()
                self._is_all_wanted = False
                await self._paint(self._cursor.selection)
            finally:
                self._screen.panes.transcript.has_been_read.set()

    async def _paint_ending(self) -> None:
        """Draws the end of a long conversation, before all of its steps are read."""
        selection, history = self._cursor.selection, self._cursor.controller.history
        is_chat = selection and has_messages(selection.loaded)
        if (
            selection
            and is_chat
            and (end := await Conversation.ending_at(history, selection.checkpoint))
        ):
            await self._paint(selection, end)
            await self._throttle(time.perf_counter())

    async def _paint(self, selection: Selection | None, ending: ChatStep | None = None) -> None:
        screen = self._screen
        if selection:
            await self._paint_selection(selection, ending)
        else:
            screen.panes.node_map.show(self._known(), Marks(breakpoints=self._breakpoints()))
            screen.panes.events.show()
            screen.panes.rearrange()
        policy = await self._cursor.policy()
        heading = _heading(self._cursor, policy, self.graph, self.progress, self.focus.task)
        screen.heading.update(heading, layout=False)
        screen.refresh_bindings()

    async def events_at(self, step: int) -> list[Event]:
        """Returns the events of one step of the selected branch."""
        found = await self._cursor.controller.history.events(
            self._cursor.selected.branch, step, step
        )
        return [event for _, event in found]

    def check_source(self) -> None:
        files, line = self._cursor.controller.session.changed_files(), self._screen.changed
        if files:
            line.update(_changed_line(files), layout=False)
        if line.display != bool(files):
            line.display = bool(files)
            self._screen.refresh_bindings()

    async def _paint_selection(self, selection: Selection, ending: ChatStep | None) -> None:
        screen, cursor, loaded = self._screen, self._cursor, selection.loaded
        history, totals = cursor.controller.history, totals_of(loaded)
        self.graph = await history.graph(selection.checkpoint.code)
        marks = with_untaken(marks_at(loaded, self._breakpoints()), *self.untaken)
        self._topology = self._known().including(marks.nodes, marks.edges)
        if self.focus.is_on:
            await self.focus.read(history, selection.branch, cursor.branches[selection.branch].tip)
        run = self.focus.run
        so_far = run.until(selection.step) if run and run.steps[0] <= selection.step else None
        marks = marks_of_task(so_far, marks) if so_far else marks
        screen.panes.checkpoints.task_run = run
        screen.panes.inspector.narrow(self.focus.task)
        has_jumped = await screen.panes.events.timeline.move_to(history, selection.checkpoint, run)
        if step := ending or await cursor.conversation_step(selection):
            self._show_conversation(step)
        await screen.panes.checkpoints.show(cursor.branches, selection.branch, selection.step)
        screen.panes.node_map.show(self._topology, marks)
        has_transcript = screen.panes.transcript.display
        screen.panes.inspector.show(loaded, selection.before, folds_messages=has_transcript)
        is_shown = screen.has_class("asking") or (has_transcript and _says_outcome(step, loaded))
        screen.panes.outcome.show_checkpoint(
            None if is_shown else loaded, so_far, cursor.controller.launch.conditions
        )
        screen.panes.rearrange()
        screen.panes.events.timeline.shows_running = cursor.is_following
        screen.panes.events.tokens = totals.tokens
        screen.panes.events.show(to_end=has_jumped)
        versions = len(totals.versions)
        screen.panes.checkpoints.set_titles(
            f"Checkpoints · {run.task}" if run else "Checkpoints",
            f"↻ {plural(versions, 'code version')}" if versions > 1 else "",
        )

    def _show_conversation(self, step: ChatStep) -> None:
        panes = self._screen.panes
        if step.is_whole:
            panes.checkpoints.conversation = self._cursor.conversation
        if not panes.is_chat:
            panes.add_class("chat")
            panes.rearrange()
            if panes.checkpoints.has_focus:
                panes.focus_main()
        panes.transcript.show(self.focus.narrowed(step))

    def _known(self) -> Topology:
        """Returns the topology. It keeps the routes of every branch seen, so the map is stable."""
        if self.graph and self.graph is not self._drawn_graph:
            self._topology, self._drawn_graph = Topology.of(self.graph), self.graph
            self._screen.limits = self.graph.limits
        return self._topology

    def _breakpoints(self) -> set[str]:
        points = self._cursor.breakpoints.items
        return {each.subject for each in points if each.kind == "node" and each.enabled}

    async def _captions(self, branch: int, first: int, last: int) -> list[tuple[Checkpoint, str]]:
        history = self._cursor.controller.history
        checkpoints = await history.checkpoints(branch, first, last)
        return [(each, await caption_of(history, each)) for each in checkpoints]


def _says_outcome(step: ChatStep | None, loaded: LoadedCheckpoint) -> bool:
    """Returns True if the transcript ends with the output, or with the call that is asked about."""
    last, checkpoint = step and step.length and step.entries[step.length - 1], loaded.checkpoint
    if not (last and message_type(last.message)):
        return False
    if checkpoint.interrupts and not checkpoint.warnings:
        asked = str([each.payload for each in checkpoint.interrupts])
        return any(str(call.get("args")) in asked for call in calls_in(last.message))
    return output_at(loaded) == content_text(last.message["content"])


_MAX_NAME = 28
_POLICY_STYLES = {"live": "bold yellow", "--yes": "bold yellow", "dry run": "bold reverse green"}


def _heading(
    cursor: RunCursor, policy: Policy, graph: Graph | None, progress: str, task: Task | None
) -> Text:
    controller, selection = cursor.controller, cursor.selection
    parts = [Text(one_line(_name_of(controller.launch.target), _MAX_NAME), "bold")]
    parts += (
        Text(label, _POLICY_STYLES.get(label, ""))
        for label in controller.session.labels_for(policy)
    )
    if selection:
        branch = cursor.branches[selection.branch]
        parts.append(Text(one_line(f"{branch.ref} {branch.name}".strip(), 40), "bold"))
        if task:
            parts.append(Text(str(task), "bold reverse cyan"))
        if not cursor.is_at_tip:
            parts.append(Text(f"step {selection.step} of {branch.tip}", "reverse"))
    if activity := progress or controller.activity:
        parts.append(Text(one_line(f"{activity}…"), "bold cyan"))
    elif selection:
        checkpoint = selection.checkpoint
        parts.append(Text(describe_status(checkpoint), f"bold {STATUS_STYLES[checkpoint.status]}"))
    if selection and (stubs := selection.checkpoint.stubs):
        names = one_line(listing(dict.fromkeys(stub.name or "model" for stub in stubs)), 40)
        parts.append(Text(f"stub: {names}", "bold magenta"))
    head = controller.head if controller.has_started else None
    parts += map(Text, describe_setup(controller.launch, graph, head) if graph else ())
    options = {
        "--live": policy.recordings == "fresh",
        "--offline": policy.offline,
        "--stream": controller.session.streams,
    }
    parts += [Text(option) for option, is_on in options.items() if is_on]
    return Text.assemble((" · ", "dim")).join(parts)


def _name_of(target: str) -> str:
    name = os.path.basename(target.rstrip("/")) or target
    return name.rpartition(":")[2] if len(name) > _MAX_NAME else name


def _changed_line(files: list[str]) -> Text:
    names = one_line(listing(map(os.path.basename, files[:3])), 60)
    line = f"↻ {names} changed, and the old code is still loaded. R reloads"
    return Text.assemble((line, "bold yellow"))
