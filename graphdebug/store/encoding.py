"""The stored form of blobs, events, patches and checkpoints. It is compact, and must stay readable.

Each blob ends in a checksum, as SQLite would return a damaged value unnoticed. An event is `[kind,
node, fields]`, and an edge `[source, target]`. A patch operation is `[path, value]` (set), `[path]`
(remove a key) or `[path, start, items]` (replace a list's tail).
"""

import zlib
from collections.abc import Iterable

from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import Event
from graphdebug.core.patch import Patch, RemoveKey, ReplaceItems, SetValue
from graphdebug.core.records import from_json, to_json, union_reader
from graphdebug.core.values import Json, from_bytes, to_bytes
from graphdebug.store.database import Database

_CHECKSUM_BYTES = 4


def with_checksum(data: bytes) -> bytes:
    return data + _checksum(data)


def verified_data(database: Database, blob: object) -> bytes:
    """Returns a blob's data without its checksum. Raises StoreError if they don't match."""
    if isinstance(blob, bytes):
        data, checksum = blob[:-_CHECKSUM_BYTES], blob[-_CHECKSUM_BYTES:]
        if checksum == _checksum(data):
            return data
    raise database.damaged("a stored value fails its checksum")


def to_blob(value: Json) -> bytes:
    return with_checksum(to_bytes(value))


def from_blob(database: Database, blob: object) -> Json:
    return from_bytes(verified_data(database, blob))


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)


_COLUMNS = ("run", "branch", "step", "kind", "status", "time", "finished")
_read_event = union_reader(Event)


def events_to_stored(events: Iterable[Event]) -> list[Json]:
    stored = []
    for event in events:
        fields = to_json(event)
        stored.append([event.kind, fields.pop("node"), fields])
    return stored


def events_from_stored(stored: list[Json]) -> list[Event]:
    return [_read_event({"kind": kind, "node": node, **fields}) for kind, node, fields in stored]


def encode_patch(patch: Patch) -> list[Json]:
    stored: list[Json] = []
    for each in patch:
        if "value" in each:
            stored.append([each["path"], each["value"]])
        elif "items" in each:
            stored.append([each["path"], each["start"], each["items"]])
        else:
            stored.append([each["path"]])
    return stored


def decode_patch(stored: list[Json]) -> Patch:
    patch: Patch = []
    for each in stored:
        if len(each) == 2:
            patch.append(SetValue(path=each[0], value=each[1]))
        elif len(each) == 3:
            patch.append(ReplaceItems(path=each[0], start=each[1], items=each[2]))
        else:
            patch.append(RemoveKey(path=each[0]))
    return patch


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
