"""Decides what really runs, finds recordings, and runs a stored branch again.

`questions.py` has the one rule for whether a question is the same as an old one. Equal requests for
I/O get their replies in order, as storing a count with each would cost every live read a query.

An imported thread's replies have no requests, so `ThreadCassette` finds each by a digest of the
answers, edits and conversation before it.
"""
