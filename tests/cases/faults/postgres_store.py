"""A node writes to LangGraph's AsyncPostgresStore, which sends from a task of its own."""

import os
from contextlib import asynccontextmanager
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.store.postgres import AsyncPostgresStore


class Note(TypedDict):
    text: str


async def remember(state: Note, runtime):
    await runtime.store.aput(("users",), "profile", {"text": state["text"]})


@asynccontextmanager
async def graph():
    async with AsyncPostgresStore.from_conn_string(os.environ["PG"]) as store:
        await store.setup()
        yield StateGraph(Note).add_node(remember).add_edge(START, "remember").compile(store=store)
