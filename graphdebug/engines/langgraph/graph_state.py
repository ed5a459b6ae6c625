"""The latest checkpoint of one graph, root or nested, with the writes of its unfinished step."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from langgraph.channels import UntrackedValue
from langgraph.constants import END

from graphdebug.core.values import Json
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.codec import decode, encode
from graphdebug.engines.langgraph.saved_types import TypeWatcher, type_change
from graphdebug.engines.support.conversion_cache import ConversionCache, Unstorable
from graphdebug.engines.support.plain import plain

Specs = Mapping[str, Any]
"""A graph's channels, by key."""


@dataclass(slots=True)
class GraphState:
    """One graph's part of a snapshot. Snapshots share its JSON fields, so never mutate them."""

    scope: str
    checkpoint: dict[str, Json]
    """LangGraph's checkpoint, without its values and with its step number."""
    values: dict[str, Json]
    types: dict[str, str]
    """The keys that make up the state, each with its declared type."""
    due: dict[str, str] = field(default_factory=dict)
    """The node of each task of the next step, by task id."""
    caller: str | None = None
    """The id of the task that called this graph."""
    midway: dict[str, Json] | None = None
    """The step budget and the untracked values, which LangGraph drops at a pause."""
    writes: dict[str, dict[str, Json]] = field(default_factory=dict)
    """By task id: `order`, and `writes` as encoded (channel, value) pairs."""
    shown: dict[str, Json] | None = None
    is_saved: bool = True
    """False for a graph that was compiled to keep no checkpoints."""
    type_changes: dict[str, str] = field(default_factory=dict)
    """By key, how a value will differ from the node's own once it is restored."""
    task: Json = None
    """The parallel Task in which it runs."""

    @classmethod
    def of_loop(
        cls,
        loop: private.Loop,
        scope: str,
        types: dict[str, str],
        cache: ConversionCache,
        watcher: TypeWatcher,
    ) -> Self:
        source, namespace = loop.checkpoint, private.namespace_of(loop)
        versions, is_saved = source["channel_versions"], loop.checkpointer is not None
        values, untracked, shown, changes = {}, {}, {}, {}
        for key, channel in loop.channels.items():
            if key in versions and is_saved:
                value = private.restorable_value(loop, key)
                if value is not private.MISSING:
                    with _NamingKey(key):
                        if key in types and channel.is_available() and value is channel.get():
                            shown[key], values[key] = cache.convert((namespace, key), value)
                        else:
                            values[key] = encode(value)
                    if key in shown and (
                        change := watcher.change_in((namespace, key), versions[key], value)
                    ):
                        changes[key] = change
            if key in types and key not in shown and channel.is_available():
                shown[key] = plain(channel.get())
                if isinstance(channel, UntrackedValue):
                    untracked[key] = _encoded_if_possible(channel.get())
        checkpoint = {
            "v": source["v"],
            "id": source["id"],
            "step": loop.checkpoint_metadata["step"],
            "channel_versions": dict(versions),
            "versions_seen": {node: dict(seen) for node, seen in source["versions_seen"].items()},
            # Without it, a restored step would start its nodes in another order.
            "updated_channels": source.get("updated_channels"),
        }
        midway = {"stop": loop.stop, "untracked": untracked}
        caller = private.caller_of(loop)
        return cls(
            scope, checkpoint, values, types, {}, caller, midway, {}, shown, is_saved, changes
        )

    def to_json(self) -> dict[str, Json]:
        optional = {"type_changes": self.type_changes, "task": self.task}
        return {
            "scope": self.scope,
            "checkpoint": self.checkpoint,
            "values": self.values,
            "types": self.types,
            "due": self.due,
            "caller": self.caller,
            "midway": self.midway,
            "writes": self.writes,
        } | {key: value for key, value in optional.items() if value}

    def record(self, task_id: str, order: str, writes: private.Writes) -> None:
        pairs = []
        for channel, value in writes:
            with _NamingKey(channel):
                pairs.append([channel, encode(repr(value) if channel == private.ERROR else value)])
            # A reducer may convert an update, as `add_messages` does a tuple.
            is_kept_as_given = channel in self.types and channel != "messages"
            if (is_kept_as_given or channel == private.RETURN) and (change := type_change(value)):
                name = channel if is_kept_as_given else "a task's result"
                self.type_changes = {**self.type_changes, name: change}
        self.writes = {**self.writes, task_id: {"order": order, "writes": pairs}}

    def unfinished(self) -> list[str]:
        """Returns the nodes that are due, except those that have written their update."""
        return [node for task_id, node in self.due.items() if not self._has_finished(task_id)]

    def pending_writes(self) -> Iterator[tuple[str, str, Any]]:
        for task_id, task in sorted(self.writes.items(), key=lambda item: item[1]["order"]):
            for channel, value in task["writes"]:
                yield task_id, channel, decode(value)

    def asked_by(self, task_id: str) -> list[str]:
        """Returns the ids of the interrupts that a task last raised."""
        pairs = self.writes.get(task_id, {}).get("writes", ())
        raised = [decode(value) for channel, value in pairs if channel == private.INTERRUPT]
        return [
            each.id for value in raised for each in (value if isinstance(value, list) else [value])
        ]

    def current_values(self, specs: Specs | None) -> dict[str, Any]:
        """Returns fresh copies of the state's values, with finished tasks' updates applied."""
        values = {}
        for key in self.types:
            spec = specs and specs.get(key)
            stored = decode(self.values[key]) if key in self.values else private.MISSING
            if spec and hasattr(spec, "from_checkpoint"):
                channel = self._updated(spec.from_checkpoint(stored), key)
                stored = channel.get() if channel.is_available() else private.MISSING
            if stored is not private.MISSING:
                values[key] = stored
        for key, stored in (self.midway or {}).get("untracked", {}).items():
            if stored:
                values[key] = decode(stored[0])
        return values

    def state(self, specs: Specs | None) -> dict[str, Json]:
        if self.shown is None:
            self.shown = plain(self.current_values(specs))
        if END in self.types:
            # An entrypoint has no state, and its result is the last turn's until this one ends.
            return {"return": self.shown[END]} if END in self.shown and not self.due else {}
        updated = {channel for task in self.writes.values() for channel, _ in task["writes"]}
        if specs and (keys := updated & self.types.keys()):
            values = self.current_values(specs)
            shown = self.shown | {key: plain(values[key]) for key in keys if key in values}
            return {key: shown[key] for key in self.types if key in shown}
        return self.shown

    def _has_finished(self, task_id: str) -> bool:
        pairs = self.writes.get(task_id, {}).get("writes", ())
        return any(channel not in private.CONTROL_WRITES for channel, _ in pairs)

    def _updated(self, channel: Any, key: str) -> Any:
        tasks = sorted(self.writes.values(), key=lambda task: task["order"])
        if updates := [
            decode(value) for task in tasks for name, value in task["writes"] if name == key
        ]:
            # Updates that clash fail the step when it ends. Until then the old value stands.
            with contextlib.suppress(Exception):
                channel.update(updates)
        return channel


def types_of(specs: Specs, keys: Any) -> dict[str, str]:
    wanted = {keys} if isinstance(keys, str) else set(keys)
    return {
        key: re.sub(r" at 0x\w+", "", str(spec.ValueType))
        for key, spec in specs.items()
        if key in wanted and hasattr(spec, "ValueType")
    }


class _NamingKey(contextlib.AbstractContextManager[None]):
    """Adds the state key to the message of an Unstorable error."""

    def __init__(self, key: str) -> None:
        self._key = key

    def __exit__(self, _kind: object, error: object, _traceback: object) -> None:
        if isinstance(error, Unstorable):
            names = {
                private.INTERRUPT: "the interrupt's payload",
                private.RETURN: "the result",
                END: "the result",
            }
            raise Unstorable(
                f"{names.get(self._key, self._key)} holds a {error}, which can't be stored."
                " Keep it out of the state, or make its key an UntrackedValue"
            ) from None


def _encoded_if_possible(value: Any) -> list[Json]:
    try:
        return [encode(value)]
    except Unstorable:
        return []
