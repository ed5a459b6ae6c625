"""Each kind of write that a guard must stop. KIND picks one; `open` ones are opened at import."""

import asyncio
import mmap
import os
import sqlite3
import subprocess
from importlib import import_module

from pydantic import BaseModel

from graphdebug import START, StateGraph

KIND, _, WHEN = os.environ["KIND"].partition("-")
SQL = "INSERT INTO paid VALUES (40)"


def file():
    ledger = open("ledger.txt", "a", buffering=1)  # noqa: SIM115
    return lambda: ledger.write("paid\n")


def shared_memory():
    with open("ledger.txt", "r+b") as ledger:
        view = mmap.mmap(ledger.fileno(), 0)
    return lambda: view.write(b"paid")


def process():
    return lambda: subprocess.run("echo paid >> ledger.txt", shell=True)


def arrow():
    table = import_module("pyarrow").table({"n": [40]})
    return lambda: import_module("pyarrow.parquet").write_table(table, "ledger.txt")


def sqlite():
    shop = sqlite3.connect("shop.db", isolation_level=None, check_same_thread=False)
    return lambda: shop.execute(SQL)


def duckdb():
    shop = import_module("duckdb").connect("shop.duckdb")
    return lambda: shop.execute(SQL)


def psycopg2():
    shop = import_module("psycopg2").connect(os.environ["PG"])
    shop.autocommit = True
    return lambda: shop.cursor().execute(SQL)


def asyncpg(loop=None):
    loop = loop or asyncio.new_event_loop()
    shop = loop.run_until_complete(import_module("asyncpg").connect(os.environ["PG"]))
    return lambda: loop.run_until_complete(shop.execute(SQL))


def uvloop():
    return asyncpg(import_module("uvloop").new_event_loop())


def pymysql():
    options = {"user": "root", "database": "shop", "autocommit": True, "ssl": {"verify_mode": 0}}
    shop = import_module("pymysql").connect(unix_socket=os.environ["MYSQL"], **options)
    return lambda: shop.cursor().execute(SQL)


def redis():
    cache = import_module("redis").Redis(unix_socket_path=os.environ["REDIS"])
    cache.ping()
    return lambda: cache.incr("paid")


def pymongo():
    paid = import_module("pymongo").MongoClient(os.environ["MONGO"]).shop.paid
    paid.count_documents({})
    return lambda: paid.insert_one({"n": 40})


def grpc():
    channel = import_module("grpc").insecure_channel(os.environ["GRPC"])
    if WHEN == "open":
        import_module("grpc").channel_ready_future(channel).result()
    return lambda: channel.unary_unary("/Ledger/Pay")(b"40", timeout=5)


OPENED = globals()[KIND]() if WHEN == "open" else None


class State(BaseModel):
    pass


async def pay(state: State) -> None:
    await asyncio.to_thread(lambda: (OPENED or globals()[KIND]())())


graph = StateGraph(State).add_node("pay", pay).add_edge(START, "pay")
