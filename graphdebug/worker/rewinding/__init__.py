"""Stores the user's globals with each checkpoint, and restores them.

`globals.py` is the way in. Most globals are found by themselves (`found.py`): `reach.py` and
`loaded.py` list the imported objects, `changes.py` makes a table of how they differ now, and
`restoring.py` applies a table. Those that `--rewind` names are stored whole, by `variables.py`.
"""
