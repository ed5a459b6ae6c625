"""The latest checkpoint of one graph, root or nested, with the writes of its unfinished step."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from langgraph.channels import UntrackedValue
from langgraph.constants import END, START
from pydantic import BaseModel, ValidationError

from graphdebug.core.checkpoints import Change
from graphdebug.core.errors import UsageError
from graphdebug.core.graph import path_of
from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.langgraph import private
from graphdebug.engines.langgraph.codec import as_saved, decode, encode, inexact_in
from graphdebug.engines.support.conversion_cache import ConversionCache
from graphdebug.engines.support.edits import describe_errors, edited
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.sharing import links_in, relink

Specs = Mapping[str, Any]
"""A graph's channels, by key."""
_WAY_OUT = "Put the code back, replay from an earlier step, or start a new run"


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
    links: list[Json] = field(default_factory=list)
    """Which parts of the values are one object. See `sharing`."""
    given: Json = None
    """LangGraph's checkpoint of the input that led here. It is no step, but history has it."""
    type_changes: dict[str, str] = field(default_factory=dict)
    """Only in a snapshot without exact forms: by key, how its value has been changed."""
    task: Json = None
    """The parallel Task in which it runs."""

    @classmethod
    def of_loop(
        cls,
        loop: private.Loop,
        scope: str,
        types: dict[str, str],
        cache: ConversionCache,
    ) -> Self:
        source, namespace = loop.checkpoint, private.namespace_of_loop(loop)
        versions, is_saved = source["channel_versions"], loop.checkpointer is not None
        values, untracked, shown, live = {}, {}, {}, {}
        for key, channel in loop.channels.items():
            if key in versions and is_saved:
                value = private.restorable_value(loop, key)
                if value is not private.MISSING:
                    with _NamingKey(key):
                        if key in types and channel.is_available() and value is channel.get():
                            shown[key], values[key] = cache.convert((namespace, key), value)
                        else:
                            values[key] = encode(value)
                    live[key] = value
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
        if (made_by := loop.checkpoint_metadata["source"]) in ("input", "update"):
            checkpoint["source"] = made_by
        midway = {"stop": loop.stop, "untracked": untracked}
        return cls(
            scope,
            checkpoint,
            values,
            types,
            caller=private.caller_of(loop),
            midway=midway,
            shown=shown,
            is_saved=is_saved,
            links=links_in(live),
        )

    def follow(self, previous: Self) -> None:
        if START in previous.values and previous.checkpoint.get("source") == "input":
            self.given = {"checkpoint": previous.checkpoint, "input": previous.values[START]}

    def as_saved(self) -> Self:
        """Returns this state as a saver would give it back after a pause."""
        values, writes = as_saved(self.values), as_saved(self.writes)
        return replace(self, values=values, writes=writes, midway=None, links=[])

    def restored_values(self) -> dict[str, Any]:
        values = {key: decode(value) for key, value in self.values.items()}
        relink(values, self.links)
        return values

    def check_is_exact(self) -> None:
        written = [pair for task in self.writes.values() for pair in task["writes"]]
        untracked = (self.midway or {}).get("untracked", {}).items()
        lost = [f"{key} holds an object" for key, stored in untracked if not stored]
        for key, stored in [*self.values.items(), *written, *untracked]:
            lost += [f"{key} holds a {kind}" for kind in inexact_in(stored)]
        if lost:
            raise UsageError(
                f"{lost[0]}, which can't be restored as it was between two steps."
                " Replay from a pause, or from before it was set"
            )

    def to_json(self) -> dict[str, Json]:
        optional = {"links": self.links, "given": self.given, "task": self.task}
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


def check_fit(graph_state: GraphState, graph: Any) -> None:
    """Raises UsageError if a stored state does not fit `graph`, whose code may have changed."""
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
