"""Changes a snapshot: directly, by `update_state`, or by a Command's `goto` and `update`."""

import asyncio
import copy
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from langgraph.graph.message import add_messages

from graphdebug.core.checkpoints import Change, Update
from graphdebug.core.errors import UsageError
from graphdebug.core.graph import END
from graphdebug.core.paths import format_path
from graphdebug.core.text import listing
from graphdebug.core.values import Json
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.codec import encode
from graphdebug.engines.langgraph.graph_state import GraphState, model_problem
from graphdebug.engines.langgraph.snapshot import Snapshot
from graphdebug.engines.langgraph.structure import Structure
from graphdebug.engines.support.conversion_cache import ConversionCache
from graphdebug.engines.support.edits import edited, unknown_key
from graphdebug.engines.support.event_loop import run_on_loop, shared_loop
from graphdebug.engines.support.failures import message_of, traceback_of

NO_STATE = "an @entrypoint keeps its values in local variables, so it has no state to edit"
_HOLDS_MESSAGES = re.compile(r"langchain_core\.messages|add_messages")


def apply_changes(snapshot: Snapshot, structure: Structure, changes: Sequence[Change]) -> None:
    """Sets values directly, without `update_state`.

    That would make a new checkpoint, with new task and interrupt ids, and so lose answers and run
    finished nodes again. It would also send the value through the key's reducer.
    """
    stateful = {
        name: state
        for name, state in snapshot.named().items()
        if END not in state.types and state.is_saved
    }
    if not stateful:
        raise UsageError(f"{NO_STATE}. Replay a decision instead")
    for change in changes:
        in_scope = [state for name, state in stateful.items() if change.scope in (None, name)]
        if not in_scope:
            running = listing(filter(None, stateful))
            raise UsageError(f"no subgraph {change.scope} is running here. Running: {running}")
        holders = [state for state in in_scope if change.path[0] in state.types]
        if not holders:
            keys = dict.fromkeys(key for state in in_scope for key in state.types)
            raise unknown_key(change, keys)
        for state in holders:
            _apply(state, change, structure)


def _apply(graph_state: GraphState, change: Change, structure: Structure) -> None:
    key, specs = str(change.path[0]), structure.specs.get(graph_state.scope)
    values = graph_state.current_values(specs)
    current, spec = values.get(key), specs and specs.get(key)
    inferred = Any if current is None else type(current)
    declared = spec.ValueType if spec else inferred
    sets_messages = len(change.path) <= 2 and _HOLDS_MESSAGES.search(graph_state.types[key])
    value = edited(current, change, declared, partial(_as_messages, key) if sets_messages else None)
    graph = structure.graph_of(graph_state)
    problem = model_problem(graph, {**values, key: value})
    if problem and problem != model_problem(graph, values):
        raise UsageError(f"the state refuses that {format_path(change.path)}: {problem}")
    versions = graph_state.checkpoint["channel_versions"]
    graph_state.checkpoint = {**graph_state.checkpoint, "channel_versions": {key: 1, **versions}}
    graph_state.values = {**graph_state.values, key: encode(value)}
    graph_state.shown = None
    if graph_state.midway and key in graph_state.midway["untracked"]:
        untracked = {**graph_state.midway["untracked"], key: [encode(value)]}
        graph_state.midway = {**graph_state.midway, "untracked": untracked}
    # A finished sibling's update is part of the value that was shown, and so was replaced.
    graph_state.writes = {
        task_id: {
            **task,
            "writes": [[private.NO_WRITES, None] if w[0] == key else w for w in task["writes"]],
        }
        for task_id, task in graph_state.writes.items()
    }


def _as_messages(key: str, value: Any) -> Any:
    if not isinstance(value, list):
        return value
    shown = [
        {name: part for name, part in item.items() if name != "tool_calls" or part}
        if isinstance(item, dict)
        else item
        for item in value
    ]
    try:
        return add_messages([], shown)
    except Exception as error:
        raise UsageError(
            f"{key} takes messages, and these are not ({message_of(error)})."
            f" To change one, set its part, as in {key}[0].content"
        ) from None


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
