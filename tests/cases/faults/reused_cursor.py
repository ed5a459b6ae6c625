"""Writes through the cursor that `sqlite3.Connection.execute` has returned."""

import sqlite3

from pydantic import BaseModel

from graphdebug import START, StateGraph

db = sqlite3.connect("accounts.db", isolation_level=None, check_same_thread=False)
db.execute("CREATE TABLE IF NOT EXISTS account AS SELECT 100 AS balance")


class State(BaseModel):
    balance: int = 0


def pay(state: State) -> dict:
    cursor = db.execute("SELECT balance FROM account")
    cursor.execute("UPDATE account SET balance = ?", [cursor.fetchone()[0] - 40])
    return {"balance": db.execute("SELECT balance FROM account").fetchone()[0]}


graph = StateGraph(State).add_node("pay", pay).add_edge(START, "pay")
