"""Small graphs to steer and to read. Each is a target, as in `graphs.py:order`."""

import operator
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt


class Memo(MessagesState):
    verdict: str
    result: str


def _memo(deciding):
    def ends_as(word):
        return lambda state: {"result": f"{word}, {len(state['messages'])} messages"}

    builder = StateGraph(Memo).add_edge(START, "draft")
    builder.add_node("draft", lambda _: {"messages": [AIMessage("Memo")], "verdict": "pending"})
    builder.add_node("publish", ends_as("published")).add_node("shelve", ends_as("shelved"))
    if deciding == "person":
        builder.add_node("person", lambda _: 1 / 0).add_edge("draft", "person")
    return builder.add_conditional_edges(
        deciding, lambda s: "publish" if s["verdict"] == "ok" else "shelve", ["publish", "shelve"]
    )


after = _memo("draft").compile(interrupt_after=["draft"])
before = _memo("person").compile(interrupt_before=["person"])


class Order(TypedDict, total=False):
    price: int
    trail: Annotated[list, operator.add]


order = (
    StateGraph(Order)
    .add_node("check", lambda s: {"trail": [f"check {interrupt('Ship?')} at {s['price']}"]})
    .add_node("ship", lambda _: {"trail": ["ship"]})
    .add_node("audit", lambda _: {"trail": ["audit"]})
    .add_edge(START, "check")
    .add_edge("check", "ship")
)


def _chat(*nodes):
    return StateGraph(MessagesState).add_sequence(nodes).add_edge(START, nodes[0].__name__)


def seed(_):
    calls = [{"id": name, "name": name, "args": {}} for name in ("usd", "eur")]
    broken = {"id": "c3", "name": "refund", "args": '{"amount": BROKEN', "error": "bad json"}
    return {
        "messages": [
            AIMessage("", tool_calls=calls),
            ToolMessage("12", tool_call_id="usd", name="usd", artifact={"rows": "ARTIFACT"}),
            ToolMessage("13", tool_call_id="eur", name="eur", status="error"),
            AIMessage(
                "",
                id="kept",
                invalid_tool_calls=[broken],
                response_metadata={"finish_reason": "length"},
                additional_kwargs={"reasoning_content": "THOUGHT", "signature": "HIDDEN"},
            ),
        ]
    }


def gate(_):
    interrupt("Go?")


def tell(state):
    [kept] = [each for each in state["messages"] if each.id == "kept"]
    return {"messages": [AIMessage(f"{kept.content} {kept.additional_kwargs['signature']}")]}


def fill(state):
    count = int(state["messages"][0].content)
    return {"messages": [("user" if n % 2 else "ai", f"message {n}") for n in range(count)]}


def echo(state):
    """Asks about a price, in words that depend on the first message."""
    first, last = state["messages"][0].content, state["messages"][-1].content
    asks = "$" in last and first != "trust me"
    answer = interrupt(f"{last} for {first.split()[0]}?") if asks else "ok"
    return {"messages": [AIMessage(f"{answer}: {last}")]}


fields = _chat(seed, gate, tell)
many = _chat(fill, gate)
echoes = _chat(echo)
