"""Puts a checksum on each stored blob, as SQLite would return a damaged value unnoticed."""

import zlib

from graphdebug.core.values import Json, from_bytes, to_bytes
from graphdebug.store.database import Database

_LENGTH = 4


def with_checksum(data: bytes) -> bytes:
    return data + _checksum(data)


def checked(database: Database, blob: object) -> bytes:
    """Returns a blob's data without its checksum. Raises StoreError if they don't match."""
    if not (isinstance(blob, bytes) and blob[-_LENGTH:] == _checksum(data := blob[:-_LENGTH])):
        raise database.damaged("a stored value fails its checksum")
    return data


def to_blob(value: Json) -> bytes:
    return with_checksum(to_bytes(value))


def from_blob(database: Database, blob: object) -> Json:
    return from_bytes(checked(database, blob))


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_LENGTH)
