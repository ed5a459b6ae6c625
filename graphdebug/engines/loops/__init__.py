"""The base of the engines for agent loops, in which a step is a model call or a tool call.

Such frameworks have no checkpoints. A snapshot holds the conversation at the start of the turn, and
a journal of the calls since. To restore it, the turn runs again and is fed from the journal.

An engine implements `Adapter`, hooks its framework's calls so that each goes through
`current_turn().call` as a `ModelStep` or a `ToolStep`, and returns a `LoopEngine` from `create`.
"""
