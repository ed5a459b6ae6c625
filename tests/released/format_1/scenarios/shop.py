"""Our runtime: an agent with tools, and a prompt that differs in every run."""

import operator
import uuid
from typing import Annotated

from pydantic import BaseModel

from graphdebug import START, Message, StateGraph, ToolResult


class Shop(BaseModel):
    balance: int = 100
    messages: Annotated[list[Message], operator.add] = []


def refund(state: Shop, amount: int) -> ToolResult:
    """Refund an amount."""
    return ToolResult(f"refunded {amount}", update={"balance": state.balance - amount})


agent = StateGraph(Shop).add_edge(START, "clerk")
agent.add_agent_node("clerk", instructions="Be brief.", tools=[refund], needs_approval=[refund])


class Ticket(BaseModel):
    greeting: str = ""


ticket = StateGraph(Ticket).add_edge(START, "greet")
ticket.add_llm_node("greet", input=lambda state: f"Greet {uuid.uuid4()}", output="greeting")
