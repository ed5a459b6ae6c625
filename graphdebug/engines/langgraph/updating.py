"""Steers a graph as its program can: by `update_state`, and by a Command's `goto` and `update`."""

import asyncio
import copy
from typing import Any

from graphdebug.core.checkpoints import Change, Update
from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.codec import encode
from graphdebug.engines.langgraph.editing import NO_STATE
from graphdebug.engines.langgraph.graph_state import GraphState
from graphdebug.engines.langgraph.snapshot import Snapshot
from graphdebug.engines.support.conversion_cache import ConversionCache
from graphdebug.engines.support.edits import unknown_key
from graphdebug.engines.support.event_loop import run_on_loop, shared_loop
from graphdebug.engines.support.failures import message_of, traceback_of


def update_state(
    snapshot: Snapshot, graph: Any, config: Any, update: Update, *, is_sync: bool
) -> None:
    """Calls `update_state` on `graph`, whose saver reads `snapshot`, and keeps what it makes."""
    old = _root_for(snapshot, graph, update.values)
    arguments = config, copy.deepcopy(update.values), update.as_node or None
    try:
        with private.watching_update(graph) as loop:
            if is_sync:
                graph.update_state(*arguments)
            else:
                call = graph.aupdate_state(*arguments)
                run_on_loop(asyncio.ensure_future(call, loop=shared_loop()))
        loop.checkpoint_metadata = {"step": old.checkpoint["step"] + 1, "source": "update"}
        new = GraphState.of_loop(loop, "", old.types, ConversionCache(encode))
        snapshot.graph_states[""] = new
        new.due = {task.id: task.name for task in graph.get_state(config).tasks}
    except Exception as error:
        snapshot.graph_states[""] = old
        raise _refusal(error) from None
    snapshot.drop_states_inside("")
    snapshot.answers, snapshot.announced, snapshot.answer_types = {}, [], {}
    snapshot.end_run()


def add_command(snapshot: Snapshot, graph: Any, goto: str, update: dict[str, Json]) -> None:
    """Saves a Command's writes as LangGraph does, which applies them each time the step resumes."""
    root = _root_for(snapshot, graph, update)
    values = root.current_values(graph.channels)
    try:
        for key, value in copy.deepcopy(update).items():
            graph.channels[key].from_checkpoint(values.get(key, private.MISSING)).update([value])
    except Exception as error:
        raise _refusal(error) from None
    earlier = [write[1:] for write in root.pending_writes() if write[0] == private.NULL_TASK_ID]
    starts = [private.write_that_starts(goto)] if goto else []
    root.record(private.NULL_TASK_ID, "", [*earlier, *starts, *update.items()])


def _root_for(snapshot: Snapshot, graph: Any, values: dict[str, Json]) -> GraphState:
    """Returns the root's state. Refuses a key that LangGraph would silently ignore."""
    if not hasattr(graph, "builder"):
        raise UsageError(f"{NO_STATE}, and no node to go to. Give an answer alone")
    root = snapshot.graph_states[""]
    for key in values:
        if key not in root.types and key not in graph.builder.channels:
            raise unknown_key(Change((key,)), root.types)
    return root


def _refusal(error: Exception) -> UsageError:
    cause = message_of(error).partition("\n")[0].rstrip(".")
    way_out = "Name the node that it comes from" if "as_node" in cause else "Change the update"
    return UsageError(f"the graph refuses that update: {cause}. {way_out}", traceback_of(error))
