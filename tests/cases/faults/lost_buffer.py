"""Its node writes inside the script's `with` block. audit.txt and shop.db each get one entry."""

import sqlite3
from typing import TypedDict

from langgraph.graph import START, StateGraph


class Order(TypedDict, total=False):
    result: str


def main():
    with open("audit.txt", "a") as audit, sqlite3.connect("shop.db") as database:
        database.execute("CREATE TABLE IF NOT EXISTS paid(n)")

        def pay(state: Order):
            audit.write("paid 40\n")
            database.execute("INSERT INTO paid VALUES (40)")
            return {"result": "paid"}

        print(StateGraph(Order).add_node(pay).add_edge(START, "pay").compile().invoke({}))


if __name__ == "__main__":
    main()
