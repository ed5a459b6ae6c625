"""A graph with one model call, for counting tracing uploads."""

from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

model = ChatOpenAI(model="mock-model")


def reply(state: MessagesState):
    return {"messages": model.invoke(state["messages"])}


graph = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply")
