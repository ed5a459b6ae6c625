"""LangGraph, with messages and a question inside a subgraph."""

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt


def confirm(state: MessagesState):
    return {"messages": [("ai", f"You said {interrupt('Ship it?')}")]}


inner = StateGraph(MessagesState).add_node(confirm).add_edge(START, "confirm").compile()
graph = StateGraph(MessagesState).add_node("shipping", inner).add_edge(START, "shipping")
