"""Home-made gates, as people write them. The first question is which of them to go to."""

import enum
from typing import Any

from pydantic import BaseModel

from graphdebug import END, START, StateGraph, interrupt

YES = ("y", "yes")


class State(BaseModel):
    gate: str = ""
    verdict: Any = None
    later: Any = None
    routed: Any = None


class Speed(enum.Enum):
    SLOW = "slow"
    FAST = "fast"


def by_key(state):
    answer = interrupt("Go on?")
    if answer["action"] == "approve":
        return {"verdict": "sent"}
    if answer["action"] == "edit":
        return {"verdict": answer["text"]}
    return {"verdict": "dropped"}


def in_a_tuple(state):
    return {"verdict": interrupt("Go on?") in ("y", "yes")}


def in_a_constant(state):
    return {"verdict": interrupt("Go on?").strip().lower() in YES}


def by_truth(state):
    return {"verdict": "sent" if interrupt("Go on?") else "dropped"}


def silence_is_yes(state):
    answer = interrupt("Go on?")
    return {"verdict": "sent" if answer.get("approved", True) else "dropped"}


def with_a_default(state):
    action = interrupt("Go on?").get("action", "approve")
    return {"verdict": "dropped" if action == "reject" else "sent"}


def by_match(state):
    match interrupt("Go on?"):
        case "ship" | "hold" as word:
            return {"verdict": word}
        case _:
            return {"verdict": "dropped"}


def by_table(state):
    return {"verdict": {"small": 1, "large": 2}[interrupt("Size?")]}


def by_enum(state):
    return {"verdict": Speed(interrupt("Speed?")).value}


def by_amount(state):
    return {"verdict": "escalated" if interrupt("How much?") > 100 else "paid"}


def _is_approval(reply):
    return reply["decision"] == "ok"


def in_a_helper(state):
    return {"verdict": _is_approval(interrupt("Go on?"))}


def _ask():
    return interrupt("Go on?")


def asked_by_a_helper(state):
    return {"verdict": _ask() == "go"}


def in_a_later_node(state):
    return {"later": interrupt("Go on?")}


def later_node(state):
    return {"verdict": state.later == "publish"}


def in_a_router(state):
    return {"routed": interrupt("Go on?")}


def router(state):
    return "again" if state.routed == "retry" else "stop"


def listed_under_any_name(state):
    return {"verdict": interrupt({"question": "Which?", "woods": ["oak", "ash"]})}


def listed_as_objects(state):
    buttons = [{"label": "Send it", "value": "send"}, {"label": "Bin it", "value": "bin"}]
    return {"verdict": interrupt({"buttons": buttons})["choice"]}


def listed_in_prose(state):
    return {"verdict": interrupt("Deploy now? (yes/no)")}


def listed_but_read_as_truth(state):
    approved = interrupt({"options": ["yes", "no"]})
    return {"verdict": "sent" if approved else "dropped"}


PLANS = [{"name": "basic", "price": 5}, {"name": "pro", "price": 20}]


def picks_an_object(state):
    plan = interrupt({"options": PLANS})
    return {"verdict": f"{plan['name']}: {plan['price']}"}


def picks_under_a_key(state):
    return {"verdict": interrupt({"message": "Which plan?", "plans": PLANS})["plan"]["price"]}


def picks_a_pair(state):
    name, price = interrupt({"options": [["basic", 5], ["pro", 20]]})
    return {"verdict": f"{name}: {price}"}


def edits_an_object(state):
    return {"verdict": interrupt({"message": "Add a plan", "plans": PLANS})["price"]}


def only_rejects(state):
    return {"verdict": "dropped" if interrupt("Go on?") == "reject" else "sent"}


def only_objects(state):
    action = interrupt("Go on?")["action"]
    return {"verdict": "dropped" if action in ("DENIED", "EDIT") else "sent"}


def by_a_refusing_flag(state):
    return {"verdict": "dropped" if interrupt("Go on?").get("rejected") else "sent"}


def used_as_text(state):
    return {"verdict": interrupt("Your PIN?").strip()}


def unread(state):
    return {"verdict": interrupt("Say anything")}


GATES = [
    *(by_key, in_a_tuple, in_a_constant, by_truth, silence_is_yes, with_a_default, by_match),
    *(by_table, by_enum, by_amount, in_a_helper, asked_by_a_helper, in_a_later_node, in_a_router),
    *(listed_under_any_name, listed_as_objects, listed_in_prose, listed_but_read_as_truth),
    *(picks_an_object, picks_under_a_key, picks_a_pair, edits_an_object),
    *(only_rejects, only_objects, by_a_refusing_flag, used_as_text, unread),
]

graph = StateGraph(State)
graph.add_node("pick", lambda state: {"gate": interrupt("Which gate?")})
graph.add_edge(START, "pick")
graph.add_conditional_edges("pick", lambda s: s.gate, {g.__name__: g.__name__ for g in GATES})
for gate in (*GATES, later_node):
    graph.add_node(gate.__name__, gate)
    if gate not in (in_a_later_node, in_a_router):
        graph.add_edge(gate.__name__, END)
graph.add_edge("in_a_later_node", "later_node")
graph.add_conditional_edges("in_a_router", router, {"again": "in_a_router", "stop": END})
