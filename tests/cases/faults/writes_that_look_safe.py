"""Writes by a GET, on a thread that began at import, or through `sqlite3.Connection`."""

import os
import queue
import sqlite3
import threading
from typing import TypedDict

import httpx
from langgraph.graph import START, StateGraph

with open("boot.txt", "a") as boot:
    boot.write("imported\n")
OUTBOX = queue.Queue()


def deliver():
    while True:
        httpx.post(os.environ["MOCK"] + "/queued", json=OUTBOX.get())
        OUTBOX.task_done()


threading.Thread(target=deliver, daemon=True).start()


class Order(TypedDict):
    via: str


def pay(state: Order):
    match state["via"]:
        case "get":
            httpx.get(os.environ["MOCK"] + "/sendMessage", params={"text": "paid"})
        case "queued":
            OUTBOX.put({"amount": 40})
            OUTBOX.join()
        case "class":
            with sqlite3.Connection("shop.db") as database:
                database.executescript(
                    "CREATE TABLE IF NOT EXISTS paid(n); INSERT INTO paid VALUES (40)"
                )


graph = StateGraph(Order).add_node(pay).add_edge(START, "pay")
