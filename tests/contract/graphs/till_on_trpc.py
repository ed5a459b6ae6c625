import os

import till
from trpc_agent_sdk.dsl.graph import END, START, GraphAgent, State, StateGraph, interrupt
from trpc_agent_sdk.models import OpenAIModel
from trpc_agent_sdk.tools import FunctionTool


class Sale(State):
    row: int


async def gate(state):
    interrupt(till.QUESTION)


async def book(state):
    return till.book(interrupt("Book it?")["verdict"])


model = OpenAIModel(
    model_name=till.MODEL,
    api_key=os.environ["OPENAI_API_KEY"],
    base_url=os.environ["OPENAI_BASE_URL"],
)
tools = {each.__name__: FunctionTool(each) for each in (till.price, till.pay, till.mail)}
graph = StateGraph(Sale).add_node("gate", gate).add_node("book", book)
graph.add_llm_node("clerk", model, "Sell.", tools=tools)
graph.add_edge(START, "gate").add_edge("gate", "clerk").add_edge("clerk", "book")
root_agent = GraphAgent(name="till", graph=graph.add_edge("book", END).compile())
