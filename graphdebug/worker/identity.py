"""Tells the worker from a process that the graph has forked, which can't reach the debugger."""

import os

_worker = os.getpid()


def is_worker() -> bool:
    return os.getpid() == _worker


def become_worker() -> None:
    """Call it in a worker that a template has forked."""
    global _worker
    _worker = os.getpid()
