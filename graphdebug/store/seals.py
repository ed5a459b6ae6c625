"""A checksum on each stored blob. SQLite has none, and a damaged value must not pass for true."""

import zlib

from graphdebug.core.values import Json, from_bytes, to_bytes
from graphdebug.store.database import Database

_LENGTH = 4


def sealed(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(_LENGTH)


def unsealed(database: Database, blob: object) -> bytes:
    if not (isinstance(blob, bytes) and blob == sealed(data := blob[:-_LENGTH])):
        raise database.damaged("a stored value fails its checksum")
    return data


def to_blob(value: Json) -> bytes:
    return sealed(to_bytes(value))


def from_blob(database: Database, blob: object) -> Json:
    return from_bytes(unsealed(database, blob))
