"""Checks that stored values still fit a graph whose code may have changed."""

import contextlib
from typing import Any

from pydantic import BaseModel, ValidationError

from graphdebug.core.checkpoints import Change
from graphdebug.core.errors import UsageError
from graphdebug.core.graph import START, path_of
from graphdebug.engines.langgraph.graph_state import GraphState, types_of
from graphdebug.engines.support.edits import describe_errors, edited

_WAY_OUT = "Put the code back, replay from an earlier step, or start a new run"


def check_fit(graph_state: GraphState, graph: Any) -> None:
    for node in graph_state.due.values():
        if node not in graph.nodes and node != START:
            path = path_of(graph_state.scope, node)
            raise UsageError(f"the code no longer has {path}, which is due to run. {_WAY_OUT}")
    if problem := _problem_with_state(graph_state, graph):
        raise UsageError(f"the stored state no longer fits the code: {problem}. {_WAY_OUT}")


def model_problem(graph: Any, values: dict[str, Any]) -> str:
    """Returns a pydantic state's validation errors for `values`, or "" if it has none."""
    model = getattr(getattr(graph, "builder", None), "state_schema", None)
    if isinstance(model, type) and issubclass(model, BaseModel):
        try:
            model(**{key: value for key, value in values.items() if key in model.model_fields})
        except ValidationError as error:
            return describe_errors(error)
    return ""


def _problem_with_state(graph_state: GraphState, graph: Any) -> str:
    types = types_of(graph.channels, graph.stream_channels_asis)
    if types == graph_state.types:
        # LangGraph does not hold values to their types, so neither do we unless a type changed.
        return ""
    values = graph_state.current_values(None)
    for key, value in values.items():
        if key not in types:
            return f"it has no key {key!r} any more"
        if types[key] != graph_state.types[key]:
            with contextlib.suppress(TypeError):
                try:
                    edited(None, Change((key,), value), graph.channels[key].ValueType)
                except UsageError as error:
                    return error.message.rpartition(". ")[0]
    return model_problem(graph, values)
