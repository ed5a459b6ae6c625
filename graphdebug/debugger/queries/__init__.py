"""Reads and describes stored runs. Nothing here runs a graph."""
