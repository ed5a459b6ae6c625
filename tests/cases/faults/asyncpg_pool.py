"""A factory opens an asyncpg pool. The database has a table `paid(n int)`."""

import os
from contextlib import asynccontextmanager
from typing import TypedDict

import asyncpg
from langgraph.graph import START, StateGraph


class Order(TypedDict):
    amount: int


@asynccontextmanager
async def graph():
    async with asyncpg.create_pool(os.environ["PG"], min_size=1) as pool:

        async def pay(state: Order):
            await pool.execute("INSERT INTO paid VALUES ($1)", state["amount"])

        yield StateGraph(Order).add_node(pay).add_edge(START, "pay").compile()
