"""Parses what a user typed: values, inputs and edits."""
