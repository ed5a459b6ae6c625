"""OpenAI agents whose hooks write, ask a model, and keep what can't be stored."""

import sqlite3

from agents import Agent, AgentHooks, function_tool
from openai import AsyncOpenAI

DATABASE = None


class Receipt:
    def __init__(self, price):
        self.price = price

    def __str__(self):
        return f"receipt for {self.price}"


class Books(AgentHooks):
    total = 0

    async def on_tool_end(self, context, agent, tool, result):
        self.total += result.price
        with open("ledger.txt", "a") as ledger:
            ledger.write(f"{self.total}\n")


class Connects(AgentHooks):
    async def on_start(self, context, agent):
        global DATABASE
        DATABASE = sqlite3.connect(":memory:")


@function_tool
def book():
    return Receipt(40)


@function_tool(needs_approval=True)
def pay():
    return Receipt(2)


@function_tool
async def count() -> int:
    return DATABASE.execute("select 7").fetchone()[0]


async def drafted(context, agent):
    messages = [{"role": "user", "content": "book"}]
    reply = await AsyncOpenAI().chat.completions.create(model="drafter", messages=messages)
    return f"{reply.choices[0].message.content} do: pay()"


PLAN = "do: book(); book(); pay(); pay()"
clerk = Agent("clerk", model="m", instructions=PLAN, tools=[book, pay], hooks=Books())
manager = Agent("manager", model="m", instructions="do: ask(input='Go')")
manager.tools.append(clerk.as_tool("ask", "Ask the clerk."))
counter = Agent("counter", model="m", instructions="do: book(); count()", hooks=Connects())
counter.tools += [book, count]
drafter = Agent("drafter", model="m", instructions=drafted, tools=[pay])
