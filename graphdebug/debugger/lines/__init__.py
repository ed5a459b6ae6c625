"""Runs a stored step again to see the user's lines, and answers questions about those.

`LineRerunner` copies the run into memory, and takes one step there, dry and offline. It has a
worker of its own, so the live worker's objects are never touched. `origins.py` follows a value back
by the paths that each statement reads, and by equal values.
"""
