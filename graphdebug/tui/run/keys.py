"""The keys of a run. Help, the palette and the bar at the bottom are all made from these."""

from textual.binding import Binding, BindingType

# The key, the command in `commands`, its label, and what it does.
_IN_THE_BAR = [
    ("s", "step", "Step", "Run one step."),
    ("c", "go", "Continue", "Run until the graph asks, ends, fails or meets a breakpoint."),
    ("x", "stop", "Stop", "Stop the graph. Finished steps and decisions are kept."),
    ("a", "answer", "Answer", "Open the form of the question that waits."),
    ("R", "reload", "Reload", "Load the source again, and retry a failed step."),
    ("r", "replay", "Replay", "Answer the selected decision, else the last, on a new branch."),
    ("d", "compare", "Compare", "Compare this branch with the one it came from."),
    ("n", "next_turn", "Next turn", "Give a finished run its next input."),
    ("e", "edit", "Edit", "Set a value in the state, on a new branch."),
    ("b", "toggle_breakpoint", "Break", "Set or clear a breakpoint on the map's node."),
    ("E", "explore", "Explore", "Take every answer from the selected checkpoint on."),
    ("t", "export", "Tests", "Write the finished branches as pytest tests."),
    ("slash", "filter_events", "Filter", "Show only the events with some words."),
    ("f", "find_node", "Find node", "Find a node on the map by name."),
]
_OTHERS = [
    ("B", "list_breakpoints", "Breakpoints", "List breakpoints. Add one on a tool or a value."),
    ("left_square_bracket", "back", "Back", "Select the checkpoint before. Nothing runs."),
    ("right_square_bracket", "forward", "Forward", "Select the checkpoint after. Nothing runs."),
    ("o", "view_outcome", "Outcome", "Show the output, question or failure in full."),
    ("N", "name_branch", "Name", "Name this branch."),
]

KEYS: list[BindingType] = [
    *(
        Binding(key, f"command({name!r})", label, show=show, tooltip=tooltip, id=f"run.{name}")
        for keys, show in ((_IN_THE_BAR, True), (_OTHERS, False))
        for key, name, label, tooltip in keys
    ),
    Binding("z", "zoom", "Zoom", show=False, tooltip="Give the focused pane the whole screen."),
    Binding("H", "app.home", "Start screen", show=False, tooltip="Open another graph or run."),
]
