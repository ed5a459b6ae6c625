"""N parallel tasks that each ask."""

import operator
import os
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt

N = int(os.environ["N"])


class State(TypedDict):
    out: Annotated[list, operator.add]


def work(task):
    return {"out": [[task["i"], interrupt({"item": task["i"]})]]}


builder = StateGraph(State).add_node(work)
builder.add_conditional_edges(START, lambda _: [Send("work", {"i": i}) for i in range(N)], ["work"])
graph = builder.compile()

if __name__ == "__main__":
    from langgraph.checkpoint.memory import InMemorySaver

    graph, config = builder.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    asked = graph.invoke({"out": []}, config)["__interrupt__"]
    print(len(graph.invoke(Command(resume={each.id: "y" for each in asked}), config)["out"]))
