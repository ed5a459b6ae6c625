"""The stored form of events, patches and checkpoints. It is compact, and must stay readable.

An event is `[kind, node, fields]`, and an edge `[source, target]`. A patch operation is
`[path, value]` (set), `[path]` (remove a key) or `[path, start, items]` (replace a list's tail).
"""

from collections.abc import Iterable

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import Event
from graphdebug.core.patch import Patch, RemoveKey, ReplaceItems, SetValue
from graphdebug.core.records import from_json, to_json, union_reader
from graphdebug.core.values import Json

_COLUMNS = ("run", "branch", "step", "kind", "status", "time", "finished")
_read_event = union_reader(Event)


def encode_events(events: Iterable[Event]) -> list[Json]:
    return [[event.kind, (fields := to_json(event)).pop("node"), fields] for event in events]


def decode_events(stored: list[Json]) -> list[Event]:
    return [_read_event({"kind": kind, "node": node, **fields}) for kind, node, fields in stored]


def encode_patch(patch: Patch) -> list[Json]:
    return [
        [each["path"], each["value"]]
        if "value" in each
        else [each["path"], each["start"], each["items"]]
        if "items" in each
        else [each["path"]]
        for each in patch
    ]


def decode_patch(stored: list[Json]) -> Patch:
    return [
        SetValue(path=each[0], value=each[1])
        if len(each) == 2
        else ReplaceItems(path=each[0], start=each[1], items=each[2])
        if len(each) == 3
        else RemoveKey(path=each[0])
        for each in stored
    ]


def encode_facts(checkpoint: Checkpoint) -> dict[str, Json]:
    """Returns the fields of a checkpoint that have no column of their own."""
    facts = to_json(checkpoint)
    for column in _COLUMNS:
        facts.pop(column, None)
    if checkpoint.edges:
        facts["edges"] = [[edge.source, edge.target] for edge in checkpoint.edges]
    return facts


def decode_checkpoint(facts: dict[str, Json], columns: dict[str, Json]) -> Checkpoint:
    edges = [{"source": source, "target": target} for source, target in facts.get("edges", ())]
    return from_json(Checkpoint, {**facts, **columns, "edges": edges})
