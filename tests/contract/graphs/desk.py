"""The nodes of the contract's graph. Each engine's file wires the same ones in its own framework.

    intake -- order -----> price -> gate -- yes --> pay
           -- parallel --> audit, legal and finance -> close
           -- twice -----> book
           -- loop ------> count, three times
           -- agent -----> clerk, a model with the tool `look_up`

`plan` picks the route. Each node adds its name to the file `trace` as it starts, and obeys the
file `fault` if that names it. A node takes the state as a dict.
"""

import os
import sys
import time
from pathlib import Path

FOLDER = Path(os.environ["CONTRACT_FOLDER"])
PLANS = {
    "order": "price",
    "parallel": ["audit", "legal", "finance"],
    "twice": "book",
    "loop": "count",
    "agent": "clerk",
    "nested": "review",
}
END = "__end__"


def ran(name: str) -> None:
    with (FOLDER / "trace").open("a") as trace:
        print(name, file=trace)
    fault = (FOLDER / "fault").read_text()
    if fault == f"{name} raises":
        raise ValueError("the bank is closed")
    if fault == f"{name} exits":
        sys.exit(4)
    if fault == f"{name} dies":
        os._exit(9)
    if fault == f"{name} hangs":
        print("hanging")
        time.sleep(600)


def look_up(item: str) -> dict:
    """Tell how many of an item are in stock."""
    ran("look_up")
    return {"stock": f"7 of {item}"}


def by_plan(state):
    return PLANS.get(state["plan"], END)


def by_verdict(state):
    return "pay" if state["verdict"] == "yes" else END


def by_count(state):
    return "count" if state["amount"] < 3 else END


def nodes_with(interrupt) -> dict:
    def intake(state):
        ran("intake")
        return {"log": ["intake"]} if state["plan"] else {}

    def price(state):
        ran("price")
        print("pricing")
        total = state["amount"] * 2
        return {"amount": total, "highest": total, "tags": {"priced": 1}, "log": ["price"]}

    def gate(state):
        ran("gate")
        answer = interrupt({"amount": state["amount"]})
        return {"verdict": answer["verdict"], "log": ["gate"]}

    def pay(state):
        ran("pay")
        return {"log": [f"paid {state['amount']}"]}

    def audit(state):
        ran("audit")
        return {"log": ["audit"]}

    def team(name):
        def sign(state):
            ran(name)
            answer = interrupt({"team": name, "amount": state["amount"]})
            return {"log": [f"{name} {answer['verdict']}"]}

        return sign

    def close(state):
        ran("close")
        return {"log": [f"closed {state['amount']}"]}

    def book(state):
        ran("book")
        city = interrupt({"ask": "city"})["city"]
        nights = interrupt({"ask": "nights", "city": city, "amount": state["amount"]})["nights"]
        return {"log": [f"{nights} in {city} at {state['amount']}"]}

    def count(state):
        ran("count")
        return {"amount": state["amount"] + 1}

    own = (intake, price, gate, pay, audit, close, book, count)
    return {each.__name__: each for each in own} | {n: team(n) for n in ("legal", "finance")}


def wire(graph, interrupt, adapt, plans=("order", "parallel", "twice", "loop", "agent")) -> None:
    """`adapt` turns a function of a dict into a node, or with `router=True` into a router."""
    for name, node in nodes_with(interrupt).items():
        graph.add_node(name, adapt(node))
    firsts = [name for plan in plans for name in _listed(PLANS[plan])]
    routes = {"intake": (by_plan, firsts), "gate": (by_verdict, ["pay"])}
    for source, (router, ends) in (routes | {"count": (by_count, ["count"])}).items():
        graph.add_conditional_edges(source, adapt(router, True), {e: e for e in [*ends, END]})
    graph.add_edge("__start__", "intake")
    graph.add_edge("price", "gate")
    for name in PLANS["parallel"]:
        graph.add_edge(name, "close")
    for name in ("pay", "close", "book"):
        graph.add_edge(name, END)


def merged(old: dict, new: dict) -> dict:
    return {**old, **new}


def higher(old: int, new: int) -> int:
    return max(old, new)


def _listed(names) -> list[str]:
    return names if isinstance(names, list) else [names]
