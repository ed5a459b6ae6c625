"""Genkit."""

from books import pay
from genkit import Interrupt, ToolRunContext
from genkit.exp import Genkit
from genkit_openai import OpenAI
from pydantic import BaseModel

ai = Genkit(plugins=[OpenAI()], model="openai/mock-model")


class Refund(BaseModel):
    amount: int


@ai.tool()
async def refund(request: Refund, ctx: ToolRunContext) -> str:
    """Refund an amount."""
    if not ctx.is_resumed():
        raise Interrupt({"amount": request.amount})
    return pay(request.amount)


agent = ai.define_agent(name="desk", tools=[refund])
