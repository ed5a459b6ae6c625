"""One module for each command, with `EXAMPLE`, `configure(parser)` and `run(arguments)`.

`run` returns the exit status, and may be async. Its docstring is the command's help. A module is
imported only when its command is used.
"""

COMMANDS = {
    "open": "open a stored run in the TUI",
    "run": "run a graph until it ends or has no answer left",
    "resume": "go on from a branch's tip",
    "replay": "start a new branch from a decision or a step",
    "runs": "list the stored runs",
    "show": "print a branch, or one step of it",
    "map": "draw a graph",
    "diff": "compare two branches",
    "name": "give a branch a name",
    "rm": "delete a run",
    "explore": "take every answer at every interrupt",
    "export": "write branches as pytest tests",
    "import": "list a database's threads, or copy one in as a run",
    "completion": "print a shell completion script",
}
