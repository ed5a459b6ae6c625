"""Imports the user's code and finds its graph."""
