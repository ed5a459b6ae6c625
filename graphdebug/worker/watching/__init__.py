"""Sees what a graph does outside its state: model calls and effects."""

from graphdebug.worker.watching.witness import Witness


def watch(witness: Witness) -> None:
    """Start watching. It is called once, before the user's code is imported."""
