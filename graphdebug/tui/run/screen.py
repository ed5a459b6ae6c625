"""A run's screen: it opens the run, and calls the function that each key names."""

import pkgutil
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from textual import events
from textual.binding import Binding
from textual.containers import Vertical

from graphdebug.core.errors import UsageError
from graphdebug.tui.keyboard import Input
from graphdebug.tui.navigation import Failed
from graphdebug.tui.opening import OpenRequest
from graphdebug.tui.run.keys import RUN_KEYS
from graphdebug.tui.run.layout import RunLayout

if TYPE_CHECKING:
    from graphdebug.tui.run.panes.checkpoint_tree import CheckpointTree
    from graphdebug.tui.run.view import RunView

Action = Callable[["RunView"], Awaitable[None]]


class RunScreen(RunLayout):
    BINDINGS = RUN_KEYS

    def __init__(self, opening: OpenRequest) -> None:
        super().__init__(opening)
        self._view: RunView | None = None
        self._early_actions: list[Action] | None = []
        """The actions that wait for the graph to load. None once it has."""
        self._early_keys: list[Input] = []

    def on_mount(self) -> None:
        # Loading starts after the first frame, which the app draws once it has started.
        self.app.call_later(self.call_after_refresh, self.run_worker, self._keep_run_open)

    def on_key(self, event: events.Key) -> None:
        if self._early_actions is not None and event.is_printable and event.key != "question_mark":
            self._early_keys.append(events.Key(event.key, event.character))

    def on_paste(self, event: events.Paste) -> None:
        if self._early_actions is not None:
            self._early_keys.append(events.Paste(event.text))

    def is_useful(self, binding: Binding) -> bool:
        if self._view is None:
            return binding.key not in ("T", "escape")
        return binding not in RUN_KEYS or self._view.is_useful(binding.key)

    def action_perform(self, name: str, *arguments: int) -> None:
        """Calls a function of `tui/run/actions/` with the view. See `keys.action`."""
        function = pkgutil.resolve_name(f"graphdebug.tui.run.actions.{name.replace('.', ':')}")
        self._perform(lambda view: function(view, *arguments))

    def action_stop(self) -> None:
        """Stops the graph at once, even while it loads."""
        if self._early_actions:
            self._early_actions.clear()
        if view := self._view:
            view.controller.stop()
            view.say("Stopping. Finished steps are kept" if view.is_busy else "Nothing is running")

    def action_show_all_tasks(self) -> None:
        if (view := self._view) and view.updater.focus.is_on:
            view.say("")
            view.updater.focus.pick(None)
            view.updater.repaint()

    def action_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused and type(self.focused.parent) is Vertical:
            self.maximize(self.focused, container=False)
        if self._view:
            self.panes.rearrange()

    def on_node_map_opened(self) -> None:
        self.action_perform("viewing.view_node")

    def on_checkpoint_tree_selected(self, event: "CheckpointTree.Selected") -> None:
        self._perform(lambda view: view.select(event.branch, event.step))

    def _perform(self, action: Action) -> None:
        if self._early_actions is not None:
            self._early_actions.append(action)
        elif self._view:
            self._view.say("")
            self._view.start(partial(action, self._view))

    async def _open_run(self, view: "RunView") -> None:
        from graphdebug.tui.run.actions import running

        is_open = await running.open_run(view)
        await view.updater.paint()  # An action may read the panes.
        early_actions, self._early_actions = self._early_actions or [], None
        typed, self._early_keys = self._early_keys, []
        if is_open and not view.cursor.selection:
            # No action can do anything before the input, so these were typed for its form.
            self.keyboard.put_back(typed)
            return
        for action in early_actions if is_open else ():
            view.start(partial(action, view))

    async def _keep_run_open(self) -> None:
        from graphdebug.tui.run.startup import open_view

        await self.mount_panes()
        try:
            async with open_view(self) as self._view:
                self._view.start(partial(self._open_run, self._view))
                await self._view.updater.run()
        except UsageError as error:
            self.post_message(Failed(error))
