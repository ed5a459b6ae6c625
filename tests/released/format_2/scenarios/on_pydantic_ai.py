"""Pydantic AI."""

from books import pay
from pydantic_ai import Agent, DeferredToolRequests

agent = Agent("openai-chat:mock-model", output_type=[str, DeferredToolRequests])


@agent.tool_plain(requires_approval=True)
def refund(amount: int) -> str:
    """Refund an amount."""
    return pay(amount)
