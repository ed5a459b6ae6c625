"""Bounds that keep a runaway graph from filling the memory or the disk."""

MAX_STEPS = 10_000
"""Steps in one command, unless `--max-steps` says otherwise."""

MAX_LEAD = 8
"""Steps that the worker may have begun beyond the last one that is stored."""

MAX_STEP_BYTES = 256 * 2**20
"""What one step may add to the state and the snapshot together. Past it, the step fails."""

MAX_DEPTH = 100
"""Nesting of a value. Past it, a value can't be stored and the step fails."""

MAX_LINE = 2 * 2**20
"""Characters in a line of output. The rest is cut, with a mark."""

MAX_EVENTS = 10_000
"""Print, custom, effect, call and notice events kept for one step. A notice marks the cut."""

MAX_OUTPUT = 16 * 2**20
"""Characters of output kept for one step. The rest is cut, with a notice."""

MAX_IO_BYTES = 2**20
"""Bytes in a reply, a request's body or a file. Past it, a request keeps only its hash."""

MAX_IO_CALLS = 10_000
MAX_STEP_IO_BYTES = 64 * 2**20
"""The I/O that is recorded for one step. The rest is still guarded, and a notice says so."""

MAX_DRAWS = 1_000
"""Ids, random numbers and readings of the clock that are recorded for one step, of each kind."""

MAX_GLOBAL_VALUES = 500_000
MAX_GLOBAL_BYTES = 64 * 2**20
"""What is stored of one changed global. Past it, only the worker that has it can continue."""

MAX_LINES = 100_000
"""Lines that are recorded of one step. Past it, only a statement's first two runs are."""

MAX_SHOWN_VALUES = 3_000
MAX_SHOWN_ITEMS = 1_000
MAX_SHOWN_TEXT = 10_000
"""What is recorded of one variable: values in all, items of a container, characters of a text."""

MAX_PROMPT_TEXT = 4_000
"""Characters of what a script has printed before a prompt that are part of its question."""

LOAD_SECONDS = 300
"""How long a graph may take to import."""

BACKGROUND_SECONDS = 30
"""How long a command that has ended waits for the graph's background threads."""
