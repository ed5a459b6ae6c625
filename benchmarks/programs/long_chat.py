"""N model calls on a growing conversation, and then one question."""

import os

from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

N = int(os.environ["N"])
model = ChatOpenAI(model="pad")


class State(MessagesState):
    n: int
    ok: str


def chat(state):
    n = state.get("n", 0)
    return {"messages": [model.invoke(state["messages"]), ("user", f"go on {n}")], "n": n + 1}


def ask(state):
    return {"ok": interrupt("ok?")}


builder = StateGraph(State).add_node(chat).add_node(ask).add_edge(START, "chat")
builder.add_conditional_edges("chat", lambda s: "chat" if s["n"] < N else "ask", ["chat", "ask"])
graph = builder.compile()

if __name__ == "__main__":
    import sys

    from langgraph.checkpoint.memory import InMemorySaver

    saver, durability = InMemorySaver(), "exit"
    if "--sqlite" in sys.argv:
        import sqlite3

        from langgraph.checkpoint.sqlite import SqliteSaver

        saver = SqliteSaver(sqlite3.connect("saver.db", check_same_thread=False))
        durability = None  # LangGraph's default, which stores each step in the background.
    graph, config = builder.compile(saver), {"configurable": {"thread_id": "1"}}
    graph.invoke({"messages": [("user", "hi")]}, config, durability=durability)
    print(len(graph.invoke(Command(resume="y"), config)["messages"]))
