"""The tables, and the migrations that upgrade an older file."""

APPLICATION_ID = 0x67646267  # "gdbg"

MIGRATIONS: list[list[str]] = [
    [
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            created REAL NOT NULL,
            summary TEXT NOT NULL,
            launch BLOB NOT NULL
        )""",
        """CREATE TABLE graphs (
            run INTEGER NOT NULL REFERENCES runs,
            code TEXT NOT NULL,
            graph BLOB NOT NULL,
            PRIMARY KEY (run, code)
        )""",
        # A branch shares its parent's checkpoints up to step `fork`, and owns those after it.
        """CREATE TABLE branches (
            run INTEGER NOT NULL REFERENCES runs,
            number INTEGER NOT NULL,
            parent INTEGER,
            fork INTEGER NOT NULL,
            created REAL NOT NULL,
            name TEXT NOT NULL DEFAULT '',
            PRIMARY KEY (run, number)
        )""",
        # A branch's tip is its highest step, so the primary key is the compare-and-swap.
        # `patch` changes the parent's values; at step `base` it sets all of them.
        """CREATE TABLE checkpoints (
            run INTEGER NOT NULL,
            branch INTEGER NOT NULL,
            step INTEGER NOT NULL,
            kind TEXT NOT NULL,
            status TEXT NOT NULL,
            time REAL NOT NULL,
            base INTEGER NOT NULL,
            allowance INTEGER NOT NULL,
            finished BLOB NOT NULL,
            facts BLOB NOT NULL,
            events BLOB NOT NULL,
            patch BLOB NOT NULL,
            PRIMARY KEY (run, branch, step),
            FOREIGN KEY (run, branch) REFERENCES branches
        )""",
        "CREATE INDEX landmarks ON checkpoints (run, branch, step) WHERE kind != 'step'",
        """CREATE TABLE shared (
            run INTEGER NOT NULL,
            digest TEXT NOT NULL,
            value BLOB NOT NULL,
            PRIMARY KEY (run, digest)
        )""",
        """CREATE TABLE calls (
            run INTEGER NOT NULL,
            branch INTEGER NOT NULL,
            step INTEGER NOT NULL,
            slot TEXT NOT NULL,
            fingerprint TEXT NOT NULL,
            occurrence INTEGER NOT NULL,
            discarded INTEGER NOT NULL,
            call BLOB NOT NULL
        )""",
        "CREATE INDEX equal_calls ON calls (run, fingerprint, slot)",
        "CREATE TABLE breakpoints (target BLOB PRIMARY KEY, breakpoints BLOB NOT NULL)",
    ],
    # Format 2 also escapes text that looks like a credential's reference, and adds to a launch.
    ["CREATE INDEX calls_by_step ON calls (run, branch, step)"],
    [
        # Nothing says how an older branch began, so it counts as a re-run.
        "ALTER TABLE branches ADD COLUMN kind TEXT NOT NULL DEFAULT 'rerun'",
        """CREATE TABLE intents (
            run INTEGER NOT NULL,
            branch INTEGER NOT NULL,
            number INTEGER NOT NULL,
            intent BLOB NOT NULL,
            PRIMARY KEY (run, branch, number),
            FOREIGN KEY (run, branch) REFERENCES branches
        )""",
    ],
]
"""The statements at index N take format N to N + 1. A released entry never changes."""

FORMAT = len(MIGRATIONS)

TABLES_OF_A_RUN = ("intents", "calls", "shared", "checkpoints", "branches", "graphs")
