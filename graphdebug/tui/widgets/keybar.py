"""The bar of keys that do something now. Each can be clicked."""

from collections.abc import Callable

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.widget import Widget

_ALWAYS = ("question_mark", "q", "escape")
_NAMES = {"enter": "⏎", "escape": "esc", "delete": "del"}


class KeyBar(Widget):
    """Unlike Textual's Footer, it is one widget, and always has room for help and quit."""

    DEFAULT_CSS = "KeyBar { height: 1; background: $panel; padding: 0 1; }"
    ALLOW_SELECT = False

    def __init__(self, is_useful: Callable[[Binding], bool] = lambda binding: True) -> None:
        """Hides the keys that fail `is_useful`. They still work, and say why they do nothing."""
        super().__init__()
        self._is_useful = is_useful

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Text:
        items = {}
        actions = set()
        for key, (_, binding, enabled, _) in self.screen.active_bindings.items():
            is_new = binding.action not in actions
            if binding.show and enabled and is_new and self._is_useful(binding):
                actions.add(binding.action)
                name = _NAMES.get(key) or self.app.get_key_display(binding)
                item = Text.assemble((name, "bold yellow"), f" {binding.description.lower()}  ")
                item.stylize(Style.from_meta({"key": key}))
                items[key] = item
        last = [items.pop(key) for key in _ALWAYS if key in items]
        room = self.size.width + 2 - sum(item.cell_len for item in last)
        bar = Text(no_wrap=True, overflow="crop")
        for item in items.values():
            if bar.cell_len + item.cell_len <= room:
                bar += item
        return bar + Text().join(last)

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)
