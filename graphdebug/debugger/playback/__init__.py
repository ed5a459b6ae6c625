"""Runs a graph against recorded model calls, for tests and for export."""
