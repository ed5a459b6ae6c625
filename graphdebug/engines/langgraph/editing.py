"""Edits a snapshot's values directly, without `update_state`.

That would make a new checkpoint, with new task and interrupt ids, and so lose answers and run
finished nodes again. It would also send the value through the key's reducer.
"""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from langgraph.graph.message import add_messages

from graphdebug.core.checkpoints import Change
from graphdebug.core.errors import UsageError
from graphdebug.core.graph import END
from graphdebug.core.paths import format_path
from graphdebug.core.text import listing
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.codec import encode
from graphdebug.engines.langgraph.compatibility import model_problem
from graphdebug.engines.langgraph.graph_state import GraphState
from graphdebug.engines.langgraph.snapshot import Snapshot
from graphdebug.engines.langgraph.structure import Structure
from graphdebug.engines.support.edits import edited, unknown_key
from graphdebug.engines.support.failures import message_of

NO_STATE = "an @entrypoint keeps its values in local variables, so it has no state to edit"
_HOLDS_MESSAGES = re.compile(r"langchain_core\.messages|add_messages")


def apply_changes(snapshot: Snapshot, structure: Structure, changes: Sequence[Change]) -> None:
    named = snapshot.named().items()
    stateful = {
        name: graph_state
        for name, graph_state in named
        if END not in graph_state.types and graph_state.is_saved
    }
    if not stateful:
        raise UsageError(f"{NO_STATE}. Replay a decision instead")
    for change in changes:
        graph_states = [
            graph_state for name, graph_state in stateful.items() if change.scope in (None, name)
        ]
        if not graph_states:
            running = listing(filter(None, stateful))
            raise UsageError(f"no subgraph {change.scope} is running here. Running: {running}")
        holders = [
            graph_state for graph_state in graph_states if change.path[0] in graph_state.types
        ]
        if not holders:
            raise unknown_key(
                change,
                dict.fromkeys(key for graph_state in graph_states for key in graph_state.types),
            )
        for graph_state in holders:
            _apply(graph_state, change, structure)


def _apply(graph_state: GraphState, change: Change, structure: Structure) -> None:
    key, specs = str(change.path[0]), structure.specs.get(graph_state.scope)
    values = graph_state.current_values(specs)
    current, spec = values.get(key), specs and specs.get(key)
    declared = spec.ValueType if spec else Any if current is None else type(current)
    sets_messages = len(change.path) <= 2 and _HOLDS_MESSAGES.search(graph_state.types[key])
    value = edited(current, change, declared, partial(_as_messages, key) if sets_messages else None)
    graph = structure.graph_of(graph_state)
    problem = model_problem(graph, {**values, key: value})
    if problem and problem != model_problem(graph, values):
        raise UsageError(f"the state refuses that {format_path(change.path)}: {problem}")
    versions = graph_state.checkpoint["channel_versions"]
    graph_state.checkpoint = {**graph_state.checkpoint, "channel_versions": {key: 1, **versions}}
    graph_state.values, graph_state.shown = {**graph_state.values, key: encode(value)}, None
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
