"""OpenAI Agents."""

from agents import Agent, function_tool, set_default_openai_api
from books import pay

set_default_openai_api("chat_completions")


@function_tool(needs_approval=True)
def refund(amount: int) -> str:
    """Refund an amount."""
    return pay(amount)


agent = Agent(name="desk", model="mock-model", tools=[refund])
