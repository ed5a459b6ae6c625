"""One module for each command, with `EXAMPLE`, `configure(parser)` and `run(arguments)`.

`run` returns the exit status, and may be async. The module's docstring is the command's help. A
module is imported only when its command is used.
"""
