"""Helpers that all engines share."""
