"""Runs seeded random statements through DRIVER, and describes all that comes back.

`python statements.py` prints what the graph puts in its state.
"""

import asyncio
import datetime
import decimal
import json
import os
import random
import sqlite3
import uuid

from pydantic import BaseModel

from graphdebug import START, StateGraph

DRIVER, SEED = os.environ["DRIVER"], int(os.environ["SEED"])
IS_SQLITE = "sqlite" in DRIVER
DAY = datetime.datetime(2020, 5, 17, 9, 30, 1, 250, datetime.UTC)
COLUMNS = {
    "n bigint": [0, -1, 2**40, None],
    "x float8": [0.5, 1e300, float("inf"), None],
    "t text": ["", "é'\"; DELETE FROM things; --", "<secret X>", "^a\n", None],
    "b bytea": [b"", b"\xff\x00", None],
}
if not IS_SQLITE:
    COLUMNS |= {
        "d numeric(8, 2)": [decimal.Decimal("315.50"), None],
        "at timestamptz": [DAY, None],
        "day date": [DAY.date()],
        "span interval": [datetime.timedelta(1, 5)],
        "ok boolean": [True, False, None],
        "ns int[]": [[1, None, 3]],
    }
NAMES = ", ".join(column.split()[0] for column in COLUMNS)


def statements():
    """Yields a statement with `?` for its parameters, those, and how many rows to fetch."""
    rng = random.Random(SEED)
    yield f"CREATE TABLE things (id int PRIMARY KEY, {', '.join(COLUMNS)})", [], None
    insert = f"INSERT INTO things (id, {NAMES}) VALUES (?{', ?' * len(COLUMNS)})"
    others = f"'{uuid.UUID(int=7)}'::uuid, '{{\"$\": [1]}}'::jsonb" if not IS_SQLITE else "1, 1"
    for _ in range(60):
        key, row = rng.randrange(12), [rng.choice(values) for values in COLUMNS.values()]
        yield rng.choice(
            [
                (insert, [key, *row], None),
                (f"{insert} RETURNING id, t", [key, *row], "all"),
                ("UPDATE things SET n = ? WHERE id > ?", [row[0], key], None),
                ("DELETE FROM things WHERE id = ?", [key], None),
                ("SELECT * FROM things WHERE id >= ? ORDER BY id", [key], "all"),
                ("SELECT * FROM things ORDER BY id", [], "one"),
                ("SELECT id, t FROM things ORDER BY id", [], "two"),
                (f"SELECT count(*) AS many, {others} AS other FROM things", [], "all"),
                ("SELECT missing FROM things", [], "all"),
            ]
        )


def described(value):
    if hasattr(value, "keys") or isinstance(value, list | tuple):
        items = dict(value).items() if hasattr(value, "keys") else enumerate(value)
        return [type(value).__name__, *(f"{key}={described(item)}" for key, item in items)]
    return f"{type(value).__name__} {bytes(value) if isinstance(value, memoryview) else value!r}"


def failure(error):
    codes = [getattr(error, name, None) for name in ("sqlstate", "pgcode", "sqlite_errorname")]
    return [type(error).__name__, str(error), codes]


def facts(cursor):
    return [cursor.rowcount, [each[0] for each in cursor.description or ()]]


def by_cursor(connection):
    for text, values, fetch in statements():
        cursor = connection.cursor()
        try:
            cursor.execute(text if IS_SQLITE else text.replace("?", "%s"), values)
        except Exception as error:
            yield failure(error)
            connection.rollback()
            continue
        ways = {
            "all": cursor.fetchall,
            "one": cursor.fetchone,
            "two": lambda c=cursor: c.fetchmany(2),
        }
        yield [described(ways[fetch]()) if fetch else None, facts(cursor)]
        cursor.close()
        connection.commit()


async def by_asyncpg():
    import asyncpg

    connection, seen = await asyncpg.connect(os.environ["PG"]), []
    for text, values, fetch in statements():
        text = text.replace("{", "{{").replace("}", "}}").replace("?", "${}").format(*range(1, 20))
        ways = {"all": connection.fetch, "one": connection.fetchrow, "two": connection.fetchval}
        try:
            seen.append(described(await ways.get(fetch, connection.execute)(text, *values)))
        except asyncpg.PostgresError as error:
            seen.append(failure(error))
    await connection.close()
    return seen


async def by_async_psycopg():
    import psycopg

    seen = []
    async with await psycopg.AsyncConnection.connect(os.environ["PG"]) as connection:
        for text, values, fetch in statements():
            try:
                async with connection.transaction():
                    cursor = await connection.execute(text.replace("?", "%s"), values, binary=True)
                    seen.append([described(await cursor.fetchall() if fetch else 0), facts(cursor)])
            except psycopg.Error as error:
                seen.append(failure(error))
    return seen


def through_alchemy(connection):
    import sqlalchemy

    for text, values, fetch in statements():
        text = text.replace("::", "\\:\\:")
        for index in range(len(values)):
            text = text.replace("?", f":p{index}", 1)
        try:
            result = connection.execute(
                sqlalchemy.text(text), {f"p{index}": value for index, value in enumerate(values)}
            )
            yield described([tuple(row) for row in result] if fetch else result.rowcount)
            connection.commit()
        except sqlalchemy.exc.DBAPIError as error:
            yield type(error).__name__
            connection.rollback()


async def by_alchemy():
    import sqlalchemy
    from sqlalchemy.ext.asyncio import create_async_engine

    dialect = DRIVER.removeprefix("alchemy-")
    url = f"{dialect}:///shop.db" if IS_SQLITE else os.environ["PG"].replace("postgresql", dialect)
    if not dialect.endswith(("asyncpg", "aiosqlite")):
        with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
            return list(through_alchemy(connection))
    async with create_async_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        return await connection.run_sync(lambda inner: list(through_alchemy(inner)))


def connect():
    if IS_SQLITE:
        connection = sqlite3.connect("shop.db")
        connection.row_factory = sqlite3.Row if SEED % 2 else None
        connection.set_trace_callback(lambda text: print("SENT", text.encode()))
        return connection
    if DRIVER == "psycopg":
        import psycopg.rows

        factory = psycopg.rows.dict_row if SEED % 2 else psycopg.rows.namedtuple_row
        return psycopg.connect(os.environ["PG"], row_factory=factory)
    import psycopg2.extras

    factory = psycopg2.extras.RealDictCursor if SEED % 2 else psycopg2.extras.NamedTupleCursor
    return psycopg2.connect(os.environ["PG"], cursor_factory=factory)


class State(BaseModel):
    seen: list = []


async def work(state: State) -> dict:
    ways = {"asyncpg": by_asyncpg, "async_psycopg": by_async_psycopg, "alchemy": by_alchemy}
    way = ways.get(DRIVER.partition("-")[0])
    return {"seen": await way() if way else list(by_cursor(connect()))}


graph = StateGraph(State).add_node("work", work).add_edge(START, "work")

if __name__ == "__main__":
    print(json.dumps(asyncio.run(work(State()))))
