"""A shop's agent. Its refund has a stale variable, two calls down."""

import sqlite3

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


def price_of(db, skus):
    total = 0
    for sku in skus:
        row = db.execute("SELECT cents FROM prices WHERE sku = ?", (sku,)).fetchone()
        if row:
            cents = row[0]
        total += cents
    return total


def amount_for(db, order):
    skus = [sku for (sku,) in db.execute("SELECT sku FROM items WHERE orders = ?", (order,))]
    return price_of(db, skus) / 100


@tool
def track(order: str) -> str:
    """Finds a parcel."""
    return f"{order} is in Leeds"


@tool
def refund(order: str) -> str:
    """Pays an order back."""
    with sqlite3.connect("shop.db") as db:
        dollars = amount_for(db, order)
        db.execute("INSERT INTO refunds VALUES (?, ?)", (order, dollars))
    return f"Refunded ${dollars:.2f} for {order}"


graph = create_agent(
    ChatOpenAI(model="mock-model"),
    [track, refund],
    middleware=[HumanInTheLoopMiddleware({"refund": True})],
)
