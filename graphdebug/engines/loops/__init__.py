"""The base of the engines for agent loops, in which a step is a model call or a tool call.

Such frameworks have no checkpoints. A snapshot holds the conversation at the start of the turn, and
a journal of the calls since. To restore it, the turn runs again and is fed from the journal.

An engine implements `Adapter`, hooks its framework's calls so that each goes through
`current_turn().call` as a `ModelStep` or a `ToolStep`, and returns a `LoopEngine` from `create`.

The adapter runs a whole turn as the plain program would, and each call waits at a gate in `Turn`.
`LoopEngine` opens one gate, and runs the event loop until the next call waits. So a checkpoint
knows what is next, and nothing runs during it. To restore, it opens the gates in the journal's
order, with the stored outcomes, and refuses any other call. A turn stays open between moves, so
answering in the same worker needs no restore.

The user's hooks wait at no gate. `HookFinder` wraps them, and `Hooks` keeps each call's outcome and
changes beside the journal. A hook with no record runs again, and new code or an edit drops the
records of the hooks after the last call.
"""
