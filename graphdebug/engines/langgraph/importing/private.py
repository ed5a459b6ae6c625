"""The names that importing needs, and that LangGraph does not promise to keep."""

from typing import Any

from langgraph.checkpoint.serde._msgpack import SAFE_MSGPACK_TYPES as SAFE_TYPES
from langgraph.pregel._algo import prepare_next_tasks
from langgraph.pregel._checkpoint import channels_from_checkpoint
from xxhash import xxh3_128_hexdigest

__all__ = ["SAFE_TYPES"]

CLASS_EXTENSIONS = range(6)
"""The msgpack extensions whose data starts with a module and a name in it."""
NESTED_EXTENSION = 7
"""The msgpack extension that holds a DeltaChannel's value."""


def channels_and_tasks(graph: Any, saver: Any, saved: Any) -> tuple[Any, dict[str, Any]]:
    """Returns a saved checkpoint's channels, and the tasks of its next step. Nothing runs."""
    channels, managed = channels_from_checkpoint(
        graph.channels, saved.checkpoint, saver=saver, config=saved.config
    )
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
    return xxh3_128_hexdigest((f"{namespace}|{answered}" if answered else namespace).encode())
