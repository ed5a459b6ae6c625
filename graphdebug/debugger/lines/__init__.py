"""Runs a stored step again to see the user's lines, and answers questions about those."""
