"""A support agent whose refund is worked out two calls below its tool. DESK picks the framework."""

import os
import uuid
from datetime import UTC, datetime

import asyncpg
import psycopg

FRAMEWORK, MODE = os.environ["DESK"].split("-")
PLAN = "do: refund(order=7)"
PRICES = "SELECT price FROM items WHERE order_id = {} ORDER BY id"
INSERT = "INSERT INTO refunds (id, order_id, amount, at) VALUES ({}, {}, {}, {})"


def subtotal(prices):
    return sum(prices[:-1])


def amount_for(rows):
    return subtotal([price for (price,) in rows])


if MODE == "sync":

    def refund(order: int) -> str:
        """Refunds an order."""
        with psycopg.connect(os.environ["PG"]) as shop:
            amount = amount_for(shop.execute(PRICES.format("%s"), [order]).fetchall())
            values = [uuid.uuid4(), order, amount, datetime.now(UTC)]
            shop.execute(INSERT.format(*["%s"] * 4), values)
        return "refunded"

else:

    async def refund(order: int) -> str:
        """Refunds an order."""
        shop = await asyncpg.connect(os.environ["PG"])
        try:
            async with shop.transaction():
                amount = amount_for(await shop.fetch(PRICES.format("$1"), order))
                values = [uuid.uuid4(), order, amount, datetime.now(UTC)]
                await shop.execute(INSERT.format("$1", "$2", "$3", "$4"), *values)
        finally:
            await shop.close()
        return "refunded"


if FRAMEWORK == "langgraph":
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware

    review = HumanInTheLoopMiddleware({"refund": True})
    agent = create_agent("openai:m", [refund], system_prompt=PLAN, middleware=[review])
elif FRAMEWORK == "agents":
    from agents import Agent, function_tool

    tools = [function_tool(refund, needs_approval=True)]
    agent = Agent(name="desk", model="m", instructions=PLAN, tools=tools)
else:
    from pydantic_ai import Agent, DeferredToolRequests, Tool

    tools, outputs = [Tool(refund, requires_approval=True)], [str, DeferredToolRequests]
    agent = Agent("openai-chat:m", instructions=PLAN, tools=tools, output_type=outputs)
