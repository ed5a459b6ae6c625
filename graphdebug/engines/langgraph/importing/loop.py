"""Stands in for LangGraph's loop, so that a saved step can be watched like a live one."""

from typing import Any

from graphdebug.engines.langgraph.importing.steps import SavedStep, SavedTask


class SavedLoop:
    checkpointer = True
    stop = 0

    def __init__(self, graph: Any, namespace: str, caller: SavedTask | None) -> None:
        self.specs, self.stream_keys = graph.channels, graph.stream_channels_asis
        self.is_nested = caller is not None
        where = {"checkpoint_ns": namespace, "__pregel_task_id": caller and caller.id}
        self.config = {"configurable": where}

    def advance_to(self, step: SavedStep) -> None:
        saved = step.checkpoint
        self.checkpoint = {
            **saved,
            "channel_versions": _numbered(saved["channel_versions"]),
            "versions_seen": {
                node: _numbered(seen) for node, seen in saved["versions_seen"].items()
            },
        }
        self.checkpoint_metadata = step.metadata
        self.channels, self.tasks = step.channels, step.tasks
        self.status = "pending" if step.tasks else "done"


def _numbered(versions: dict[str, Any]) -> dict[str, int]:
    """Converts channel versions to integers. The official savers use text with a random suffix."""
    return {key: int(str(version).partition(".")[0]) for key, version in versions.items()}
