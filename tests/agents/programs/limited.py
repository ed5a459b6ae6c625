"""A Genkit middleware with a daily limit, which reads what the tool has written."""

from pathlib import Path

from genkit import Interrupt
from genkit.exp import Genkit
from genkit.middleware import BaseMiddleware
from genkit_openai import OpenAI
from pydantic import BaseModel

ai = Genkit(plugins=[OpenAI()], model="openai/m")
LEDGER = Path("ledger.txt")


class Payment(BaseModel):
    amount: int


class Limit(BaseMiddleware):
    replies = 0

    async def wrap_model(self, params, ctx, next_fn):
        self.replies += 1
        return await next_fn(params, ctx)

    async def wrap_tool(self, params, ctx, next_fn):
        part = params.tool_request_part
        spent = sum(map(int, LEDGER.read_text().split())) if LEDGER.exists() else 0
        if spent + part.tool_request.input["amount"] > 100 and "resumed" not in (
            part.metadata or {}
        ):
            raise Interrupt({"spent": spent})
        result = await next_fn(params, ctx)
        result.output = f"{result.output} after {self.replies}"
        return result


@ai.tool()
async def pay(payment: Payment) -> str:
    """Pay an amount."""
    with LEDGER.open("a") as ledger:
        ledger.write(f"{payment.amount}\n")
    return f"paid {payment.amount}"


PLAN = "do: pay(amount=30); pay(amount=30); pay(amount=70)"
agent = ai.define_agent(name="till", system=PLAN, tools=[pay], use=[Limit()])
