"""Stores the user's globals with each checkpoint, and restores them.

`globals.py` is the way in. Most globals are found by themselves (`found.py`): `reach.py` and
`loaded.py` list the imported objects, `changes.py` makes a table of how they differ now, and
`restoring.py` applies a table. Those that `--rewind` names are stored whole, by `variables.py`.

The table is added to each engine's snapshot, so no engine knows of globals. Changes are found by
comparing identities, which runs none of the user's code. Each changed or new object is one entry
that refers to others, so sharing and cycles need no more code, and restoring refills the imported
objects in place.
"""
