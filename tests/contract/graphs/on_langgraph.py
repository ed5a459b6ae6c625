import operator
import os
from typing import Annotated

import desk
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt
from typing_extensions import TypedDict


class State(MessagesState):
    plan: str
    amount: int
    verdict: str
    highest: Annotated[int, desk.higher]
    tags: Annotated[dict[str, int], desk.merged]
    log: Annotated[list[str], operator.add]


class Review(TypedDict):
    amount: int
    verdict: str
    notes: Annotated[list[str], operator.add]


model = ChatOpenAI(model=os.environ["OPENAI_MODEL"]).bind_tools([desk.look_up])


def clerk(state: State) -> dict:
    return {"messages": [model.invoke(state["messages"])]}


def read(state: Review) -> dict:
    desk.ran("read")
    return {"notes": ["read"]}


def sign(state: Review) -> dict:
    desk.ran("sign")
    who = interrupt({"ask": "who"})["who"]
    answer = interrupt({"amount": state["amount"], "notes": state["notes"]})
    return {"verdict": f"{who}: {answer['verdict']} to {state['amount']} after {state['notes']}"}


review = StateGraph(Review).add_sequence([read, sign]).add_edge(START, "read")

graph = StateGraph(State)
graph.add_node("clerk", clerk)
graph.add_node("tools", ToolNode([desk.look_up]))
graph.add_conditional_edges("clerk", tools_condition)
graph.add_edge("tools", "clerk")
graph.add_node("review", review.compile())
desk.wire(graph, interrupt, lambda function, router=False: function, desk.PLANS)
