"""Decides what really runs, finds recordings, and runs a stored branch again."""
