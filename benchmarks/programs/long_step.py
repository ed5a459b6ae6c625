"""One step of N lines: a loop that calls a function, and fills a list and a dict."""

import os
from typing import TypedDict

from langgraph.graph import START, StateGraph

LINES_IN_A_ROUND = 7


class State(TypedDict):
    total: int


def price_of(item):
    return item["cents"] * 2


def work(state):
    total, prices, by_kind = 0, [], {}
    for number in range(-(-int(os.environ["N"]) // LINES_IN_A_ROUND)):
        item = {"cents": number % 97, "kind": f"kind {number % 5}"}
        price = price_of(item)
        prices.append(price)
        by_kind[item["kind"]] = total = total + price
    return {"total": total}


graph = StateGraph(State).add_node(work).add_edge(START, "work").compile()
