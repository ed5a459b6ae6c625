"""Stores each large value of a run once, wherever it appears.

In stored JSON, the text `^DIGEST` stands for a row of `shared`, and `["^", block, ...]` for a
long list in blocks. Text of the graph's own that starts with `^` is always shared, so it can't
be mistaken for either.
"""

import base64
import hashlib
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from graphdebug.core.values import Json, from_bytes, to_bytes
from graphdebug.store.database import Database
from graphdebug.store.encoding import to_blob, verified_data, with_checksum

_MARK = "^"
_REFERENCE = re.compile(rb'"\^([\w-]{22})"')
_REFERENCE_SIZE = 26
_SMALL_DOCUMENT = 700
_LONG_TEXT = 100
_LARGE_CONTAINER = 400
_BLOCK = 32
_DIGESTS_PER_QUERY = 900  # SQLite before 3.32 takes 999 parameters.
_MAX_RECENT_BYTES = 32 * 2**20

_BLOBS = {"checkpoints": ("facts", "events", "patch"), "calls": ("call",), "graphs": ("graph",)}

_Packed = tuple[Json, int]
"""A value's stored form, and roughly its size."""
_Recent = dict[Hashable, tuple[Json, _Packed]]


@dataclass(slots=True)
class StoredParts:
    """What a writer has stored of one run."""

    digests: set[str] = field(default_factory=set)
    recent: _Recent = field(default_factory=dict)
    """The messages of recent calls, and blocks of them, by identity. Each is kept alive here."""
    recent_bytes: int = 0


class Packer:
    """Packs the values of one transaction, and collects the shared values that they need."""

    def __init__(self, stored: StoredParts) -> None:
        self.new_shared: dict[str, bytes] = {}
        self.size = 0
        """The bytes that the last value had before it was packed, roughly."""
        self._stored = stored
        self._recent: _Recent | None = None
        self._recent_bytes = 0

    def pack(self, value: Json) -> bytes:
        data = to_bytes(value)
        self.size = len(data)
        if len(data) < _SMALL_DOCUMENT and b'"^' not in data:
            return with_checksum(data)
        return to_blob(self._pack(value, outermost=True)[0])

    def pack_calls(self, value: Json) -> bytes:
        """Packs a value that repeats a conversation. Messages seen before are known by identity."""
        if self._recent is None:
            self._recent = {}
        return to_blob(self._pack(value, outermost=True)[0])

    def mark_stored(self) -> None:
        """Remembers the new shared values. Call it once the transaction is committed."""
        stored = self._stored
        stored.digests.update(self.new_shared)
        if self._recent:
            stored.recent_bytes += self._recent_bytes
            if stored.recent_bytes > _MAX_RECENT_BYTES:
                stored.recent, stored.recent_bytes = {}, 0
            stored.recent |= self._recent

    def _pack_once(self, value: Json) -> _Packed:
        kind = type(value)
        if self._recent is None or not (kind is dict or kind is list):
            return self._pack(value)
        key = id(value) if kind is dict else tuple(map(id, value))
        known = self._stored.recent.get(key) or self._recent.get(key)
        if known is None:
            known = self._recent[key] = value, self._pack(value)
            self._recent_bytes += _LARGE_CONTAINER + 40 * len(value)
        return known[1]

    def _pack(self, value: Json, *, outermost: bool = False) -> _Packed:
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
                packed_item, item_size = self._pack_once(item)
                packed.append(packed_item)
                size += item_size
        else:
            return value, 6
        if outermost or size < _LARGE_CONTAINER:
            return packed, size
        return self._share(packed), _REFERENCE_SIZE

    def _share(self, value: Json) -> str:
        data = to_bytes(value)
        self._recent_bytes += len(data) if type(value) is str else 0
        name = _digest_name(data)
        if name not in self._stored.digests:
            self.new_shared[name] = with_checksum(data)
        return _MARK + name


def _digest_name(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.blake2b(data, digest_size=16).digest())[:22].decode()


def _block_length(items: int) -> int:
    length = _BLOCK
    while length * _BLOCK < items:
        length *= _BLOCK
    return length


async def unpack(database: Database, run: int, blobs: Sequence[bytes]) -> list[Json]:
    """Returns the values that `Packer.pack` was given. Equal parts may be one object."""
    return await Unpacker(database, run).unpack(blobs)


