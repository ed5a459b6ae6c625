"""The keys of a run's screen. Help, the palette and the key bar are all built from them.

Each action imports its command when it is first used, so that the first frame waits for none.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from textual import events
from textual.binding import Binding
from textual.containers import Vertical

from graphdebug.core.errors import UsageError
from graphdebug.tui.keyboard import Input
from graphdebug.tui.messages import Failed
from graphdebug.tui.opening import OpenRequest
from graphdebug.tui.run.layout import RunLayout

if TYPE_CHECKING:
    from graphdebug.tui.run.panes.checkpoint_tree import CheckpointTree
    from graphdebug.tui.run.view import RunView

Command = Callable[["RunView"], Awaitable[None]]

_hidden = partial(Binding, show=False)


class RunScreen(RunLayout):
    BINDINGS = [
        Binding("s", "step", "Step", tooltip="Run one step."),
        Binding(
            "c",
            "continue",
            "Continue",
            tooltip="Run until the graph asks, ends, fails or hits a breakpoint.",
        ),
        Binding(
            "x", "stop", "Stop", tooltip="Stop the graph. Finished steps and decisions are kept."
        ),
        Binding("a", "answer", "Answer", tooltip="Answer the waiting question."),
        Binding("T", "pick_task", "Tasks", tooltip="List the parallel tasks, and follow one."),
        Binding("escape", "show_all_tasks", "All tasks", tooltip="Stop following one task."),
        Binding("R", "reload", "Reload", tooltip="Load the source again, and retry a failed step."),
        Binding(
            "r",
            "replay",
            "Replay",
            tooltip="Redo the selected decision, or the last, on a new branch.",
        ),
        Binding(
            "d", "compare", "Compare", tooltip="Compare this branch with the one it came from."
        ),
        Binding(
            "n",
            "next_turn",
            "Next turn",
            tooltip="Give the next input, also in place of an answer.",
        ),
        Binding(
            "L",
            "open_lines",
            "Lines",
            tooltip="Step through the source of the selected step, node or tool call.",
        ),
        Binding("e", "edit", "Edit", tooltip="Set a value in the state, on a new branch."),
        Binding(
            "b",
            "toggle_breakpoint",
            "Break",
            tooltip="Set or clear a breakpoint on the map's node.",
        ),
        Binding(
            "E",
            "explore",
            "Explore",
            tooltip="Try every answer, starting at the selected checkpoint.",
        ),
        Binding(
            "D",
            "toggle_dry_run",
            "Dry run",
            tooltip="Hold writes, and use recorded results. Or stop.",
        ),
        Binding(
            "W",
            "try_call",
            "What if",
            tooltip="Edit a call's reply, prompt or model, on a new branch.",
        ),
        Binding("t", "export", "Tests", tooltip="Write the finished branches as pytest tests."),
        Binding(
            "slash",
            "filter_events",
            "Filter",
            tooltip="Search the transcript or the state, or filter the events.",
        ),
        Binding(
            "F", "find_on_branch", "First seen", tooltip="List where a text appears on the branch."
        ),
        Binding("p", "choose_panes", "Panes", tooltip="Show or hide a pane."),
        Binding("f", "find_node", "Find node", tooltip="Find a node on the map by name."),
        _hidden(
            "B",
            "list_breakpoints",
            "Breakpoints",
            tooltip="List breakpoints. Add one on a tool or a value.",
        ),
        _hidden(
            "left_square_bracket",
            "back",
            "Back",
            tooltip="Select the previous checkpoint. Nothing runs.",
        ),
        _hidden(
            "right_square_bracket",
            "forward",
            "Forward",
            tooltip="Select the next checkpoint. Nothing runs.",
        ),
        _hidden(
            "left_curly_bracket", "turn(-1)", "Earlier turn", tooltip="Select the previous turn."
        ),
        _hidden("right_curly_bracket", "turn(1)", "Later turn", tooltip="Select the next turn."),
        _hidden(
            "o", "view_outcome", "Outcome", tooltip="Show the output, question or failure in full."
        ),
        _hidden(
            "S", "toggle_streaming", "Stream", tooltip="Ask chat models to stream, or stop asking."
        ),
        _hidden("u", "update", "Update", tooltip="Update the state through its reducers."),
        _hidden("K", "check", "Check", tooltip="Run the finished branches again on today's code."),
        _hidden("N", "name_branch", "Name", tooltip="Name this branch."),
        _hidden("z", "zoom", "Zoom", tooltip="Give the focused pane the whole screen."),
        _hidden("H", "app.home", "Start screen", tooltip="Open another graph or run."),
    ]

    def __init__(self, opening: OpenRequest) -> None:
        super().__init__(opening)
        self._view: RunView | None = None
        self._early_commands: list[Command] | None = []
        """The commands that wait for the graph to load. None once it has."""
        self._early_keys: list[Input] = []

    def on_mount(self) -> None:
        # Loading starts after the first frame, which the app draws once it has started.
        self.app.call_later(self.call_after_refresh, self.run_worker, self._keep_run_open)

    def on_key(self, event: events.Key) -> None:
        if self._early_commands is not None and event.is_printable and event.key != "question_mark":
            self._early_keys.append(events.Key(event.key, event.character))

    def on_paste(self, event: events.Paste) -> None:
        if self._early_commands is not None:
            self._early_keys.append(events.Paste(event.text))

    def is_useful(self, binding: Binding) -> bool:
        if self._view is None:
            return binding.action not in ("pick_task", "show_all_tasks")
        return self._view.is_useful(binding.action)

    def action_step(self) -> None:
        from graphdebug.tui.run.commands import running

        self._perform(running.step)

    def action_continue(self) -> None:
        from graphdebug.tui.run.commands import running

        self._perform(running.continue_run)

    def action_stop(self) -> None:
        from graphdebug.tui.run.commands import running

        if self._early_commands:
            self._early_commands.clear()
        if self._view:
            self._view.start(partial(running.stop, self._view))

    def action_answer(self) -> None:
        from graphdebug.tui.run.commands import steering

        self._perform(steering.answer_or_update)

    def action_update(self) -> None:
        from graphdebug.tui.run.commands import steering

        self._perform(steering.update)

    def action_choose_goto(self) -> None:
        from graphdebug.tui.run.commands import steering

        self._perform(steering.choose_goto)

    def action_replay(self) -> None:
        from graphdebug.tui.run.commands import running

        self._perform(running.replay)

    def action_next_turn(self) -> None:
        from graphdebug.tui.run.commands import running

        self._perform(running.next_turn)

    def action_reload(self) -> None:
        from graphdebug.tui.run.commands import running

        self._perform(running.reload)

    def action_toggle_streaming(self) -> None:
        from graphdebug.tui.run.commands import running

        self._perform(running.toggle_streaming)

    def action_toggle_dry_run(self) -> None:
        from graphdebug.tui.run.commands import running

        self._perform(running.toggle_dry_run)

    def action_try_call(self) -> None:
        from graphdebug.tui.run.commands import what_if

        self._perform(what_if.try_call)

    def action_open_lines(self) -> None:
        from graphdebug.tui.run.commands import lines

        self._perform(lines.open_lines)

    def action_trace_result(self) -> None:
        from graphdebug.tui.run.commands import lines

        self._perform(lines.trace_result)

    def action_back(self) -> None:
        from graphdebug.tui.run.commands import browsing

        self._perform(browsing.back)

    def action_forward(self) -> None:
        from graphdebug.tui.run.commands import browsing

        self._perform(browsing.forward)

    def action_turn(self, by: int) -> None:
        from graphdebug.tui.run.commands import browsing

        self._perform(partial(browsing.select_turn, by=by))

    def action_find_on_branch(self) -> None:
        from graphdebug.tui.run.commands import browsing

        self._perform(browsing.find_on_branch)

    def action_choose_panes(self) -> None:
        from graphdebug.tui.run.commands import browsing

        self._perform(browsing.choose_panes)

    def action_go_to_message(self) -> None:
        from graphdebug.tui.run.commands import messages

        self._perform(messages.go_to_message)

    def action_view_model_call(self) -> None:
        from graphdebug.tui.run.commands import messages

        self._perform(messages.view_model_call)

    def action_view_message(self) -> None:
        from graphdebug.tui.run.commands import messages

        self._perform(messages.view_message)

    def action_copy_message(self) -> None:
        from graphdebug.tui.run.commands import messages

        self._perform(messages.copy_message)

    def action_edit_message(self) -> None:
        from graphdebug.tui.run.commands import messages

        self._perform(messages.edit_message)

    def action_add_message(self) -> None:
        from graphdebug.tui.run.commands import messages

        self._perform(messages.add_message)

    def action_delete_message(self) -> None:
        from graphdebug.tui.run.commands import messages

        self._perform(messages.delete_message)

    def action_find_node(self) -> None:
        from graphdebug.tui.run.commands import browsing

        self._perform(browsing.find_node)

    def action_filter_events(self) -> None:
        from graphdebug.tui.run.commands import browsing

        self._perform(browsing.filter_events)

    def action_who_wrote(self) -> None:
        from graphdebug.tui.run.commands import browsing

        self._perform(browsing.who_wrote)

    def action_name_branch(self) -> None:
        from graphdebug.tui.run.commands import browsing

        self._perform(browsing.name_branch)

    def action_view_value(self) -> None:
        from graphdebug.tui.run.commands import viewing

        self._perform(viewing.view_value)

    def action_copy_value(self) -> None:
        from graphdebug.tui.run.commands import viewing

        self._perform(viewing.copy_value)

    def action_view_event(self) -> None:
        from graphdebug.tui.run.commands import viewing

        self._perform(viewing.view_event)

    def action_view_node(self) -> None:
        from graphdebug.tui.run.commands import viewing

        self._perform(viewing.view_node)

    def action_view_outcome(self) -> None:
        from graphdebug.tui.run.commands import viewing

        self._perform(viewing.view_outcome)

    def action_toggle_breakpoint(self) -> None:
        from graphdebug.tui.run.commands import breakpoints

        self._perform(breakpoints.toggle_breakpoint)

    def action_list_breakpoints(self) -> None:
        from graphdebug.tui.run.commands import breakpoints

        self._perform(breakpoints.list_breakpoints)

    def action_edit(self) -> None:
        from graphdebug.tui.run.commands import editing

        self._perform(editing.edit)

    def action_compare(self) -> None:
        from graphdebug.tui.run.commands import comparing

        self._perform(comparing.compare)

    def action_check(self) -> None:
        from graphdebug.tui.run.commands import checking

        self._perform(checking.check)

    def action_explore(self) -> None:
        from graphdebug.tui.run.commands import exploring

        self._perform(exploring.explore)

    def action_export(self) -> None:
        from graphdebug.tui.run.commands import exporting

        self._perform(exporting.export)

    def action_pick_task(self) -> None:
        from graphdebug.tui.run.commands import tasks

        self._perform(tasks.pick_task)

    def action_show_all_tasks(self) -> None:
        from graphdebug.tui.run.commands import tasks

        if self._view and self._view.updater.focus.is_on:
            self._perform(tasks.show_all_tasks)

    def action_pick_question(self) -> None:
        from graphdebug.tui.run.commands import tasks

        self._perform(tasks.pick_question)

    def action_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused and type(self.focused.parent) is Vertical:
            self.maximize(self.focused, container=False)
        if self._view:
            self.panes.rearrange()

    def on_node_map_opened(self) -> None:
        self.action_view_node()

    def on_checkpoint_tree_selected(self, event: "CheckpointTree.Selected") -> None:
        self._perform(lambda view: view.select(event.branch, event.step))

    def _perform(self, command: Command) -> None:
        if self._early_commands is not None:
            self._early_commands.append(command)
        elif self._view:
            self._view.say("")
            self._view.start(partial(command, self._view))

    async def _open_run(self, view: "RunView") -> None:
        from graphdebug.tui.run.commands import running

        is_open = await running.open_run(view)
        await view.updater.paint()  # A command may read the panes.
        early_commands, self._early_commands = self._early_commands or [], None
        typed, self._early_keys = self._early_keys, []
        if is_open and not view.cursor.selection:
            # No command can do anything before the input, so these were typed for its form.
            self.keyboard.put_back(typed)
            return
        for command in early_commands if is_open else ():
            view.start(partial(command, view))

    async def _keep_run_open(self) -> None:
        from graphdebug.tui.run.startup import open_view

        await self.mount_panes()
        try:
            async with open_view(self) as self._view:
                self._view.start(partial(self._open_run, self._view))
                await self._view.updater.run()
        except UsageError as error:
            self.post_message(Failed(error))
