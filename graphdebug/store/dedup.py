"""Stores each large value of a run once, wherever it appears.

In stored JSON, the text `^DIGEST` stands for a row of `shared`, and `["^", block, ...]` for a
long list in blocks. Text of the graph's own that starts with `^` is always shared, so it can't
be mistaken for either.
"""

import base64
import hashlib
import re
from collections.abc import Sequence

from graphdebug.core.values import Json, from_bytes, to_bytes
from graphdebug.store.checksums import checked, to_blob, with_checksum
from graphdebug.store.database import Database

_MARK = "^"
_REFERENCE = re.compile(rb'"\^([\w-]{22})"')
_REFERENCE_SIZE = 26
_SMALL_DOCUMENT = 700
_LONG_TEXT = 100
_LARGE_CONTAINER = 400
_BLOCK = 32
_DIGESTS_PER_QUERY = 900  # SQLite before 3.32 takes 999 parameters.


class Packer:
    """Packs the values of one transaction, and collects the shared values that they need."""

    def __init__(self, stored: set[str]) -> None:
        self.new_shared: dict[str, bytes] = {}
        self.size = 0
        """The bytes that the last value had before it was packed, roughly."""
        self._stored = stored

    def pack(self, value: Json) -> bytes:
        data = to_bytes(value)
        self.size = len(data)
        if len(data) < _SMALL_DOCUMENT and b'"^' not in data:
            return with_checksum(data)
        return to_blob(self._pack(value, outermost=True)[0])

    def _pack(self, value: Json, outermost: bool = False) -> tuple[Json, int]:
        kind = type(value)
        if kind is str:
            if len(value) < _LONG_TEXT and not value.startswith(_MARK):
                return value, len(value) + 3
            return self._share(value), _REFERENCE_SIZE
        packed: Json
        size = 2
        if kind is dict:
            packed = {}
            for key, item in value.items():
                packed[key], item_size = self._pack(item)
                size += len(key) + item_size
        elif isinstance(value, list | tuple):
            packed, items = [], value
            if len(value) > _BLOCK:
                length = _block_length(len(value))
                packed = [_MARK]
                items = [value[start : start + length] for start in range(0, len(value), length)]
            for item in items:
                packed_item, item_size = self._pack(item)
                packed.append(packed_item)
                size += item_size
        else:
            return value, 6
        if outermost or size < _LARGE_CONTAINER:
            return packed, size
        return self._share(packed), _REFERENCE_SIZE

    def _share(self, value: Json) -> str:
        data = to_bytes(value)
        digest = base64.urlsafe_b64encode(hashlib.blake2b(data, digest_size=16).digest())
        name = digest[:22].decode()
        if name not in self._stored:
            self.new_shared[name] = with_checksum(data)
        return _MARK + name


def _block_length(items: int) -> int:
    length = _BLOCK
    while length * _BLOCK < items:
        length *= _BLOCK
    return length


async def unpack(database: Database, run: int, blobs: Sequence[bytes]) -> list[Json]:
    """Returns the values that `Packer.pack` was given. Equal parts may be one object."""
    documents = [checked(database, blob) for blob in blobs]
    expander = _Expander(await _fetch_shared(database, run, documents))
    try:
        return [
            expander.expand(from_bytes(data)) if b'"^' in data else from_bytes(data)
            for data in documents
        ]
    except KeyError:
        raise database.damaged(f"a value of run {run} is missing") from None


async def _fetch_shared(
    database: Database, run: int, documents: Sequence[bytes]
) -> dict[str, bytes]:
    shared: dict[str, bytes] = {}
    while wanted := {d.decode() for data in documents for d in _REFERENCE.findall(data)}.difference(
        shared
    ):
        digests, rows = list(wanted), []
        for start in range(0, len(digests), _DIGESTS_PER_QUERY):
            some = digests[start : start + _DIGESTS_PER_QUERY]
            marks = ",".join("?" * len(some))
            rows += await database.read(
                f"SELECT digest, value FROM shared WHERE run = ? AND digest IN ({marks})",
                run,
                *some,
            )
        found = {digest: checked(database, blob) for digest, blob in rows}
        shared |= found
        documents = [data for data in found.values() if not data.startswith(b'"')]
    return shared


class _Expander:
    def __init__(self, shared: dict[str, bytes]) -> None:
        self._shared = shared
        self._expanded: dict[str, Json] = {}

    def expand(self, value: Json) -> Json:
        kind = type(value)
        if kind is str:
            return self._look_up(value[1:]) if value.startswith(_MARK) else value
        if kind is dict:
            return {key: self.expand(item) for key, item in value.items()}
        if kind is not list:
            return value
        if value and value[0] == _MARK:
            return [item for block in value[1:] for item in self.expand(block)]
        return [self.expand(item) for item in value]

    def _look_up(self, digest: str) -> Json:
        if digest not in self._expanded:
            value = from_bytes(self._shared[digest])
            self._expanded[digest] = value if type(value) is str else self.expand(value)
        return self._expanded[digest]
