"""LangGraph: parallel tasks that pay, a rewound global, a credential, and a service's threads."""

import operator
from typing import Annotated, TypedDict

from books import pay
from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt

BUDGET = 100


class Claims(TypedDict, total=False):
    results: Annotated[list[str], operator.add]
    left: int
    token_ending: str


def settle(claim: dict) -> Claims:
    is_approved = interrupt(claim) == "approve"
    return {"results": [pay(claim["amount"]) if is_approved else "declined"]}


def close(state: Claims, config: RunnableConfig) -> Claims:
    global BUDGET
    BUDGET -= 10
    return {"left": BUDGET, "token_ending": config["configurable"].get("auth_token", "")[-4:]}


graph = StateGraph(Claims).add_node(settle).add_node(close).add_edge("settle", "close")
graph.add_conditional_edges(START, lambda _: [Send("settle", {"amount": n}) for n in (5, 7)])

if __name__ == "__main__":
    from langgraph.checkpoint.sqlite import SqliteSaver

    with SqliteSaver.from_conn_string("service.db") as saver:
        graph.compile(checkpointer=saver).invoke({}, {"configurable": {"thread_id": "waiting"}})