class Unpacker:
    """Remembers the shared values that it has read, for calls that each repeat a conversation."""

    def __init__(self, database: Database, run: int) -> None:
        self._database, self._run = database, run
        self._size = 0
        self._shared: dict[str, bytes] = {}
        self._expanded: dict[str, Json] = {}

    @property
    def is_full(self) -> bool:
        return self._size > _MAX_RECENT_BYTES

    async def unpack(self, blobs: Sequence[bytes]) -> list[Json]:
        documents = [verified_data(self._database, blob) for blob in blobs]
        self._shared.update(await self._fetch(documents))
        try:
            return [
                self._expand(from_bytes(data)) if b'"^' in data else from_bytes(data)
                for data in documents
            ]
        except KeyError:
            await self._database.require_run(self._run)
            raise self._database.damaged(f"a value of run {self._run} is missing") from None

    async def _fetch(self, documents: Sequence[bytes]) -> dict[str, bytes]:
        shared: dict[str, bytes] = {}
        while documents:
            named = {each.decode() for data in documents for each in _REFERENCE.findall(data)}
            digests = [each for each in named if each not in shared and each not in self._shared]
            found: dict[str, bytes] = {}
            for start in range(0, len(digests), _DIGESTS_PER_QUERY):
                some = digests[start : start + _DIGESTS_PER_QUERY]
                marks = ",".join("?" * len(some))
                rows = await self._database.read(
                    f"SELECT digest, value FROM shared WHERE run = ? AND digest IN ({marks})",
                    self._run,
                    *some,
                )
                found |= {digest: verified_data(self._database, blob) for digest, blob in rows}
            shared |= found
            self._size += sum(map(len, found.values()))
            documents = [data for data in found.values() if not data.startswith(b'"')]
        return shared

    def _expand(self, value: Json) -> Json:
        kind = type(value)
        if kind is str:
            return self._look_up(value[1:]) if value.startswith(_MARK) else value
        if kind is dict:
            return {key: self._expand(item) for key, item in value.items()}
        if kind is not list:
            return value
        if value and value[0] == _MARK:
            return [item for block in value[1:] for item in self._expand(block)]
        return [self._expand(item) for item in value]

    def _look_up(self, digest: str) -> Json:
        if digest not in self._expanded:
            value = from_bytes(self._shared[digest])
            self._expanded[digest] = value if type(value) is str else self._expand(value)
        return self._expanded[digest]


async def rewrite(database: Database, run: int, change: Callable[[Json], Json]) -> None:
    """Applies `change`, which keeps a value's shape, to all of a database that has only one run."""
    shared = {row[0]: row[1] for row in await database.read("SELECT digest, value FROM shared")}
    names: dict[bytes, bytes] = {}
    kept: dict[str, bytes] = {}

    def rewritten(blob: bytes) -> bytes:
        data = verified_data(database, blob)
        if not data.startswith(b'"'):
            data = _REFERENCE.sub(lambda match: b'"^%b"' % renamed(match[1]), data)
        return to_bytes(change(from_bytes(data)))

    def renamed(digest: bytes) -> bytes:
        """A shared value is named by its content, so one that changes gets a new name."""
        if digest not in names and digest.decode() in shared:
            data = rewritten(shared[digest.decode()])
            name = _digest_name(data)
            kept[name] = with_checksum(data)
            names[digest] = name.encode()
        return names.get(digest, digest)

    async with database.transaction() as transaction:
        for table, columns in _BLOBS.items():
            for column in columns:
                rows = await transaction.run(f"SELECT {column}, rowid FROM {table}")
                await transaction.run_many(
                    f"UPDATE {table} SET {column} = ? WHERE rowid = ?",
                    [(with_checksum(rewritten(blob)), key) for blob, key in rows],
                )
        # The fingerprint of some I/O has its name, such as a URL or a path.
        rows = await transaction.run("SELECT fingerprint, rowid FROM calls")
        await transaction.run_many(
            "UPDATE calls SET fingerprint = ? WHERE rowid = ?",
            [(change(fingerprint), key) for fingerprint, key in rows],
        )
        await transaction.run("DELETE FROM shared")
        await transaction.run_many(
            "INSERT INTO shared VALUES (?, ?, ?)", [(run, *each) for each in kept.items()]
        )
        [(summary,)] = await transaction.run("SELECT summary FROM runs")
        await transaction.run("UPDATE runs SET summary = ?", change(summary))
