"""Exit statuses. Scripts depend on them."""

OK = 0
FAILED = 1
BAD_USAGE = 2
WAITING = 3
INTERRUPTED = 130
