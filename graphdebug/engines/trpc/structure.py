"""Recovers the nodes as their author wrote them. To LangGraph they are all the same wrapper."""

import dataclasses
from typing import Any

from graphdebug.core.graph import Source
from graphdebug.engines.langgraph.structure import Structure
from graphdebug.engines.support.sources import helpers_of, source_of
from graphdebug.engines.trpc import private

_KINDS = {"llm": "llm", "agent": "agent", "tool": "tools", "knowledge": "tools"}


def unwrap_nodes(structure: Structure) -> None:
    """Gives each node its own kind, source and tools."""
    actions, helpers = [], []
    for name, node in list(structure.nodes.items()):
        wrapped = structure.graphs[""].nodes[name]
        action = private.action_of(wrapped)
        settings = private.settings_of(action)
        tools = _tools_in(settings)
        structure.nodes[name] = dataclasses.replace(
            node,
            kind=_KINDS.get((wrapped.metadata or {}).get("node_type", ""), "function"),
            source=source_of(action),
            tools=tuple(tools),
        )
        actions.append(action)
        helpers += [getattr(tool, "func", tool) for tool in tools.values()]
        helpers += [settings.get(key) for key in ("input_mapper", "output_mapper", "query")]
    found: dict[tuple[str, int], Source] = {
        (source.file, source.line): source
        for source in (*structure.helpers, *helpers_of(helpers, actions))
    }
    structure.helpers = tuple(found.values())


def _tools_in(settings: dict[str, Any]) -> dict[str, Any]:
    if "selected_name" in settings:
        return {settings["selected_name"]: None}
    if "agent" not in settings:
        return dict(settings.get("tools") or {})
    # A tool set knows its tools only once it has connected, so it stands for them.
    tools = getattr(settings["agent"], "tools", ())
    return {
        getattr(tool, "name", "") or getattr(tool, "__name__", type(tool).__name__): tool
        for tool in tools
    }
