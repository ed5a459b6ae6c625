"""A random graph for each seed: fan-out, joins, loops, and questions from nodes and tools.

Every node and router works from a digest of all that it can see, so a lost, repeated or
misplaced answer changes the final state.
"""

import asyncio
import operator
import os
import random
import zlib
from typing import Annotated

from pydantic import BaseModel

from graphdebug import END, START, Message, Model, StateGraph, ToolCall, ToolResult, interrupt


class State(BaseModel):
    log: Annotated[list[tuple[str, int]], operator.add] = []
    totals: Annotated[dict[str, int], operator.or_] = {}
    messages: Annotated[list[Message], operator.add] = []


def digest(*values):
    return zlib.crc32(repr(values).encode())


def update(name, *seen):
    return {"log": [(name, digest(*seen))], "totals": {"last": digest(*seen), name: len(seen)}}


def add_function(graph, name, chance):
    questions = chance.choice([0, 0, 1, 1, 2, 3])

    def node(state):
        answers = []
        for _ in range(questions):
            answers.append(interrupt(digest(state, answers)))
        return update(name, state, *answers)

    async def async_node(state):
        await asyncio.sleep(0)
        return node(state)

    graph.add_node(name, chance.choice([node, async_node]))


def add_agent(graph, name, chance):
    def pay(state, amount: int):
        return ToolResult(digest(state), update(name, state, amount))

    async def confirm(state, amount: int):
        return ToolResult(amount, update(name, state, interrupt(amount)))

    tools = chance.choices(["pay", "confirm"], k=chance.randint(1, 2))

    def reply(messages):
        if messages and messages[-1].type == "tool":
            return str(digest(messages))
        calls = [ToolCall(name=tool, args={"amount": digest(messages)}) for tool in tools]
        return Message(type="ai", tool_calls=calls)

    graph.add_agent_node(
        name,
        model=Model(stand_in=reply),
        tools=[pay, confirm],
        needs_approval=[pay],
        input=chance.choice([None, lambda state: str(digest(state))]),
        output=lambda state, messages: update(name, state, messages),
    )


def add_exits(graph, names, number, chance):
    name, later = names[number], [*names[number + 1 :], END]
    back, other = chance.choice(names[: number + 1]), chance.choice(later)
    kind = chance.choice(["plain", "fan out", "choice", "loop", "join"])
    if kind == "choice":
        graph.add_conditional_edges(name, lambda s: [later[0], other][digest(s) % 2], later)
    elif kind == "loop":
        graph.add_conditional_edges(name, lambda s: len(s.log) < 5, {True: back, False: later[0]})
    else:
        graph.add_edge(name, later[0])
    if kind == "fan out":
        graph.add_edge(name, other)
    if kind == "join" and other != END:
        graph.add_edge([back, name], other)


def build(seed):
    chance, graph = random.Random(seed), StateGraph(State)
    names = [f"node_{number}" for number in range(chance.randint(2, 6))]
    for number, name in enumerate(names):
        chance.choice([add_function, add_function, add_agent])(graph, name, chance)
        add_exits(graph, names, number, chance)
    return graph.add_edge(START, names[0]).add_edge(START, chance.choice(names))


graph = build(int(os.environ.get("GRAPH_SEED", 0)))
