"""The private names with which a saved checkpoint is read. Only importing loads this module."""

import inspect
from typing import Any

from langgraph import types
from langgraph.pregel._algo import prepare_next_tasks
from langgraph.pregel._checkpoint import channels_from_checkpoint
from xxhash import xxh3_128_hexdigest

# The saver is for a DeltaChannel's history, and came with that channel.
_TAKES_A_SAVER = "saver" in inspect.signature(channels_from_checkpoint).parameters


def channels_and_tasks(graph: Any, saver: Any, saved: Any) -> tuple[Any, dict[str, Any]]:
    """Returns a saved checkpoint's channels, and the tasks of its next step. Nothing runs."""
    history = {"saver": saver, "config": saved.config} if _TAKES_A_SAVER else {}
    channels, managed = channels_from_checkpoint(graph.channels, saved.checkpoint, **history)
    step = saved.metadata["step"] + 1
    tasks = prepare_next_tasks(
        saved.checkpoint,
        [],
        graph.nodes,
        channels,
        managed,
        saved.config,
        step,
        step + 1,
        for_execution=False,
    )
    return channels, tasks


def sent_input(channels: Any, path: tuple[Any, ...]) -> Any:
    """Returns the input of the task that a Send made."""
    return channels["__pregel_tasks"].get()[path[1]].arg


def interrupt_id(namespace: str, answered: int) -> str:
    """Returns the id of a task's interrupt, given how many answers that task has had."""
    # Older versions give all of a task's interrupts the same id.
    is_counted = answered and hasattr(types, "_interrupt_id")
    return xxh3_128_hexdigest((f"{namespace}|{answered}" if is_counted else namespace).encode())
