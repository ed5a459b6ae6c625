"""Writes through the driver that `via` names. PG, REDIS, MYSQL and GRPC name the servers."""

import os
from typing import TypedDict

from langgraph.graph import START, StateGraph

SQL = "INSERT INTO paid VALUES (40)"
LEDGER = open("ledger.txt", "a", buffering=1)  # noqa: SIM115
if "REDIS" in os.environ:
    import redis

    CACHE = redis.Redis(unix_socket_path=os.environ["REDIS"])
    CACHE.ping()
if "MYSQL" in os.environ:
    import pymysql

    SHOP = pymysql.connect(
        unix_socket=os.environ["MYSQL"], user="root", database="shop", autocommit=True
    )


class Order(TypedDict):
    via: str


def pay(state: Order):
    match state["via"]:
        case "file":
            LEDGER.write("paid 40\n")
        case "redis":
            CACHE.incr("paid")
        case "pymysql":
            SHOP.cursor().execute(SQL)
        case "psycopg2":
            with __import__("psycopg2").connect(os.environ["PG"]) as database:
                database.cursor().execute(SQL)
        case "function":
            with __import__("psycopg").connect(os.environ["PG"]) as database:
                database.execute("SELECT refund(40)")
        case "duckdb":
            with __import__("duckdb").connect("shop.duckdb") as database:
                database.execute("CREATE TABLE IF NOT EXISTS paid(n int); " + SQL)
        case "grpc":
            with __import__("grpc").insecure_channel(os.environ["GRPC"]) as channel:
                channel.unary_unary("/Ledger/Pay")(b"40", timeout=5)
        case "arrow":
            from pyarrow import parquet, table

            parquet.write_table(table({"n": [40]}), "report.parquet")


graph = StateGraph(Order).add_node(pay).add_edge(START, "pay")
