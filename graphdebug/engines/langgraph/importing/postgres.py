"""Opens a PostgreSQL saver's database. A role that may only SELECT is enough."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from graphdebug.core.errors import UsageError
from graphdebug.engines.langgraph.importing.database import SaverDatabase, needs, not_checkpoints
from graphdebug.engines.langgraph.importing.decoding import CarefulSerializer

_CONNECT_SECONDS = 10
_MALFORMED = (
    "--from is not a valid PostgreSQL address. Write it as postgresql://user:password@host/name,"
    " with any @, / or % in the password percent-encoded"
)


@contextlib.contextmanager
def open_postgres(address: str) -> Iterator[SaverDatabase]:
    try:
        import psycopg
        from langgraph.checkpoint.postgres import PostgresSaver
    except ImportError:
        raise needs('langgraph-checkpoint-postgres "psycopg[binary]"', "PostgreSQL") from None
    settings = _settings_in(address)
    name = _name_of(settings)
    try:
        # A connection pooler in front of the server may not keep prepared statements.
        connection: Any = psycopg.connect(prepare_threshold=None, **settings)
    except psycopg.Error as error:
        raise UsageError(_why_not_connected(name, error)) from None

    def rows(query: str, *parameters: object) -> list[Any]:
        return list(connection.execute(query.replace("?", "%s"), parameters))

    connection.read_only = True
    connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    try:
        saver = PostgresSaver(connection, serde=CarefulSerializer())
        rows("SELECT 1 FROM checkpoints, checkpoint_blobs, checkpoint_writes LIMIT 0")
        yield SaverDatabase(name, saver, rows, "checkpoint_writes")
    except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn) as error:
        if "checkpoint_id" in _first_line(error):
            raise UsageError(
                f"{name} is a ShallowPostgresSaver's, which keeps no history and no checkpoint ids."
                " Give the service a PostgresSaver, and import a thread that it has saved"
            ) from None
        raise not_checkpoints(name, _first_line(error)) from None
    except psycopg.errors.InvalidTextRepresentation:
        raise UsageError(
            f"{name} has no such thread, as its ids are UUIDs. Leave --thread out to list them"
        ) from None
    except psycopg.errors.InsufficientPrivilege as error:
        raise UsageError(
            f"can't read {name}: {_first_line(error)}."
            " The role needs SELECT on checkpoints, checkpoint_blobs and checkpoint_writes"
        ) from None
    except psycopg.Error as error:
        raise UsageError(f"can't read {name}: {_first_line(error)}. Try again") from None
    finally:
        connection.close()


def _settings_in(address: str) -> dict[str, Any]:
    from psycopg import Error
    from psycopg.conninfo import conninfo_to_dict

    try:
        settings: dict[str, Any] = conninfo_to_dict(address)
    except (Error, ValueError):
        # The parser's complaint quotes the text, password and all.
        raise UsageError(_MALFORMED) from None
    # An @ or a / in a password moves the rest of it into one of these, which errors show.
    if any("@" in settings.get(key, "") for key in ("host", "port", "dbname")):
        raise UsageError(_MALFORMED)
    if not all(port.isdecimal() for port in settings.get("port", "").split(",") if port):
        raise UsageError(_MALFORMED)
    return {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", _CONNECT_SECONDS), **settings}


def _name_of(settings: dict[str, Any]) -> str:
    server = ":".join(settings[key] for key in ("host", "port") if settings.get(key))
    return f"{settings.get('dbname') or 'the database'} at {server or 'the default server'}"


def _why_not_connected(name: str, error: Exception) -> str:
    line = _first_line(error)
    if "FATAL:" in line or "password" in line:
        cause = line.rpartition("FATAL:")[2].rpartition("failed: ")[2].strip()
        return f"can't log in to {name}: {cause}. Check the role, its password and the database"
    cause = line.rpartition("failed: ")[2]
    return f"can't reach {name}: {cause}. Check that the server is up, and its host and port"


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
