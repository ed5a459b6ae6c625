"""Reads and writes Amazon's binary event stream, in which Bedrock streams a reply.

An event is `{"headers", "json"}`. One that wraps a model's own JSON in base64 is `{"headers",
"chunk"}`, so that a recording can be read, and searched for credentials.
"""

import base64
import json
import struct
import zlib
from collections.abc import Iterator

from graphdebug.core.values import Json

CONTENT_TYPE = "application/vnd.amazon.eventstream"

_LENGTHS = struct.Struct(">II")
_CHECKSUM_SIZE = 4
_PRELUDE_SIZE = _LENGTHS.size + _CHECKSUM_SIZE
_STRING = 7


def decode_events(data: bytes) -> list[Json]:
    """Returns the events in `data`, up to the first one that is incomplete or damaged."""
    events: list[Json] = []
    start = 0
    try:
        while start < len(data):
            size, headers_size = _LENGTHS.unpack_from(data, start)
            frame, start = data[start : start + size], start + size
            if size < _PRELUDE_SIZE or frame != _with_checksum(frame[:-_CHECKSUM_SIZE]):
                break
            events.append(_event(frame[_PRELUDE_SIZE:-_CHECKSUM_SIZE], headers_size))
    except (struct.error, ValueError, LookupError, TypeError):
        pass
    return events


def encode_events(events: list[Json]) -> bytes:
    return b"".join(map(_frame, events))


def as_document(event: Json) -> Json:
    """Returns a chunk's own JSON, an error as `{"error": …}`, or another event under its type."""
    headers = event["headers"]
    if "chunk" in event:
        return event["chunk"]
    if ":event-type" in headers:
        return {headers[":event-type"]: event["json"]}
    return {"error": event["json"] or headers.get(":error-message") or headers}


def from_document(event: Json) -> Json:
    """The inverse of `as_document`. A model's own JSON is told by its `type`."""
    kind = "chunk" if "type" in event else next(iter(event))
    headers = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    return {"headers": headers, **({"chunk": event} if kind == "chunk" else {"json": event[kind]})}


def _event(data: bytes, headers_size: int) -> Json:
    headers = dict(_headers(data[:headers_size]))
    payload = json.loads(data[headers_size:] or b"{}")
    if headers.get(":event-type") == "chunk":
        return {"headers": headers, "chunk": json.loads(base64.b64decode(payload["bytes"]))}
    return {"headers": headers, "json": payload}


def _headers(data: bytes) -> Iterator[tuple[str, str]]:
    while data:
        name, kind, size = struct.unpack_from(f">x{data[0]}sBH", data)
        if kind != _STRING:
            raise ValueError("Bedrock's headers are all strings")
        start = len(name) + 4
        yield name.decode(), data[start : start + size].decode()
        data = data[start + size :]


def _frame(event: Json) -> bytes:
    pairs = ((name.encode(), value.encode()) for name, value in event["headers"].items())
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH", len(name), name, _STRING, len(value)) + value
        for name, value in pairs
    )
    payload = event.get("json")
    if "chunk" in event:
        payload = {"bytes": base64.b64encode(json.dumps(event["chunk"]).encode()).decode()}
    content = headers + json.dumps(payload).encode()
    lengths = _LENGTHS.pack(_PRELUDE_SIZE + len(content) + _CHECKSUM_SIZE, len(headers))
    return _with_checksum(_with_checksum(lengths) + content)


def _with_checksum(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(_CHECKSUM_SIZE)
