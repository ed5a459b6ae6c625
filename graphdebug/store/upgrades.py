"""Upgrades what earlier releases stored, as it is read. No other module knows of a release.

A record's new field needs nothing here, as it has a default.
"""

import hashlib
import re
from collections.abc import Iterable

from graphdebug.core.values import Json, to_bytes

_ABBREVIATED_ARRAY = re.compile(r"<(array|tensor)\(.*\.\.\..*\)>", re.DOTALL)


def launch_fields(fields: dict[str, Json]) -> dict[str, Json]:
    """Format 1 asked chat models to stream, and its `--model` changed no request."""
    if "format" in fields:
        return fields
    return fields | {"has_streamed": True, "model_is_pinned": False}


def recordings_file(data: dict[str, Json]) -> dict[str, Json]:
    """Format 1 had one list of calls for all the tests, and each test had indexes into it."""
    if data["format"] > 1:
        return data
    recordings = {
        name: {"calls": [data["calls"][index] for index in indexes]}
        for name, indexes in data["recordings"].items()
    }
    return data | {"recordings": recordings}


def find_credential(name: str, known: Iterable[str]) -> str | None:
    """Format 1 named a credential that had no variable by a short hash of its value."""
    hashes = ((hashlib.sha256(to_bytes(value)[1:-1]).hexdigest(), value) for value in known)
    return next((value for digest, value in hashes if digest[:6] == name), None)


def request_forms(request: Json) -> Iterable[Json]:
    """Yields a model request as it is, and then as our own client sent it in format 1."""
    yield request
    yield _without_additions(request)


def is_abbreviation_of(shown: Json, value: Json) -> bool:
    """Format 1 showed a long array as its repr, without most of its items."""
    if not (isinstance(shown, str) and _ABBREVIATED_ARRAY.fullmatch(shown)):
        return False
    return isinstance(value, list) or str(value).startswith(shown[:-1])


def _without_additions(value: Json) -> Json:
    if isinstance(value, list):
        return [_without_additions(item) for item in value]
    if not isinstance(value, dict):
        return value
    added = ("reasoning_details", "items") if "prefixItems" in value else ("reasoning_details",)
    return {key: _without_additions(item) for key, item in value.items() if key not in added}
