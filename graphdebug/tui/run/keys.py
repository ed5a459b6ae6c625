"""The keys of a run's screen. Help, the palette and the key bar are all built from them."""

from textual.binding import Binding, BindingType


def action(name: str, *arguments: int) -> str:
    """Returns the Textual action that calls `module.function` in `tui/run/actions/`.

    The function is given by name, so that the first frame need not wait for its module.
    """
    return f"screen.perform({', '.join(map(repr, (name, *arguments)))})"


_IN_THE_KEY_BAR = [
    ("s", action("running.step"), "Step", "Run one step."),
    (
        "c",
        action("running.continue_run"),
        "Continue",
        "Run until the graph asks, ends, fails or hits a breakpoint.",
    ),
    ("x", "stop", "Stop", "Stop the graph. Finished steps and decisions are kept."),
    ("a", action("running.answer"), "Answer", "Answer the waiting question."),
    ("T", action("tasks.pick_task"), "Tasks", "List the parallel tasks, and follow one."),
    ("escape", "show_all_tasks", "All tasks", "Stop following one task."),
    ("R", action("running.reload"), "Reload", "Load the source again, and retry a failed step."),
    ("r", action("running.replay"), "Replay", "Redo the decision at the cursor, on a new branch."),
    ("d", action("comparing.compare"), "Compare", "Compare this branch with the one it came from."),
    (
        "n",
        action("running.next_turn"),
        "Next turn",
        "Give the next input, also in place of an answer.",
    ),
    (
        "L",
        action("lines.open_lines"),
        "Lines",
        "Step through the source of the selected step, node or tool call.",
    ),
    ("e", action("editing.edit"), "Edit", "Set a value in the state, on a new branch."),
    ("b", action("breakpoints.toggle"), "Break", "Set or clear a breakpoint on the map's node."),
    (
        "E",
        action("exploring.explore"),
        "Explore",
        "Try every answer, starting at the selected checkpoint.",
    ),
    (
        "D",
        action("running.toggle_dry_run"),
        "Dry run",
        "Hold writes, and use recorded results. Or stop.",
    ),
    (
        "W",
        action("what_if.try_call"),
        "What if",
        "Edit a call's reply, prompt or model, on a new branch.",
    ),
    ("t", action("exporting.export"), "Tests", "Write the finished branches as pytest tests."),
    (
        "slash",
        action("browsing.search"),
        "Filter",
        "Search the transcript or the state, or filter the events.",
    ),
    ("F", action("browsing.first_seen"), "First seen", "List where a text appears on the branch."),
    ("p", action("browsing.choose_panes"), "Panes", "Show or hide a pane."),
    ("f", action("browsing.find_node"), "Find node", "Find a node on the map by name."),
]

_ONLY_IN_HELP = [
    (
        "B",
        action("breakpoints.show_list"),
        "Breakpoints",
        "List breakpoints. Add one on a tool or a value.",
    ),
    (
        "left_square_bracket",
        action("browsing.move", -1),
        "Back",
        "Select the previous checkpoint. Nothing runs.",
    ),
    (
        "right_square_bracket",
        action("browsing.move", 1),
        "Forward",
        "Select the next checkpoint. Nothing runs.",
    ),
    (
        "left_curly_bracket",
        action("browsing.move_by_turn", -1),
        "Earlier turn",
        "Select the previous turn.",
    ),
    (
        "right_curly_bracket",
        action("browsing.move_by_turn", 1),
        "Later turn",
        "Select the next turn.",
    ),
    (
        "o",
        action("viewing.view_outcome"),
        "Outcome",
        "Show the output, question or failure in full.",
    ),
    (
        "S",
        action("running.toggle_streaming"),
        "Stream",
        "Ask chat models to stream, or stop asking.",
    ),
    (
        "P",
        action("running.toggle_pretending"),
        "Pretend",
        "Run dry, and go on past a new write without sending it. Or hold it again.",
    ),
    ("u", action("running.update"), "Update", "Update the state through its reducers."),
    ("K", action("checking.check"), "Check", "Run the finished branches again on today's code."),
    ("N", action("browsing.name_branch"), "Name", "Name this branch."),
    ("z", "zoom", "Zoom", "Give the focused pane the whole screen."),
    ("H", "app.home", "Start screen", "Open another graph or run."),
]

RUN_KEYS: list[BindingType] = [
    Binding(key, does, name, show=keys is _IN_THE_KEY_BAR, tooltip=tooltip)
    for keys in (_IN_THE_KEY_BAR, _ONLY_IN_HELP)
    for key, does, name, tooltip in keys
]
