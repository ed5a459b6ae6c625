"""Finds targets, and says how a worker is to load one. No user code runs here."""
