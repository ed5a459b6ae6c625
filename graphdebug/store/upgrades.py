"""Upgrades what earlier releases stored, as it is read. No other module knows of a release.

A record's new field needs nothing here, as it has a default.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from graphdebug.core.events import CallEvent, EffectEvent, Event, ModelEvent, ToolEvent
from graphdebug.core.values import Json, same, to_bytes
from graphdebug.store.database import Database, Row
from graphdebug.store.model import StoredCall

_ABBREVIATED_ARRAY = re.compile(r"<(array|tensor)\(.*\.\.\..*\)>", re.DOTALL)


def launch_fields(fields: dict[str, Json]) -> dict[str, Json]:
    """Upgrades a launch.

    Format 1 asked chat models to stream, and its `--model` changed no request. Formats 1 and 2 gave
    a graph the nearest `.env`, and such a run keeps getting it.
    """
    if fields.get("format", 1) < 3:
        fields = fields | {"had_nearby_env": True}
    if "format" in fields:
        return fields
    return fields | {"has_streamed": True, "model_is_pinned": False}


async def read_kinds_or_intents(database: Database, sql: str, *parameters: object) -> list[Row]:
    """Runs a query on branch kinds or intents. A file of format 1 or 2 has no such rows."""
    return await database.read(sql, *parameters) if await database.format() >= 3 else []


def call_without_id(
    event: Event, events: Sequence[Event], calls: Sequence[StoredCall]
) -> StoredCall | None:
    """Finds the call of an event from format 1 or 2, which has no id. Returns None if unsure."""
    calls = [
        each
        for each in calls
        if (each.type, each.node, each.name) == _place_of(event) and not each.id
    ]
    if isinstance(event, ToolEvent):
        return next((each for each in calls if same(each.request, event.args)), None)
    # Each was stored as it ended, which is also when its event came.
    peers = [each for each in events if _place_of(each) == _place_of(event)]
    return calls[peers.index(event)] if len(peers) == len(calls) and event in peers else None


def lacks_code(call: StoredCall) -> bool:
    return call.type in ("tool", "node") and not call.code


def upgraded_call(call: StoredCall, version: str = "") -> StoredCall:
    """Upgrades a call of format 2, which did not record writes apart from a tool's result.

    `version` is the version of the code that made the call.
    """
    if call.type == "http" and not call.writes:
        return replace(call, writes=not call.name.startswith(("GET ", "HEAD ")))
    if not lacks_code(call):
        return call
    outcome = call.response | ({"unrecorded": True} if call.response.get("writes") else {})
    return replace(call, code=version, response=outcome)


def has_only_results(calls: Iterable[StoredCall]) -> bool:
    """Returns True for a test of format 2, which has a tool's result but not its writes or code."""
    return any(lacks_code(call) and call.response.get("writes") for call in calls)


def request_as_in(recorded: Json, request: Json) -> Json:
    """Drops the headers of an HTTP request if its recording has none, as in format 2."""
    is_http = isinstance(request, dict) and request.keys() <= {"query", "body", "headers"}
    if is_http and isinstance(recorded, dict) and "headers" not in recorded:
        return {key: part for key, part in request.items() if key != "headers"}
    return request


def recordings_file(data: dict[str, Json]) -> dict[str, Json]:
    """Upgrades a file of format 1, in which each test had indexes into one list of calls."""
    if data["format"] > 1:
        return data
    recordings = {
        name: {"calls": [data["calls"][index] for index in indexes]}
        for name, indexes in data["recordings"].items()
    }
    return data | {"recordings": recordings}


def find_credential(name: str, known: Iterable[str]) -> str | None:
    """Finds a credential by the short hash of its value that format 1 used as its name."""
    hashes = ((hashlib.sha256(to_bytes(value)[1:-1]).hexdigest(), value) for value in known)
    return next((value for digest, value in hashes if digest[:6] == name), None)


def request_forms(request: Json) -> Iterable[Json]:
    """Yields a model request as it is, and then as our own client sent it in format 1."""
    yield request
    yield _without_additions(request)


def is_abbreviation_of(shown: Json, value: Json) -> bool:
    """Returns True if `shown` is the shortened repr that format 1 stored for a long array."""
    if not (isinstance(shown, str) and _ABBREVIATED_ARRAY.fullmatch(shown)):
        return False
    return isinstance(value, list) or str(value).startswith(shown[:-1])


def _place_of(event: Event) -> tuple[str, str, str] | None:
    match event:
        case ModelEvent(error=None):
            return "model", event.node, ""
        case ToolEvent():
            return "tool", event.node, event.name
        case CallEvent(type="http", name=name) | EffectEvent(type="request", detail=name):
            return "http", event.node, name
    return None


def _without_additions(value: Json) -> Json:
    if isinstance(value, list):
        return [_without_additions(item) for item in value]
    if not isinstance(value, dict):
        return value
    added = ("reasoning_details", "items") if "prefixItems" in value else ("reasoning_details",)
    return {key: _without_additions(item) for key, item in value.items() if key not in added}
