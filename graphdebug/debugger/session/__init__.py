"""Runs a graph: the controller that front ends call, and the session that it drives."""
