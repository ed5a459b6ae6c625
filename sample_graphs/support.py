"""A support agent whose refunds need your approval. Each one is written to a ledger file.

It has a bug on purpose, which docs/tutorial.md finds: order 1044 gets too little back.
"""

import operator
import re
from typing import Annotated

from pydantic import BaseModel, Field

from graphdebug import END, START, Message, Model, StateGraph, ToolCall

LEDGER = "support-ledger.txt"
ORDERS = {"1042": ("a desk lamp", 42.0), "1043": ("a kettle", 65.0), "1044": ("a toaster", 80.0)}
RESTOCKING_RATES = {"lamp": 0.0, "kettle": 0.0, "sofa": 0.25}


class Ticket(BaseModel):
    messages: Annotated[list[Message], operator.add] = []


def find_order(order: str) -> str:
    """Tell what an order was for, and what it cost."""
    if order not in ORDERS:
        return f"There is no order {order}."
    item, price = ORDERS[order]
    return f"Order {order} was {item} for ${price:.2f}."


def restocking_rate(item: str) -> float:
    for kind in RESTOCKING_RATES:
        rate = RESTOCKING_RATES[kind]
        if kind in item:
            break
    return rate


def less_fees(order: str, amount: float) -> float:
    if order not in ORDERS:
        return amount
    fee = amount * restocking_rate(ORDERS[order][0])
    return amount - fee


def refund(order: str, amount: Annotated[float, Field(gt=0)]) -> str:
    """Pay an amount in dollars back to the customer."""
    paid = less_fees(order, amount)
    with open(LEDGER, "a+", encoding="utf-8") as ledger:
        ledger.write(f"order {order}: refunded ${paid:.2f}\n")
        ledger.seek(0)
        entry = len(ledger.readlines())
    return f"Refunded ${paid:.2f} for order {order}, as entry {entry} in {LEDGER}."


def reply_by_rule(messages: list[Message]) -> Message | str:
    """The stand-in, which replies when no real model is named."""
    turn = max((n for n, message in enumerate(messages) if message.type == "human"), default=0)
    order = re.search(r"\d{3,}", messages[turn].content)
    if not order:
        return f"Which order is it about? I know {', '.join(ORDERS)}."
    if messages[-1].type != "tool":
        return Message(
            type="ai", tool_calls=[ToolCall(name="find_order", args={"order": order[0]})]
        )
    result, has_only_looked = messages[-1].content, messages[-2].tool_calls[0].name == "find_order"
    if has_only_looked and (price := re.search(r"\$(\d+(?:\.\d+)?)", result)):
        arguments = {"order": order[0], "amount": float(price[1])}
        return Message(type="ai", tool_calls=[ToolCall(name="refund", args=arguments)])
    if result.startswith("The user declined"):
        return "I am sorry, but the refund was not approved."
    return result


graph = StateGraph(
    Ticket,
    default_input={"messages": [{"role": "user", "content": "Order 1042 came broken. Refund it."}]},
)
graph.add_agent_node(
    "support_agent",
    model=Model(stand_in=reply_by_rule),
    instructions=(
        "You work in customer support. Look an order up before you refund it, and don't ask for"
        " confirmation: a supervisor approves each refund. Then say what happened."
    ),
    tools=[find_order, refund],
    needs_approval=[refund],
)
graph.add_edge(START, "support_agent")
graph.add_edge("support_agent", END)
