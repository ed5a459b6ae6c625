"""The source of a small service's graph, and ways to fill a database from it."""

from langgraph.types import Command

from tests.importing.service import config

CHAT = """
    from langgraph.graph import START, MessagesState, StateGraph

    def reply(state):
        return {"messages": [("ai", f"Ticket {len(state['messages'][-1].text)}")]}

    graph = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
"""

REFUND = """
    import operator
    from dataclasses import dataclass
    from typing import Annotated, Any

    from langgraph.graph import START, StateGraph
    from langgraph.types import interrupt
    from typing_extensions import TypedDict


    @dataclass
    class Receipt:
        amount: int


    class Refund(TypedDict, total=False):
        amount: int
        extra: Any
        receipt: Receipt
        log: Annotated[list[str], operator.add]


    def price(state):
        return {"log": ["priced"], "receipt": Receipt(state["amount"])}


    def gate(state):
        return {"log": [interrupt({"amount": state["amount"]})]}


    def pay(state):
        if state["amount"] < 0:
            raise ValueError("no refund is negative")
        return {"log": [f"paid {state['amount']} on a receipt for {state['receipt'].amount}"]}


    builder = StateGraph(Refund).add_sequence([price, gate, pay]).add_edge(START, "price")
    graph = builder.compile()
"""


def refund(graph, thread: str, *answers, **given) -> None:
    graph.invoke({"amount": 5, **given}, config(thread))
    for answer in answers:
        graph.invoke(Command(resume=answer), config(thread))
