"""Rewrites every stored value of a database's one run, at a cost that is linear in its size."""

from collections.abc import Callable

from graphdebug.core.values import Json, from_bytes, to_bytes
from graphdebug.store.checksums import checked, with_checksum
from graphdebug.store.database import Database
from graphdebug.store.dedup import REFERENCE, digest_name

_BLOBS = {"checkpoints": ("facts", "events", "patch"), "calls": ("call",), "graphs": ("graph",)}

Change = Callable[[Json], Json]
"""Changes the text in a value, and leaves its shape as it is."""


async def rewrite(database: Database, run: int, change: Change) -> None:
    shared = {row[0]: row[1] for row in await database.read("SELECT digest, value FROM shared")}
    names: dict[bytes, bytes] = {}
    kept: dict[str, bytes] = {}

    def rewritten(blob: bytes) -> bytes:
        data = checked(database, blob)
        if not data.startswith(b'"'):
            data = REFERENCE.sub(lambda match: b'"^%b"' % renamed(match[1]), data)
        return to_bytes(change(from_bytes(data)))

    def renamed(digest: bytes) -> bytes:
        """A shared value is named by its content, so one that changes gets a new name."""
        if digest not in names and digest.decode() in shared:
            data = rewritten(shared[digest.decode()])
            kept[name := digest_name(data)] = with_checksum(data)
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
