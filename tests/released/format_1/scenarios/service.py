"""LangGraph: a service whose threads are imported. Run it to write its `checkpoints.db`."""

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt


def quote(state: MessagesState):
    return {"messages": [("ai", "That is 40.")]}


def confirm(state: MessagesState):
    return {"messages": [("ai", f"You said {interrupt('Order it?')}")]}


graph = StateGraph(MessagesState).add_sequence([quote, confirm]).add_edge(START, "quote")

if __name__ == "__main__":
    from langgraph.checkpoint.sqlite import SqliteSaver

    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        service = graph.compile(checkpointer=saver)
        for thread in ("waiting", "finished"):
            config = {"configurable": {"thread_id": thread}}
            service.invoke({"messages": [("user", "One lamp")]}, config)
        service.invoke(Command(resume="yes"), config)
