"""tRPC-Agent: a node that asks, and one that pays."""

from books import pay
from trpc_agent_sdk.dsl.graph import END, START, GraphAgent, State, StateGraph, interrupt


async def gate(state: State) -> dict:
    return {"last_response": interrupt({"amount": 5})["status"]}


async def refund(state: State) -> dict:
    return {"last_response": pay(5)}


graph = StateGraph(State).add_node("gate", gate).add_node("refund", refund)
graph.add_edge(START, "gate").add_edge("gate", "refund").add_edge("refund", END)
root_agent = GraphAgent(name="desk", graph=graph.compile())
